#pragma once

#include <vector>

#include "base/pool.hpp"
#include "collective/blocks.hpp"
#include "collective/partition.hpp"
#include "collective/peers.hpp"
#include "op/reducer.hpp"

// A reduction works on vectors of whole elements, each given by its origin, as in MPI.

namespace tutti::collective {

/// The origin of element `index`.
template <class Void>
Void* element(Void* origin, Count index, const op::Reducer& reducer) {
  return displaced(origin, index * reducer.type().extent());
}

inline SendBuffer elements(const void* origin, Range range, const op::Reducer& reducer) {
  return SendBuffer::of(element(origin, range.first, reducer), range.count, reducer.type());
}

inline ReceiveBuffer elements(void* origin, Range range, const op::Reducer& reducer) {
  return ReceiveBuffer::of(element(origin, range.first, reducer), range.count, reducer.type());
}

inline void copy_elements(const void* from, void* to, Range range, const op::Reducer& reducer) {
  if (from != to) copy_data(elements(from, range, reducer), elements(to, range, reducer));
}

/// How many elements fit in `bytes`, but at least one.
inline Count elements_in(Count bytes, const op::Reducer& reducer) {
  return std::max<Count>(bytes / reducer.type().size(), 1);
}

/// Room for some vectors, laid out and aligned like the user's, padding included: a user's
/// operation may assign whole structs.
class Temporaries {
 public:
  Temporaries() = default;
  Temporaries(Pool& pool, const datatype::Datatype& type, Count count, Count vectors) {
    if (vectors > 0) allocate(pool, type, count, vectors);
  }

  void* operator[](Count vector) const {
    if (apart_.empty()) return displaced(memory_.data(), vector * stride_ - low_);
    return displaced(apart_[static_cast<std::size_t>(vector)].data(), -low_);
  }

 private:
  void allocate(Pool& pool, const datatype::Datatype& type, Count count, Count vectors);

  Scratch memory_;
  std::vector<Scratch> apart_;  ///< In place of `memory_`, for very wide vectors.
  Offset low_ = 0;
  Offset stride_ = 0;
};

/// A partial result that grows by operands from other ranks. It starts as the caller's input, which
/// is never written unless it is also `home`, and is copied only when an operation forces that.
class Accumulator {
 public:
  /// `home` is where the result should end up, and `spare` is room for another vector.
  Accumulator(const op::Reducer& reducer, const void* in, void* home, void* spare)
      : reducer_(reducer), value_(in), home_(home), spare_(spare) {}

  SendBuffer value(Range range) const { return elements(value_, range, reducer_); }
  /// Where to receive the next operand.
  ReceiveBuffer inbox(Range range) const { return elements(inbox(), range, reducer_); }
  ReceiveBuffer home(Range range) const { return elements(home_, range, reducer_); }

  /// Combines the operand in the inbox with the value. Elements outside `range` become undefined.
  void absorb(Range range, bool from_lower_ranks);
  /// Moves the value home.
  void settle(Range range) {
    copy_elements(value_, home_, range, reducer_);
    value_ = home_;
  }

 private:
  /// A predefined operation can reduce an operand where it lands, which leaves the spare untouched.
  void* inbox() const {
    const bool is_home_free = reducer_.is_builtin() ? value_ != home_ : value_ == spare_;
    return is_home_free ? home_ : spare_;
  }

  op::Reducer reducer_;
  const void* value_;
  void* home_;
  void* spare_;
};

/// Whether packed elements are laid out and aligned like the user's.
inline bool is_usable_packed(const datatype::Datatype& type) {
  return type.is_contiguous(2) && type.true_lower_bound() == 0;
}

/// The same for a vector that starts a cache line, which may be read in full. So one struct with
/// padding at its end needs no unpacking either.
inline bool is_usable_alone(const datatype::Datatype& type, Count count) {
  return is_usable_packed(type) ||
         (count == 1 && type.is_contiguous(1) && type.true_lower_bound() == 0 &&
          type.lower_bound() == 0 && type.extent() <= cache_line / 2);
}

/// Combines the vectors of all lower ranks by the brackets of a scan by doubling. `lower[d - 1]` is
/// from the rank at distance d, and becomes the total that this rank would have sent, in
/// `room(d - 1)`. Returns where the result is: at `out` unless it is one of the vectors.
template <class Room>
const void* fold_like_doubling(std::span<const void*> lower, const void* in, void* out, Count count,
                               const op::Reducer& reducer, bool inclusive, Room room) {
  if (lower.empty()) return inclusive ? in : out;
  const void* result = inclusive ? in : lower[0];
  for (std::size_t distance = 1; distance <= lower.size(); distance *= 2) {
    if (inclusive || distance > 1) {
      reducer.combine(lower[distance - 1], result, out, count);
      result = out;
    }
    for (std::size_t near = 2 * distance - 1; near + distance < lower.size();
         near += 2 * distance) {
      reducer.combine(lower[near + distance], lower[near], room(near), count);
      lower[near] = room(near);
    }
  }
  return result;
}

/// Combines one vector from each rank, by the brackets of ReductionTree.
class Folder {
 public:
  /// For vectors of at most `count` elements.
  Folder(Pool& pool, const op::Reducer& reducer, int ranks, Count count);

  /// Sets a rank's vector for the next fold.
  void set(int rank, const void* origin) { operands_[rank] = origin; }
  /// The same for a vector that is packed.
  void set_packed(int rank, const std::byte* packed, Count count) {
    operands_[rank] = usable_packed_ ? packed : unpacked(rank, packed, count);
  }

  /// `result` may be one of the vectors.
  void fold(Count count, void* result) {
    if (ranks_ == 2 && (result != operands_[0] || reducer_.is_builtin())) {
      reducer_.combine(operands_[0], operands_[1], result, count);
    } else {
      fold_in_chunks(count, result);
    }
  }

 private:
  const void* unpacked(int rank, const std::byte* packed, Count count);
  void fold_in_chunks(Count count, void* result);
  const void* fold_leaves(int first, int width, Range chunk, void* target, int depth);

  Pool& pool_;
  op::Reducer reducer_;
  int ranks_;
  Count count_;
  bool usable_packed_;
  Scratch operand_memory_;
  const void** operands_;
  Temporaries unpacked_;
  Temporaries partial_results_;
  Count chunk_ = 0;
  bool has_unpacked_ = false;
};

inline Folder::Folder(Pool& pool, const op::Reducer& reducer, int ranks, Count count)
    : pool_(pool),
      reducer_(reducer),
      ranks_(ranks),
      count_(count),
      usable_packed_(is_usable_packed(reducer.type())),
      operand_memory_(pool, ranks * Count{sizeof(void*)}),
      operands_(reinterpret_cast<const void**>(operand_memory_.data())) {}

[[gnu::noinline]] void fold_two_generally(Peers peers, const void* own, const std::byte* packed,
                                          void* result, Count count, const op::Reducer& reducer);

/// What a Folder does for ranks 0 and 1, with less ado. `packed` is the other's vector. It starts a
/// cache line that may be read in full.
inline void fold_with_packed(Peers peers, const void* own, const std::byte* packed, void* result,
                             Count count, const op::Reducer& reducer) {
  const bool is_usable = is_usable_alone(reducer.type(), count);
  if (is_usable && peers.rank() == 1) {
    reducer.combine(packed, own, result, count);
  } else if (is_usable && (result != own || reducer.is_builtin())) {
    reducer.combine(own, packed, result, count);
  } else {
    fold_two_generally(peers, own, packed, result, count, reducer);
  }
}

}  // namespace tutti::collective
