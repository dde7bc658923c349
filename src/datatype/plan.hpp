#pragma once

#include <array>
#include <cstddef>
#include <tuple>

#include "base/types.hpp"

namespace tutti::datatype {

struct Node;

/// The two directions, so that each loop is written once.
struct Packing {
  using User = const std::byte*;
  using Packed = std::byte*;
};

struct Unpacking {
  using User = std::byte*;
  using Packed = const std::byte*;
};

/// Where something lies on each side.
struct Place {
  Offset user = 0;
  Count packed = 0;
};

/// How to move whole copies of a pattern. Its kernels are chosen when the pattern is made, so a
/// short message reaches a loop for its own shape in one call, and threads only ever read a plan.
struct Plan {
  /// `Spacing` is an Offset, the stride of the copies in user memory, or an array of their offsets.
  template <class Direction, class Spacing>
  using Kernel = void (*)(typename Direction::User user, typename Direction::Packed packed,
                          const Plan& plan, Count count, Spacing spacing, Count packed_stride);
  template <class Direction>
  using SingleKernel = void (*)(typename Direction::User user, typename Direction::Packed packed,
                                const Plan& plan);
  using Kernels =
      std::tuple<Kernel<Packing, Offset>, Kernel<Packing, const Offset*>, Kernel<Unpacking, Offset>,
                 Kernel<Unpacking, const Offset*>, SingleKernel<Packing>, SingleKernel<Unpacking>>;

  /// So many loads and stores have their offsets in registers.
  static constexpr std::size_t most_moves = 4;

  /// `user` is the first byte of a copy at offset 0, and `count` is positive.
  template <class Direction, class Spacing>
  [[gnu::always_inline]] void move(typename Direction::User user, typename Direction::Packed packed,
                                   Count count, Spacing spacing, Count packed_stride) const {
    std::get<Kernel<Direction, Spacing>>(kernels)(user, packed, *this, count, spacing,
                                                  packed_stride);
  }

  template <class Direction>
  [[gnu::always_inline]] void move_one(typename Direction::User user,
                                       typename Direction::Packed packed) const {
    std::get<SingleKernel<Direction>>(kernels)(user, packed, *this);
  }

  Kernels kernels;
  // A kernel reads one of these.
  Count run_bytes = 0;
  const Node* node = nullptr;
  std::array<Place, most_moves> moves;  ///< The others count from the first.
};

/// A part of a struct, which moves for several structs at a time.
struct Pass {
  Place start;
  Plan plan;
};

/// Fills in the plans of a node that is otherwise complete, and that will not move.
void make_plans(Node& node, Count bytes);

}  // namespace tutti::datatype
