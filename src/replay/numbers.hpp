#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// Numbers as a trace holds them: seven bits to a byte, and in sequences whose loops are folded.

namespace tutti::replay {

/// Throws the Error for bytes that no writer makes.
[[noreturn]] void refuse_damage(std::string_view what);

void put_varint(std::string& bytes, std::uint64_t number);
/// Removes it from the front of `bytes`.
std::uint64_t take_varint(std::string_view& bytes);

/// Writes numbers below 2^63. A stretch that repeats the ones before it takes a few bytes, however
/// long it is.
class SequenceWriter {
 public:
  void put(std::uint64_t number);
  /// Writes out what is held back as a possible repeat.
  void flush();

  std::size_t size() const { return bytes_.size(); }
  std::string take_bytes();

 private:
  bool continues_repeat(std::uint64_t number);
  void put_plain(std::uint64_t number);

  std::string bytes_;
  std::vector<std::uint64_t> recent_;   ///< The last ones that were written since a repeat.
  std::vector<std::uint16_t> periods_;  ///< With which those that are held back repeat `recent_`.
  std::uint64_t held_ = 0;
};

/// Reads that in place, with no table.
class SequenceReader {
 public:
  SequenceReader() = default;
  explicit SequenceReader(std::string_view bytes) : start_(bytes.data()), rest_(bytes) {}

  bool at_end() const { return rest_.empty() && repeats_ == 0; }
  std::uint64_t take();

 private:
  const char* start_ = nullptr;
  std::string_view rest_;
  std::string_view period_;
  std::size_t place_ = 0;  ///< In `period_`.
  std::uint64_t repeats_ = 0;
};

}  // namespace tutti::replay
