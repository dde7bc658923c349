#include "replay/numbers.hpp"

#include <algorithm>
#include <bit>
#include <span>
#include <utility>

#include "base/error.hpp"

namespace tutti::replay {
namespace {

constexpr std::size_t longest_period = 256;
/// A period cannot hold a repeat, so a short one would hide the loop around it.
constexpr std::uint64_t shortest_repeat = 12;

std::size_t varint_bytes(std::uint64_t number) {
  return static_cast<std::size_t>(std::bit_width(number | 1U) + 6) / 7;
}

}  // namespace

void refuse_damage(std::string_view what) {
  fail(ErrorClass::other, "the trace is damaged: {}", what);
}

void put_varint(std::string& bytes, std::uint64_t number) {
  for (; number >= 0x80; number >>= 7) bytes.push_back(static_cast<char>(number | 0x80));
  bytes.push_back(static_cast<char>(number));
}

std::uint64_t take_varint(std::string_view& bytes) {
  std::uint64_t number = 0;
  for (int shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const auto byte = static_cast<std::uint8_t>(bytes.front());
    bytes.remove_prefix(1);
    number |= std::uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return number;
  }
  refuse_damage("a number has no end");
}

void SequenceWriter::put(std::uint64_t number) {
  if (held_ > 0 && continues_repeat(number)) return;
  flush();
  for (std::size_t period = 1; period <= std::min(recent_.size(), longest_period); ++period) {
    if (recent_[recent_.size() - period] == number) {
      periods_.push_back(static_cast<std::uint16_t>(period));
    }
  }
  if (periods_.empty()) return put_plain(number);
  held_ = 1;
}

bool SequenceWriter::continues_repeat(std::uint64_t number) {
  const auto predicts = [&](std::size_t period) {
    return recent_[recent_.size() - period + held_ % period] == number;
  };
  if (std::ranges::none_of(periods_, predicts)) return false;
  std::erase_if(periods_, [&](std::size_t period) { return !predicts(period); });
  // Periods that have agreed for this long agree for good.
  if (++held_ > 2 * longest_period) periods_.resize(1);
  return true;
}

void SequenceWriter::flush() {
  if (held_ == 0) return;
  const std::size_t period = periods_.front();
  const std::uint64_t count = std::exchange(held_, 0);
  periods_.clear();
  if (count < shortest_repeat) {
    for (std::uint64_t done = 0; done < count; ++done) put_plain(recent_[recent_.size() - period]);
    return;
  }
  std::size_t distance = 0;
  for (const std::uint64_t number : std::span(recent_).last(period)) {
    distance += varint_bytes(number << 1);
  }
  put_varint(bytes_, distance << 1 | 1);
  put_varint(bytes_, count);
  recent_.clear();
}

void SequenceWriter::put_plain(std::uint64_t number) {
  put_varint(bytes_, number << 1);
  if (recent_.size() == 2 * longest_period) {
    recent_.erase(recent_.begin(), recent_.begin() + longest_period);
  }
  recent_.push_back(number);
}

std::string SequenceWriter::take_bytes() { return std::exchange(bytes_, {}); }

std::uint64_t SequenceReader::take() {
  if (repeats_ == 0) {
    const char* here = rest_.data();
    const std::uint64_t word = take_varint(rest_);
    if (word % 2 == 0) return word >> 1;
    const std::uint64_t distance = word >> 1;
    repeats_ = take_varint(rest_);
    if (distance == 0 || std::cmp_greater(distance, here - start_) || repeats_ == 0) {
      refuse_damage("a repeat is out of range");
    }
    period_ = {here - distance, distance};
    place_ = 0;
  }
  --repeats_;
  std::string_view unread = period_.substr(place_);
  const std::uint64_t word = take_varint(unread);
  if (word % 2 != 0) refuse_damage("a repeat holds another");
  place_ = unread.empty() ? 0 : period_.size() - unread.size();
  return word >> 1;
}

}  // namespace tutti::replay
