#pragma once

#include <algorithm>
#include <cstdlib>
#include <type_traits>
#include <utility>

#include "datatype/copy_kernels.hpp"
#include "datatype/layout.hpp"

// The loops that a Plan can name. Each moves copies of one kind of pattern; see Plan::move.

namespace tutti::datatype {

/// Returns where the next copy lies, and steps over it.
template <class User>
[[gnu::always_inline]] inline User next_copy(User& user, Offset stride) {
  return std::exchange(user, displaced(user, stride));
}

template <class User>
[[gnu::always_inline]] inline User next_copy(User user, const Offset*& offsets) {
  return displaced(user, *offsets++);
}

/// One copy of a pattern. `user` is the address that its offset counts from.
template <class Direction>
[[gnu::always_inline]] inline void move_whole(const Pattern& pattern, typename Direction::User user,
                                              typename Direction::Packed packed) {
  user = displaced(user, pattern.offset);
  if (pattern.node == nullptr) return copy_run<Direction>(user, packed, pattern.bytes);
  pattern.node->plan.move_one<Direction>(user, packed);
}

template <class Run>
struct Runs {
  template <class Direction>
  static void move_one(typename Direction::User user, typename Direction::Packed packed,
                       const Plan& plan) {
    Run::copy(user, packed, plan.run_bytes);
  }

  template <class Direction, class Spacing>
  static void move(typename Direction::User user, typename Direction::Packed packed,
                   const Plan& plan, Count count, Spacing spacing, Count packed_stride) {
    copy_runs<Run>(user, packed, plan.run_bytes, count, spacing, packed_stride);
  }
};

/// A few loads and stores of these widths, as a loop written for one struct has.
template <Count... Widths>
struct Moves {
  template <class Direction>
  static void move_one(typename Direction::User user, typename Direction::Packed packed,
                       const Plan& plan) {
    copy(displaced(user, plan.moves[0].user), packed + plan.moves[0].packed, plan.moves,
         std::make_index_sequence<sizeof...(Widths)>{});
  }

  template <class Direction, class Spacing>
  static void move(typename Direction::User user, typename Direction::Packed packed,
                   const Plan& plan, Count count, Spacing spacing, Count packed_stride) {
    // A copy, as any store might otherwise have changed it.
    const auto places = plan.moves;
    user = displaced(user, places[0].user);
    packed += places[0].packed;
    do {
      copy(next_copy(user, spacing), packed, places, std::make_index_sequence<sizeof...(Widths)>{});
      packed = displaced(packed, packed_stride);
    } while (--count != 0);
  }

 private:
  template <class User, class Packed, std::size_t... Index>
  [[gnu::always_inline]] static void copy(User user, Packed packed,
                                          const std::array<Place, Plan::most_moves>& places,
                                          std::index_sequence<Index...> /*indices*/) {
    (copy_bytes(displaced(user, Index == 0 ? 0 : places[Index].user),
                packed + (Index == 0 ? 0 : places[Index].packed), Widths),
     ...);
  }
};

/// Larger structs move a few members at a time, and a tile of structs at a time, so that all passes
/// find their cache lines loaded.
struct Passes {
  static constexpr Count tile_bytes = 8 * kibibyte;
  static constexpr Count least_rows = 8;

  template <class Direction>
  static void move_one(typename Direction::User user, typename Direction::Packed packed,
                       const Plan& plan) {
    for (const Pass& pass : plan.node->passes) {
      pass.plan.move_one<Direction>(displaced(user, pass.start.user), packed + pass.start.packed);
    }
  }

  template <class Direction, class Spacing>
  static void move(typename Direction::User user, typename Direction::Packed packed,
                   const Plan& plan, Count count, Spacing spacing, Count packed_stride) {
    if (count > least_rows) {
      return tiles<Direction>(user, packed, plan, count, spacing, packed_stride);
    }
    tile<Direction>(user, packed, plan, count, spacing, packed_stride);
  }

 private:
  template <class Direction, class Spacing>
  static void tile(typename Direction::User user, typename Direction::Packed packed,
                   const Plan& plan, Count count, Spacing spacing, Count packed_stride) {
    for (const Pass& pass : plan.node->passes) {
      pass.plan.move<Direction>(displaced(user, pass.start.user), packed + pass.start.packed, count,
                                spacing, packed_stride);
    }
  }

  template <class Direction, class Spacing>
  [[gnu::noinline]] static void tiles(typename Direction::User user,
                                      typename Direction::Packed packed, const Plan& plan,
                                      Count count, Spacing spacing, Count packed_stride) {
    constexpr bool is_strided = std::is_same_v<Spacing, Offset>;
    Count row_bytes = std::max(packed_stride, cache_line);
    if constexpr (is_strided) row_bytes = std::max(packed_stride, std::abs(spacing));
    const Count rows = std::max(least_rows, tile_bytes / row_bytes);
    for (;; count -= rows) {
      tile<Direction>(user, packed, plan, std::min(rows, count), spacing, packed_stride);
      if (count <= rows) return;
      packed += rows * packed_stride;
      if constexpr (is_strided) {
        user = displaced(user, rows * spacing);
      } else {
        spacing += rows;
      }
    }
  }
};

/// Copies of a node that are so long that a call for each does not count.
template <class Loop>
struct OneByOne {
  template <class Direction, class Spacing>
  static void move(typename Direction::User user, typename Direction::Packed packed,
                   const Plan& plan, Count count, Spacing spacing, Count packed_stride) {
    for (; count > 0; --count, packed = displaced(packed, packed_stride)) {
      Loop::template move_one<Direction>(next_copy(user, spacing), packed, plan);
    }
  }
};

template <Node::Kind Kind>
struct Nests : OneByOne<Nests<Kind>> {
  template <class Direction>
  static void move_one(typename Direction::User user, typename Direction::Packed packed,
                       const Plan& plan) {
    const Node& node = *plan.node;
    if constexpr (Kind == Node::Kind::strided) {
      node.body_plan.move<Direction>(user, packed, node.count, node.stride, node.body.bytes);
    } else {
      node.body_plan.move<Direction>(user, packed, node.count, node.offsets.data(),
                                     node.body.bytes);
    }
  }
};

struct LongLists : OneByOne<LongLists> {
  template <class Direction>
  static void move_one(typename Direction::User user, typename Direction::Packed packed,
                       const Plan& plan) {
    for (const Pattern part : plan.node->parts) {
      move_whole<Direction>(part, user, packed);
      packed += part.bytes;
    }
  }
};

/// Strided nodes of so few runs that a call for each would count, as in the face of a small block.
template <class Run>
struct ShortVectors {
  template <class Direction>
  static void move_one(typename Direction::User user, typename Direction::Packed packed,
                       const Plan& plan) {
    const Node& node = *plan.node;
    copy_few_runs<Run>(user, packed, node.body.bytes, node.count, node.stride,
                       Run::length(node.body.bytes));
  }

  template <class Direction, class Spacing>
  static void move(typename Direction::User user, typename Direction::Packed packed,
                   const Plan& plan, Count count, Spacing spacing, Count packed_stride) {
    const Count bytes = Run::length(plan.node->body.bytes);
    const Count runs = plan.node->count;
    const Offset stride = plan.node->stride;
    for (; count > 0; --count, packed = displaced(packed, packed_stride)) {
      copy_few_runs<Run>(next_copy(user, spacing), packed, bytes, runs, stride, bytes);
    }
  }
};

}  // namespace tutti::datatype
