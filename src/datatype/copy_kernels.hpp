#pragma once

#include <cstddef>
#include <cstdlib>
#include <cstring>

#include "base/types.hpp"

// The innermost loops of packing. None touches a byte outside the runs that it is given.

namespace tutti::datatype {

/// The two directions, so that each loop is written once.
struct Packing {
  using User = const std::byte*;
  using Packed = std::byte*;

  static void copy(User user, Packed packed, std::size_t bytes) {
    std::memcpy(packed, user, bytes);
  }
  static void prefetch(User user) { __builtin_prefetch(user, 0); }
};

struct Unpacking {
  using User = std::byte*;
  using Packed = const std::byte*;

  static void copy(User user, Packed packed, std::size_t bytes) {
    std::memcpy(user, packed, bytes);
  }
  static void prefetch(User user) { __builtin_prefetch(user, 1); }
};

/// Copies a run of a known size class with moves of fixed sizes: `Head` bytes from its start, and
/// `Tail` bytes, which may overlap them, up to its end.
template <class Direction, std::size_t Head, std::size_t Tail>
struct ShortRun {
  [[gnu::always_inline]] static void copy(typename Direction::User user,
                                          typename Direction::Packed packed, Count bytes) {
    Direction::copy(user, packed, Head);
    if constexpr (Tail > 0) {
      const Count last = bytes - Count{Tail};
      Direction::copy(user + last, packed + last, Tail);
    }
  }
};

/// For more than 64 bytes, and too few to pay for a call.
template <class Direction>
struct MediumRun {
  [[gnu::always_inline]] static void copy(typename Direction::User user,
                                          typename Direction::Packed packed, Count bytes) {
    constexpr Count step = 32;
    const Count last = bytes - step;
    for (Count done = 0; done < last; done += step) {
      Direction::copy(user + done, packed + done, step);
    }
    Direction::copy(user + last, packed + last, step);
  }
};

template <class Direction>
struct LongRun {
  [[gnu::always_inline]] static void copy(typename Direction::User user,
                                          typename Direction::Packed packed, Count bytes) {
    Direction::copy(user, packed, static_cast<std::size_t>(bytes));
  }
};

/// Calls `loop` with the way to copy runs of `bytes`, so that the choice is made outside the loop.
template <class Direction, class Loop>
[[gnu::always_inline]] inline void with_run_copier(Count bytes, const Loop& loop) {
  if (bytes == 8) return loop(ShortRun<Direction, 8, 0>{});
  if (bytes == 4) return loop(ShortRun<Direction, 4, 0>{});
  if (bytes == 16) return loop(ShortRun<Direction, 16, 0>{});
  if (bytes < 16) {
    if (bytes > 8) return loop(ShortRun<Direction, 8, 8>{});
    if (bytes > 4) return loop(ShortRun<Direction, 4, 4>{});
    if (bytes == 3) return loop(ShortRun<Direction, 2, 1>{});
    if (bytes == 2) return loop(ShortRun<Direction, 2, 0>{});
    return loop(ShortRun<Direction, 1, 0>{});
  }
  if (bytes <= 24) return loop(ShortRun<Direction, 16, 8>{});
  if (bytes <= 32) return loop(ShortRun<Direction, 16, 16>{});
  if (bytes <= 48) return loop(ShortRun<Direction, 32, 16>{});
  if (bytes <= 56) return loop(ShortRun<Direction, 48, 8>{});
  if (bytes <= 64) return loop(ShortRun<Direction, 48, 16>{});
  if (bytes <= 256) return loop(MediumRun<Direction>{});
  return loop(LongRun<Direction>{});
}

/// One run of any positive length. Few classes, as lengths that vary make each test a gamble.
template <class Direction>
[[gnu::always_inline]] inline void copy_run(typename Direction::User user,
                                            typename Direction::Packed packed, Count bytes) {
  if (bytes > 32) return LongRun<Direction>::copy(user, packed, bytes);
  if (bytes > 16) return ShortRun<Direction, 16, 16>::copy(user, packed, bytes);
  if (bytes >= 8) return ShortRun<Direction, 8, 8>::copy(user, packed, bytes);
  if (bytes >= 4) return ShortRun<Direction, 4, 4>::copy(user, packed, bytes);
  if (bytes >= 2) return ShortRun<Direction, 2, 2>::copy(user, packed, bytes);
  return ShortRun<Direction, 1, 0>::copy(user, packed, bytes);
}

/// Runs that are evenly spaced on both sides.
struct Steps {
  Count count;
  Offset user_stride;
  Count packed_stride;
};

template <class Direction, class Run>
void copy_strided_as(typename Direction::User user, typename Direction::Packed packed, Count bytes,
                     Count count, Offset user_stride, Count packed_stride) {
  // Left to itself, GCC calls this for the longer runs, with its state in memory.
  const auto step = [&]() __attribute__((always_inline)) {
    Run::copy(user, packed, bytes);
    user = displaced(user, user_stride);
    packed = displaced(packed, packed_stride);
  };
  // Where each run has a cache line of its own, asking early gains up to a tenth; any distance from
  // 16 to 64 runs does as well. Where each has a page of its own, it can lose half.
  constexpr Count ahead = 32;
  if (count > ahead && std::abs(user_stride) >= cache_line &&
      std::abs(user_stride) < 4 * kibibyte) {
#pragma GCC unroll 4
    for (; count > ahead; --count) {
      Direction::prefetch(displaced(user, ahead * user_stride));
      step();
    }
  }
  for (; count >= 4; count -= 4) {
    step();
    step();
    step();
    step();
  }
  for (; count > 0; --count) step();
}

template <class Direction>
void copy_strided(typename Direction::User user, typename Direction::Packed packed, Count bytes,
                  const Steps& steps) {
  with_run_copier<Direction>(bytes, [&]<class Run>(Run) {
    copy_strided_as<Direction, Run>(user, packed, bytes, steps.count, steps.user_stride,
                                    steps.packed_stride);
  });
}

template <class Direction, class Run>
void copy_indexed_as(typename Direction::User user, typename Direction::Packed packed, Count bytes,
                     const Offset* offsets, Count count) {
#pragma GCC unroll 4
  for (Count index = 0; index < count; ++index, packed += bytes) {
    Run::copy(displaced(user, offsets[index]), packed, bytes);
  }
}

/// `count` runs of equal length at the given offsets.
template <class Direction>
void copy_indexed(typename Direction::User user, typename Direction::Packed packed, Count bytes,
                  const Offset* offsets, Count count) {
  with_run_copier<Direction>(bytes, [&]<class Run>(Run) {
    copy_indexed_as<Direction, Run>(user, packed, bytes, offsets, count);
  });
}

}  // namespace tutti::datatype
