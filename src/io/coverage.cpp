#include "io/coverage.hpp"

#include <algorithm>
#include <bit>

namespace tutti::io {
namespace {

constexpr std::size_t word_bits = 64;
constexpr std::uint64_t all_bits = ~std::uint64_t{0};

}  // namespace

void Coverage::clear(Offset start, Offset end) {
  start_ = start;
  bytes_ = end - start;
  words_.assign(static_cast<std::size_t>(bytes_) / word_bits + 1, 0);
}

void Coverage::add(const Region& region) {
  region.for_each_run([words = words_.data(), start = start_](Offset offset, Count bytes) {
    const auto first = static_cast<std::size_t>(offset - start);
    const std::size_t end = first + static_cast<std::size_t>(bytes);
    const std::uint64_t head = all_bits << first % word_bits;
    const std::uint64_t tail = ~(all_bits << end % word_bits);
    if (first / word_bits == end / word_bits) {
      words[first / word_bits] |= head & tail;
      return;
    }
    words[first / word_bits] |= head;
    std::fill(words + first / word_bits + 1, words + end / word_bits, all_bits);
    words[end / word_bits] |= tail;
  });
}

Count Coverage::find(Count first, bool held) const {
  const std::uint64_t flip = held ? 0 : all_bits;
  std::size_t word = static_cast<std::size_t>(first) / word_bits;
  std::uint64_t bits = (words_[word] ^ flip) & all_bits
                                                   << static_cast<std::size_t>(first) % word_bits;
  while (bits == 0) {
    if (++word == words_.size()) return bytes_;
    bits = words_[word] ^ flip;
  }
  return static_cast<Count>(word * word_bits) + std::countr_zero(bits);
}

}  // namespace tutti::io
