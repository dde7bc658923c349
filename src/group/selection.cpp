#include "group/selection.hpp"

#include <algorithm>
#include <bit>
#include <map>

#include "base/types.hpp"

namespace tutti::group {
namespace {

using Numbers = std::vector<std::uint32_t>;

/// More children make larger blocks, and fewer make more levels, each of which costs a division.
constexpr int most_children = 64;

/// The size of the blocks at each level below the whole, largest first. None crosses a side.
Numbers child_sizes(int size, std::span<const int> shape) {
  Numbers sizes;
  for (int side : shape) {
    while (side > 1) {
      int children = std::min(side, most_children);
      while (side % children != 0) --children;
      if (children == 1) children = side;
      side /= children;
      size /= children;
      if (size > 1) sizes.push_back(size);
    }
  }
  return sizes;
}

}  // namespace

class Selection::Encoder {
 public:
  static Numbers encode(std::span<const int> ranks, const Numbers& child_sizes) {
    Encoder encoder;
    const Placed root = encoder.add(ranks, child_sizes);
    const auto width =
        static_cast<std::uint32_t>(std::bit_width(std::ranges::max(encoder.numbers_)));
    Numbers words{static_cast<std::uint32_t>(ranks.size()), width, root.block, root.offset,
                  static_cast<std::uint32_t>(child_sizes.size())};
    words.insert(words.end(), child_sizes.begin(), child_sizes.end());
    std::size_t bit = 32 * words.size();
    // Two more, so that any number can be read from a pair of words.
    words.resize(words.size() + encoder.numbers_.size() * width / 32 + 2);
    for (const std::uint64_t number : encoder.numbers_) {
      words[bit / 32] |= static_cast<std::uint32_t>(number << bit % 32);
      words[bit / 32 + 1] |= static_cast<std::uint32_t>(number << bit % 32 >> 32);
      bit += width;
    }
    return words;
  }

 private:
  struct Placed {
    std::uint32_t offset;
    std::uint32_t block;
  };

  Placed add(std::span<const int> ranks, std::span<const std::uint32_t> child_sizes) {
    const auto [lowest, highest] = std::ranges::minmax(ranks);
    Numbers block{static_cast<std::uint32_t>(highest - lowest)};
    if (child_sizes.empty()) {
      for (const int rank : ranks) block.push_back(rank - lowest);
    } else {
      for (; !ranks.empty(); ranks = ranks.subspan(child_sizes[0])) {
        const Placed child = add(ranks.first(child_sizes[0]), child_sizes.subspan(1));
        block.insert(block.end(), {child.offset - lowest, child.block});
      }
    }
    const auto [known, is_new] = blocks_.emplace(block, numbers_.size());
    if (is_new) numbers_.insert(numbers_.end(), block.begin(), block.end());
    return {static_cast<std::uint32_t>(lowest), known->second};
  }

  Numbers numbers_;
  std::map<Numbers, std::uint32_t> blocks_;
};

Selection Selection::of(std::span<const int> ranks, std::span<const int> shape) {
  Numbers plain = Encoder::encode(ranks, {});
  Numbers nested = Encoder::encode(ranks, child_sizes(static_cast<int>(ranks.size()), shape));
  // The plain form is faster to read, so the other has to be much smaller.
  return Selection(std::move(2 * nested.size() < plain.size() ? nested : plain));
}

inline std::uint32_t Selection::number(std::uint32_t position) const {
  const std::uint64_t width = words_[width_word];
  const std::uint64_t bit = position * width;
  const std::uint32_t* pair = &words_[header + words_[depth_word] + bit / 32];
  const std::uint64_t bits = (pair[0] | std::uint64_t{pair[1]} << 32) >> bit % 32;
  return static_cast<std::uint32_t>(bits & ((std::uint64_t{1} << width) - 1));
}

int Selection::at(int index) const {
  auto rest = static_cast<std::uint32_t>(index);
  std::uint32_t block = words_[root_word];
  std::uint32_t rank = words_[offset_word];
  for (std::uint32_t level = 0; level < words_[depth_word]; ++level) {
    const std::uint32_t entry = block + 1 + 2 * (rest / words_[header + level]);
    rest %= words_[header + level];
    rank += number(entry);
    block = number(entry + 1);
  }
  return static_cast<int>(rank + number(block + 1 + rest));
}

int Selection::index_of(int rank) const {
  return search(words_[root_word], 0, static_cast<std::uint32_t>(rank) - words_[offset_word]);
}

// A value below the block's offset has wrapped round, and so is too large as well.
int Selection::search(std::uint32_t block, std::uint32_t level, std::uint32_t value) const {
  if (value > number(block)) return undefined;
  const std::uint32_t size = level == 0 ? words_[size_word] : words_[header + level - 1];
  if (level == words_[depth_word]) {
    for (std::uint32_t index = 0; index < size; ++index) {
      if (number(block + 1 + index) == value) return static_cast<int>(index);
    }
    return undefined;
  }
  std::uint32_t entry = block + 1;
  for (std::uint32_t first = 0; first < size; first += words_[header + level], entry += 2) {
    const int index = search(number(entry + 1), level + 1, value - number(entry));
    if (index != undefined) return static_cast<int>(first) + index;
  }
  return undefined;
}

}  // namespace tutti::group
