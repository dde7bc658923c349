#include "machine/directory.hpp"

#include <algorithm>
#include <charconv>

#include "machine/limits.hpp"

namespace tutti::machine {
namespace {

[[noreturn]] void refuse_duplicate(std::string_view name, Place one, Place other) {
  if (one.line < other.line) std::swap(one, other);
  one.refuse("the name {} is already used on line {}", quote(name), other.line);
}

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

}  // namespace

void Directory::add(std::string_view name, const Entry& entry) {
  const auto [known, added] = single_.emplace(name, entry);
  if (!added) refuse_duplicate(name, entry.place, known->second.place);
}

void Directory::add(const HostNames& names, const Entry& first) {
  range_count_ += names.ranges.size();
  if (range_count_ > most_radical_ranges) {
    first.place.refuse("a platform has at most {} ranges in its radicals", most_radical_ranges);
  }
  Ranges& ranges = numbered_[{names.prefix, names.suffix}];
  for (const HostNames::Range& range : names.ranges) {
    const auto next = ranges.lower_bound(range.first);
    if (next != ranges.end() && next->second.first <= range.last) {
      const int number = std::max(range.first, next->second.first);
      refuse_duplicate(fmt::format("{}{}{}", names.prefix, number, names.suffix), first.place,
                       next->second.entry.place);
    }
    Entry entry = first;
    entry.point.member += range.first_host;
    *entry.host += range.first_host;
    ranges.emplace(range.last, Range{range.first, entry});
  }
}

/// Ranges such as n1[0-9] and n[10-19] overlap only if one holds an end of the other, once both are
/// cut where their numbers gain a digit.
void Directory::refuse_duplicates() const {
  if (numbered_.empty()) return;
  for (const auto& [name, entry] : single_) refuse_if_duplicate(name);
  if (numbered_.size() == 1) return;
  for (const auto& [affixes, ranges] : numbered_) {
    for (const auto& [last, range] : ranges) {
      std::vector<std::int64_t> ends{range.first, last};
      for (std::int64_t power = 10; power <= last; power *= 10) {
        if (power > range.first) ends.insert(ends.end(), {power - 1, power});
      }
      for (const std::int64_t number : ends) {
        refuse_if_duplicate(fmt::format("{}{}{}", affixes.first, number, affixes.second));
      }
    }
  }
}

void Directory::refuse_if_duplicate(std::string_view name) const {
  const std::vector<Entry> entries = find_all(name);
  if (entries.size() > 1) refuse_duplicate(name, entries[0].place, entries[1].place);
}

std::optional<Directory::Entry> Directory::find(std::string_view name) const {
  if (const auto found = single_.find(name); found != single_.end()) return found->second;
  const std::vector<Entry> entries = find_all(name);
  return entries.empty() ? std::nullopt : std::optional(entries.front());
}

/// Any run of digits in the name may be its number.
std::vector<Directory::Entry> Directory::find_all(std::string_view name) const {
  std::vector<Entry> entries;
  if (const auto found = single_.find(name); found != single_.end()) {
    entries.push_back(found->second);
  }
  for (std::size_t start = 0; start < std::min(name.size(), most_name_bytes + 1); ++start) {
    for (std::size_t end = start + 1; end <= name.size() && is_digit(name[end - 1]); ++end) {
      int number = 0;
      const bool padded = name[start] == '0' && end > start + 1;
      if (padded || std::from_chars(&name[start], name.data() + end, number).ec != std::errc()) {
        break;
      }
      const auto family = numbered_.find(Affixes(name.substr(0, start), name.substr(end)));
      if (family == numbered_.end()) continue;
      const auto range = family->second.lower_bound(number);
      if (range == family->second.end() || range->second.first > number) continue;
      Entry& entry = entries.emplace_back(range->second.entry);
      entry.point.member += number - range->second.first;
      *entry.host += number - range->second.first;
    }
  }
  return entries;
}

}  // namespace tutti::machine
