#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "base/types.hpp"
#include "datatype/numbers.hpp"

// What each predefined operation does to two numbers; the vector kernels give the same bits.
//
// Given two NaNs a processor returns the first, and a compiler feels free to swap them. So the
// bits of NaN operands are merged, which makes every operation exactly commutative, and leaves a
// payload (such as R's "not available") intact as long as it meets no other.

namespace tutti::op {

using datatype::load;
using datatype::store;

template <class T>
concept Real = std::is_floating_point_v<T> || std::is_same_v<T, datatype::Float16> ||
               std::is_same_v<T, datatype::Float128>;

template <class T>
using BitsOf = std::conditional_t<
    sizeof(T) == 2, std::uint16_t,
    std::conditional_t<sizeof(T) == 4, std::uint32_t,
                       std::conditional_t<sizeof(T) == 8, std::uint64_t, datatype::Uint128>>>;

template <Real T>
BitsOf<T> to_bits(T value) {
  BitsOf<T> bits = 0;
  std::memcpy(&bits, &value, datatype::significant_bytes<T>);
  return bits;
}

template <Real T>
T from_bits(BitsOf<T> bits) {
  return load<T>(reinterpret_cast<const std::byte*>(&bits));
}

template <class T>
bool is_nan(T value) {
  if constexpr (Real<T>) return __builtin_isnan(value);
  return false;
}

template <Real T>
BitsOf<T> nan_bits(T left, T right) {
  return (is_nan(left) ? to_bits(left) : 0) | (is_nan(right) ? to_bits(right) : 0);
}

template <Real T>
T with_merged_nans(T result, T left, T right) {
  if (!is_nan(result)) [[likely]] {
    return result;
  }
  return from_bits<T>(to_bits(result) | nan_bits(left, right));
}

// Integers reach the arithmetic, bitwise and logical operations as unsigned ones, which wrap.

struct Sum {
  template <class T>
  static T apply(T left, T right) {
    const auto result = static_cast<T>(left + right);
    if constexpr (Real<T>) return with_merged_nans(result, left, right);
    return result;
  }
};

struct Product {
  template <class T>
  static T apply(T left, T right) {
    if constexpr (Real<T>) {
      return with_merged_nans(static_cast<T>(left * right), left, right);
    } else {
      return static_cast<T>(1U * left * right);  // Keeps short ones from turning into `int`.
    }
  }
};

/// IEEE 754's `minimum` and `maximum`.
template <bool Least>
struct Extreme {
  template <class T>
  static bool beats(T value, T other) {
    return (Least ? value < other : other < value) || (is_nan(value) && !is_nan(other));
  }

  template <class T>
  static T apply(T left, T right) {
    if constexpr (Real<T>) {
      if (is_nan(left) || is_nan(right)) return from_bits<T>(nan_bits(left, right));
      // Equal numbers differ at most in the sign of zero.
      if (left == right) {
        return from_bits<T>(Least ? to_bits(left) | to_bits(right)
                                  : to_bits(left) & to_bits(right));
      }
    }
    return (left < right) == Least ? left : right;
  }
};

using Minimum = Extreme<true>;
using Maximum = Extreme<false>;

struct BitwiseAnd {
  template <class T>
  static T apply(T left, T right) {
    return left & right;
  }
};

struct BitwiseOr {
  template <class T>
  static T apply(T left, T right) {
    return left | right;
  }
};

struct BitwiseXor {
  template <class T>
  static T apply(T left, T right) {
    return left ^ right;
  }
};

template <class Bitwise>
struct Logical {
  template <class T>
  static T apply(T left, T right) {
    return Bitwise::apply(static_cast<T>(left != 0), static_cast<T>(right != 0));
  }
};

/// The textbook formula, each step rounded. Four numbers meet in each part, so any NaN that comes
/// out is replaced by the default one.
struct ComplexProduct {
  template <Real T>
  static T default_nan() {
    return static_cast<T>(__builtin_nanf(""));
  }

  template <Real T>
  static void apply(const std::byte* left, const std::byte* right, std::byte* result) {
    const auto part = [](const std::byte* number, std::size_t index) {
      return load<T>(number + index * sizeof(T));
    };
    const auto term = [&](std::size_t left_part, std::size_t right_part) {
      return static_cast<T>(part(left, left_part) * part(right, right_part));
    };
    const auto real = static_cast<T>(term(0, 0) - term(1, 1));
    const auto imaginary = static_cast<T>(term(0, 1) + term(1, 0));
    store(result, is_nan(real) ? default_nan<T>() : real);
    store(result + sizeof(T), is_nan(imaginary) ? default_nan<T>() : imaginary);
  }
};

/// Applies an operation to bytes [first, end) of three arrays of `T`, one number at a time.
template <class Operator, class T>
[[gnu::always_inline]] inline void combine_numbers(const void* left, const void* right,
                                                   void* result, Count first, Count end) {
  constexpr bool complex = std::is_same_v<Operator, ComplexProduct>;
  for (Count at = first; at < end; at += Count{(complex ? 2 : 1) * sizeof(T)}) {
    const std::byte* left_number = static_cast<const std::byte*>(left) + at;
    const std::byte* right_number = static_cast<const std::byte*>(right) + at;
    std::byte* to = static_cast<std::byte*>(result) + at;
    if constexpr (complex) {
      ComplexProduct::apply<T>(left_number, right_number, to);
    } else {
      store(to, Operator::apply(load<T>(left_number), load<T>(right_number)));
    }
  }
}

}  // namespace tutti::op
