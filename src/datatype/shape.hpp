#pragma once

#include <cstdint>

#include "base/types.hpp"

namespace tutti::datatype {

enum class Basic : std::uint8_t;

/// All that is known of a type map without listing it. The default is the empty map.
struct Shape {
  Count size = 0;
  Offset true_lower = 0;  ///< The lowest byte of data.
  Offset true_upper = 0;  ///< One past the highest.
  /// Bytes above `true_upper` that the extent covers. A type that is placed off its alignment keeps
  /// its own padding, as in MPICH and Open MPI, since rounding the whole would not restore it.
  Offset kept_padding = 0;
  Offset lower_marker = 0;
  Offset upper_marker = 0;
  Count elements = 0;  ///< Numbers, of which a pair has two.
  Count external_size = 0;
  /// How many of `basic` there are, if they follow each other as in a C array, or else 0.
  Count array_length = 0;
  std::uint8_t alignment = 1;
  bool has_markers = false;  ///< Explicit bounds, which stick to every type made from this one.
  bool homogeneous = false;  ///< There is data, and all of it is of type `basic`.
  Basic basic{};

  static Shape of(Basic basic);

  /// The operations fail if a size or a bound leaves 64 bits.
  void shift(Offset distance);
  void repeat(Count count, Offset stride);
  void append(const Shape& next);
  void set_bounds(Offset lower_bound, Offset extent);

  Offset lower_bound() const { return has_markers ? lower_marker : true_lower; }
  /// Padded to the alignment, unless the bounds are explicit.
  Offset extent() const;
  Offset true_extent() const;
};

/// Arithmetic on sizes and displacements that refuses to overflow.
[[noreturn, gnu::cold]] void refuse_overflow(Count left, char operation, Count right);

inline Count checked_sum(Count left, Count right) {
  Count result = 0;
  if (__builtin_add_overflow(left, right, &result)) refuse_overflow(left, '+', right);
  return result;
}

inline Count checked_difference(Count left, Count right) {
  Count result = 0;
  if (__builtin_sub_overflow(left, right, &result)) refuse_overflow(left, '-', right);
  return result;
}

inline Count checked_product(Count left, Count right) {
  Count result = 0;
  if (__builtin_mul_overflow(left, right, &result)) refuse_overflow(left, '*', right);
  return result;
}

}  // namespace tutti::datatype
