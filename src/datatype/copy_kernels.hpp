#pragma once

#include <cstddef>
#include <cstdlib>
#include <cstring>

#include "base/types.hpp"
#include "datatype/plan.hpp"

// The innermost loops of packing. None touches a byte outside the runs that it is given.

namespace tutti::datatype {

[[gnu::always_inline]] inline void copy_bytes(Packing::User user, Packing::Packed packed,
                                              Count bytes) {
  std::memcpy(packed, user, static_cast<std::size_t>(bytes));
}

[[gnu::always_inline]] inline void copy_bytes(Unpacking::User user, Unpacking::Packed packed,
                                              Count bytes) {
  std::memcpy(user, packed, static_cast<std::size_t>(bytes));
}

inline void prefetch(Packing::User user) { __builtin_prefetch(user, 0); }
inline void prefetch(Unpacking::User user) { __builtin_prefetch(user, 1); }

/// Copies a run of a known size class with moves of fixed sizes: `Head` bytes from its start, and
/// `Tail` bytes, which may overlap them, up to its end.
template <Count Head, Count Tail>
struct ShortRun {
  /// The same as `bytes`, but a constant if it can be.
  static constexpr Count length(Count bytes) { return Tail == 0 ? Head : bytes; }

  template <class User, class Packed>
  [[gnu::always_inline]] static void copy(User user, Packed packed, Count bytes) {
    copy_bytes(user, packed, Head);
    if constexpr (Tail > 0) {
      const Count last = bytes - Tail;
      copy_bytes(user + last, packed + last, Tail);
    }
  }
};

/// For more than 64 bytes, and too few to pay for a call.
struct MediumRun {
  static constexpr Count length(Count bytes) { return bytes; }

  template <class User, class Packed>
  [[gnu::always_inline]] static void copy(User user, Packed packed, Count bytes) {
    constexpr Count step = 32;
    const Count last = bytes - step;
    for (Count done = 0; done < last; done += step) {
      copy_bytes(user + done, packed + done, step);
    }
    copy_bytes(user + last, packed + last, step);
  }
};

struct LongRun {
  static constexpr Count length(Count bytes) { return bytes; }

  template <class User, class Packed>
  [[gnu::always_inline]] static void copy(User user, Packed packed, Count bytes) {
    copy_bytes(user, packed, bytes);
  }
};

/// Calls `loop` with the way to copy runs of `bytes`, so that the choice is made outside the loop.
template <class Loop>
[[gnu::always_inline]] inline void with_run_copier(Count bytes, const Loop& loop) {
  if (bytes == 8) return loop(ShortRun<8, 0>{});
  if (bytes == 4) return loop(ShortRun<4, 0>{});
  if (bytes == 16) return loop(ShortRun<16, 0>{});
  if (bytes < 16) {
    if (bytes > 8) return loop(ShortRun<8, 8>{});
    if (bytes > 4) return loop(ShortRun<4, 4>{});
    if (bytes == 3) return loop(ShortRun<2, 1>{});
    if (bytes == 2) return loop(ShortRun<2, 0>{});
    return loop(ShortRun<1, 0>{});
  }
  if (bytes <= 24) return loop(ShortRun<16, 8>{});
  if (bytes <= 32) return loop(ShortRun<16, 16>{});
  if (bytes <= 48) return loop(ShortRun<32, 16>{});
  if (bytes <= 56) return loop(ShortRun<48, 8>{});
  if (bytes <= 64) return loop(ShortRun<48, 16>{});
  if (bytes <= 256) return loop(MediumRun{});
  return loop(LongRun{});
}

/// One run of any positive length. Few classes, as lengths that vary make each test a gamble.
template <class Direction>
[[gnu::always_inline]] inline void copy_run(typename Direction::User user,
                                            typename Direction::Packed packed, Count bytes) {
  if (bytes > 32) return LongRun::copy(user, packed, bytes);
  if (bytes > 16) return ShortRun<16, 16>::copy(user, packed, bytes);
  if (bytes >= 8) return ShortRun<8, 8>::copy(user, packed, bytes);
  if (bytes >= 4) return ShortRun<4, 4>::copy(user, packed, bytes);
  if (bytes >= 2) return ShortRun<2, 2>::copy(user, packed, bytes);
  return ShortRun<1, 0>::copy(user, packed, bytes);
}

/// Where each run has a cache line of its own, asking this many runs early gains up to a tenth; any
/// distance from 16 to 64 does as well. Where each has a page of its own, it can lose half.
inline constexpr Count prefetch_distance = 32;

/// `count` runs of equal length that are evenly spaced.
template <class Run, class User, class Packed>
[[gnu::always_inline]] inline void copy_few_runs(User user, Packed packed, Count bytes, Count count,
                                                 Offset user_stride, Count packed_stride) {
  // Left to itself, GCC calls this for the longer runs, with its state in memory.
  const auto step = [&]() __attribute__((always_inline)) {
    Run::copy(user, packed, bytes);
    user = displaced(user, user_stride);
    packed = displaced(packed, packed_stride);
  };
  if ((count & 1) != 0) step();
  for (count >>= 1; count > 0; --count) {
    step();
    step();
  }
}

template <class Run, class User, class Packed>
[[gnu::noinline]] void copy_many_runs(User user, Packed packed, Count bytes, Count count,
                                      Offset user_stride, Count packed_stride) {
  const auto step = [&]() __attribute__((always_inline)) {
    Run::copy(user, packed, bytes);
    user = displaced(user, user_stride);
    packed = displaced(packed, packed_stride);
  };
  if (std::abs(user_stride) >= cache_line && std::abs(user_stride) < 4 * kibibyte) {
#pragma GCC unroll 4
    for (; count > prefetch_distance; --count) {
      prefetch(displaced(user, prefetch_distance * user_stride));
      step();
    }
  }
  // GCC's own unrolling would leave each address waiting for the one before.
  for (; count >= 4; count -= 4) {
    step();
    step();
    step();
    step();
  }
  for (; count > 0; --count) step();
}

template <class Run, class User, class Packed>
[[gnu::always_inline]] inline void copy_runs(User user, Packed packed, Count bytes, Count count,
                                             Offset user_stride, Count packed_stride) {
  if (count > prefetch_distance) {
    return copy_many_runs<Run>(user, packed, bytes, count, user_stride, packed_stride);
  }
  copy_few_runs<Run>(user, packed, bytes, count, user_stride, packed_stride);
}

/// The same at the given offsets.
template <class Run, class User, class Packed>
void copy_runs(User user, Packed packed, Count bytes, Count count, const Offset* offsets,
               Count packed_stride) {
  const auto step = [&]() __attribute__((always_inline)) {
    Run::copy(displaced(user, *offsets++), packed, bytes);
    packed = displaced(packed, packed_stride);
  };
  if ((count & 1) != 0) step();
  if ((count & 2) != 0) {
    step();
    step();
  }
  for (count >>= 2; count > 0; --count) {
    step();
    step();
    step();
    step();
  }
}

}  // namespace tutti::datatype
