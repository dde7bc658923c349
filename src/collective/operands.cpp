#include "collective/operands.hpp"

#include <algorithm>
#include <bit>

#include "collective/reduction_tree.hpp"

namespace tutti::collective {
namespace {

/// Partial results of this size stay in the first-level cache.
constexpr Count chunk_bytes = 8 * kibibyte;
/// A sparse type can span gigabytes that are never touched, and the kernel refuses any one block
/// that is larger than the machine's memory.
constexpr Count widest_joined = 16 * mebibyte;

}  // namespace

void Temporaries::allocate(Pool& pool, const datatype::Datatype& type, Count count, Count vectors) {
  Offset low = type.true_lower_bound();
  Offset high = low + type.true_extent();
  const Offset upper_bound = type.lower_bound() + type.extent();
  // Bounds that do not touch the data, as around absolute addresses, are no padding.
  if (type.lower_bound() <= high && upper_bound >= low) {
    low = std::min(low, type.lower_bound());
    high = std::max(high, upper_bound);
  }
  const Offset last_element = std::max<Count>(count - 1, 0) * type.extent();
  low = (low + std::min<Offset>(last_element, 0)) & -cache_line;
  high += std::max<Offset>(last_element, 0);
  stride_ = round_up(high - low, cache_line);
  low_ = low;
  if (stride_ <= widest_joined) {
    memory_ = Scratch(pool, vectors * stride_);
  } else {
    while (std::cmp_less(apart_.size(), vectors)) apart_.emplace_back(pool, stride_);
  }
}

void Accumulator::absorb(Range range, bool from_lower_ranks) {
  void* const incoming = inbox();
  void* result = home_;
  if (!reducer_.is_builtin()) {
    // A user's operation overwrites its right operand.
    result = !from_lower_ranks ? incoming : value_ == spare_ ? spare_ : home_;
  }
  const void* left = from_lower_ranks ? incoming : value_;
  const void* right = from_lower_ranks ? value_ : incoming;
  reducer_.combine(element(left, range.first, reducer_), element(right, range.first, reducer_),
                   element(result, range.first, reducer_), range.count);
  value_ = result;
}

void fold_two_generally(Peers peers, const void* own, const std::byte* packed, void* result,
                        Count count, const op::Reducer& reducer) {
  Folder folder(peers.pool(), reducer, 2, count);
  folder.set(peers.rank(), own);
  folder.set_packed(1 - peers.rank(), packed, count);
  folder.fold(count, result);
}

const void* Folder::unpacked(int rank, const std::byte* packed, Count count) {
  if (!std::exchange(has_unpacked_, true)) {
    unpacked_ = Temporaries(pool_, reducer_.type(), count_, ranks_);
  }
  datatype::unpack(packed, ReceiveBuffer::of(unpacked_[rank], count, reducer_.type()));
  return unpacked_[rank];
}

void Folder::fold_in_chunks(Count count, void* result) {
  const ReductionTree tree(ranks_);
  if (chunk_ == 0) {
    chunk_ = std::min(count_, elements_in(chunk_bytes, reducer_));
    const int depths = std::bit_width(static_cast<unsigned>(tree.leaves()));
    partial_results_ = Temporaries(pool_, reducer_.type(), chunk_, depths);
  }
  // The last rank's vector is the first to be read when the result is written.
  const bool overwrites =
      std::find(operands_, operands_ + ranks_ - 1, result) != operands_ + ranks_ - 1;
  for (Count done = 0; done < count; done += chunk_) {
    const Range chunk = Range{0, count}.slice(done, chunk_);
    void* const place = element(result, done, reducer_);
    const void* folded =
        fold_leaves(0, tree.leaves(), chunk, overwrites ? partial_results_[0] : place, 1);
    copy_elements(folded, place, {0, chunk.count}, reducer_);
  }
}

/// Returns `target`, or the operand itself if there is only one.
const void* Folder::fold_leaves(int first, int width, Range chunk, void* target, int depth) {
  const void* left = nullptr;
  const void* right = nullptr;
  if (width == 1) {
    const ReductionTree tree(ranks_);
    right = element(operands_[tree.last_rank(first)], chunk.first, reducer_);
    if (!tree.is_pair(first)) return right;
    left = element(operands_[tree.last_rank(first) - 1], chunk.first, reducer_);
  } else {
    left = fold_leaves(first, width / 2, chunk, partial_results_[depth], depth + 1);
    right = fold_leaves(first + width / 2, width / 2, chunk, target, depth + 1);
  }
  reducer_.combine(left, right, target, chunk.count);
  return target;
}

}  // namespace tutti::collective
