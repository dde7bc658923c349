#include "machine/profile.hpp"

#include <algorithm>
#include <cmath>

#include "machine/text.hpp"

namespace tutti::machine {
namespace {

/// About 30 years, so that sums of times stay within 63 bits.
constexpr double latest_seconds = 1e9;

/// A line may end in any of the three ways.
std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
  text.remove_prefix(line.size());
  text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
  return line;
}

double parse_amount(std::string_view word, std::string_view line, FileLine place) {
  if (word.starts_with('+')) word.remove_prefix(1);
  const double amount = parse_number<double>(word).value_or(NAN);
  if (!std::isfinite(amount)) {
    place.refuse("{} is not a time in seconds and a value, such as \"2.5 0.5\"", quote(line));
  }
  if (amount < 0) place.refuse("{} has a number below zero", quote(line));
  return amount;
}

std::int64_t in_nanoseconds(double seconds, FileLine place) {
  if (seconds > latest_seconds) place.refuse("a time in a profile is at most {} s", latest_seconds);
  return std::llround(seconds * 1e9);
}

bool is_random(std::string_view word) {
  return word == "STOCHASTIC" || word == "DET" || word == "UNIF" || word == "EXP" || word == "NORM";
}

}  // namespace

Profile::Profile(std::string_view text, FileLine place, double periodicity) {
  FileLine loop_place = place;
  period_ = in_nanoseconds(std::max(periodicity, 0.0), place);
  std::optional<std::int64_t> pause;
  for (FileLine at = place; !text.empty(); ++at.line) {
    std::string_view line = take_line(text);
    line = trim(line.substr(0, line.find('#')));
    if (line.empty() || line.starts_with('%')) continue;
    const std::string_view word = line.substr(0, line.find_first_of(" \t"));
    const std::string key = upper_case(word);
    if (is_random(key)) at.refuse("random profiles are not supported; list times and values");
    const double value = parse_amount(trim(line.substr(word.size())), line, at);
    if (key == "PERIODICITY") {
      period_ = in_nanoseconds(value, loop_place = at);
    } else if (key == "LOOPAFTER") {
      pause = in_nanoseconds(value, loop_place = at);
    } else {
      const std::int64_t time = in_nanoseconds(parse_amount(word, line, at), at);
      if (!changes_.empty() && time < changes_.back().time) at.refuse("the times must not go back");
      if (!changes_.empty() && time == changes_.back().time) changes_.pop_back();
      changes_.push_back({time, value});
    }
  }
  if (changes_.empty()) place.refuse("the profile has no line with a time and a value");
  if (period_ > 0 && pause > 0) loop_place.refuse("give a periodicity or LOOPAFTER, not both");
  if (period_ == 0 && pause) period_ = changes_.back().time + *pause;
  if (period_ > 0 && period_ < changes_.back().time) {
    loop_place.refuse("the periodicity is less than the profile's last time");
  }
  for (const Change& change : changes_) {
    most_ = std::max(most_, change.value);
    if (change.value > 0 && (least_ == 0 || change.value < least_)) least_ = change.value;
  }
}

double Profile::at(std::int64_t time, double initial) const {
  const std::int64_t phase = period_ > 0 ? time % period_ : time;
  const auto next = std::ranges::upper_bound(changes_, phase, {}, &Change::time);
  if (next != changes_.begin()) return std::prev(next)->value;
  return phase == time ? initial : changes_.back().value;
}

std::optional<std::int64_t> Profile::next_change(std::int64_t after) const {
  const std::int64_t phase = period_ > 0 ? after % period_ : after;
  const auto next = std::ranges::upper_bound(changes_, phase, {}, &Change::time);
  if (next != changes_.end()) return after - phase + next->time;
  if (period_ == 0) return std::nullopt;
  return after - phase + period_ + changes_.front().time;
}

bool Profile::ends_at_zero() const {
  if (period_ == 0) return changes_.back().value == 0;
  return std::ranges::all_of(
      changes_, [&](const Change& change) { return at(period_ + change.time, 0) == 0; });
}

}  // namespace tutti::machine
