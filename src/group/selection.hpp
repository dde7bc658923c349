#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

namespace tutti::group {

/// A list of distinct ranks that takes little room if it repeats a pattern, as the ranks of a grid
/// do once it is placed: a few hundred bytes for 16,384 of them.
///
/// The list is cut into blocks, and those into smaller ones. Blocks that differ only by a constant
/// are stored once, so a look-up adds one offset for each level. A list with no such pattern is a
/// single block, with no more bits for each rank than the largest needs.
class Selection {
 public:
  /// `ranks` is not empty. It is taken as an array with the sides `shape`, outermost first, which
  /// decides only how well it shrinks.
  static Selection of(std::span<const int> ranks, std::span<const int> shape);

  /// From the words of another, so that a selection can be sent.
  explicit Selection(std::vector<std::uint32_t> words) : words_(std::move(words)) {}
  const std::vector<std::uint32_t>& words() const { return words_; }

  int size() const { return static_cast<int>(words_[size_word]); }
  int at(int index) const;
  /// `undefined` if the rank is not in the list. Skips the blocks whose range excludes it.
  int index_of(int rank) const;

 private:
  class Encoder;

  /// The header. Then come the size of a child at each level but the last, and the packed numbers.
  /// Among those a block is its largest value, and then its values, or for each child the offset
  /// and where that child is.
  enum Word : std::uint8_t { size_word, width_word, root_word, offset_word, depth_word, header };

  std::uint32_t number(std::uint32_t position) const;
  int search(std::uint32_t block, std::uint32_t level, std::uint32_t value) const;

  std::vector<std::uint32_t> words_;
};

}  // namespace tutti::group
