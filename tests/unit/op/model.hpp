#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <limits>
#include <random>

#include "datatype/basic.hpp"
#include "datatype/numbers.hpp"
#include "op/kernel.hpp"

// The predefined operations, computed in the widest types and rounded to the format at each step.
// 113 bits are enough for rounding twice to be harmless to all formats but the x87's.

namespace tutti::op::model {

using datatype::Float128;
using datatype::Format;
using datatype::Int128;
using datatype::load;
using datatype::store;
using datatype::Uint128;

inline bool is_real(Format format) { return format >= Format::float16; }

inline Int128 read_integer(Format format, const std::byte* from) {
  Uint128 bits = 0;
  std::memcpy(&bits, from, static_cast<std::size_t>(size_of(format)));
  if (format >= Format::uint8) return static_cast<Int128>(bits);
  const Count spare = 128 - 8 * size_of(format);
  return static_cast<Int128>(bits << spare) >> spare;
}

inline void write_integer(Format format, std::byte* to, Uint128 value) {
  std::memcpy(to, &value, static_cast<std::size_t>(size_of(format)));
}

inline Float128 read_real(Format format, const std::byte* from) {
  switch (format) {
    case Format::float16: return static_cast<float>(load<datatype::Float16>(from));
    case Format::float32: return load<float>(from);
    case Format::float64: return load<double>(from);
    case Format::long_double: return load<long double>(from);
    default: return load<Float128>(from);
  }
}

inline void write_real(Format format, std::byte* to, Float128 value) {
  switch (format) {
    case Format::float16:
      return store(to, static_cast<datatype::Float16>(static_cast<double>(value)));
    case Format::float32: return store(to, static_cast<float>(value));
    case Format::float64: return store(to, static_cast<double>(value));
    case Format::long_double: return store(to, static_cast<long double>(value));
    default: return store(to, value);
  }
}

inline Float128 rounded(Format format, Float128 value) {
  std::array<std::byte, 16> bytes{};
  write_real(format, bytes.data(), value);
  return read_real(format, bytes.data());
}

inline bool is_nan(Float128 value) { return __builtin_isnan(value); }

/// Small numbers, for ties and zeros; else any bits, or a real number's special values.
inline void write_random(Format format, std::byte* to, std::mt19937_64& random) {
  const bool small = random() % 2 == 0;
  const int tiny = static_cast<int>(random() % 5) - 2;
  if (!is_real(format)) {
    const Uint128 any = Uint128{random()} << 64 | random();
    write_integer(format, to, small ? static_cast<Uint128>(tiny) : any << random() % 16 * 4);
    return;
  }
  using Limits = std::numeric_limits<double>;
  const std::array special{-0.0, Limits::infinity(), -Limits::infinity(), Limits::quiet_NaN(),
                           -Limits::quiet_NaN()};
  if (small) return write_real(format, to, tiny);
  if (random() % 2 == 0) {
    const auto any = static_cast<double>(static_cast<std::int64_t>(random())) * 0x1p-58;
    return write_real(format, to, format == Format::long_double ? static_cast<float>(any) : any);
  }
  write_real(format, to, special[random() % special.size()]);
  if (is_nan(read_real(format, to))) *to = static_cast<std::byte>(random());  // A payload.
}

inline Uint128 combine_integers(Builtin builtin, Int128 left, Int128 right) {
  const auto left_bits = static_cast<Uint128>(left);
  const auto right_bits = static_cast<Uint128>(right);
  switch (builtin) {
    case Builtin::sum: return left_bits + right_bits;
    case Builtin::prod: return left_bits * right_bits;
    case Builtin::min: return left < right ? left_bits : right_bits;
    case Builtin::max: return left > right ? left_bits : right_bits;
    case Builtin::band: return left_bits & right_bits;
    case Builtin::bor: return left_bits | right_bits;
    case Builtin::bxor: return left_bits ^ right_bits;
    case Builtin::land: return left != 0 && right != 0 ? 1 : 0;
    case Builtin::lor: return left != 0 || right != 0 ? 1 : 0;
    default: return (left != 0) != (right != 0) ? 1 : 0;
  }
}

inline Float128 combine_reals(Builtin builtin, Float128 left, Float128 right) {
  if (builtin == Builtin::sum || is_nan(left) || is_nan(right)) return left + right;
  if (builtin == Builtin::prod) return left * right;
  const bool left_is_less = left == 0 && right == 0 ? 1 / left < 0 : left < right;
  return left_is_less == (builtin == Builtin::min) ? left : right;
}

inline void combine_numbers(Builtin builtin, Format format, const std::byte* left,
                            const std::byte* right, std::byte* result) {
  if (is_real(format)) {
    write_real(format, result,
               combine_reals(builtin, read_real(format, left), read_real(format, right)));
  } else {
    write_integer(
        format, result,
        combine_integers(builtin, read_integer(format, left), read_integer(format, right)));
  }
}

/// Equal, or both NaN.
inline bool same_value(Format format, const std::byte* first, const std::byte* second) {
  if (!is_real(format)) return read_integer(format, first) == read_integer(format, second);
  const Float128 one = read_real(format, first);
  const Float128 other = read_real(format, second);
  return one == other || (is_nan(one) && is_nan(other));
}

/// The numbers of one element: a second one for complex numbers and pairs.
struct Element {
  Format first;
  std::optional<Format> second;
  Offset second_offset;

  void combine(Builtin builtin, const std::byte* left, const std::byte* right,
               std::byte* result) const {
    if (builtin == Builtin::minloc || builtin == Builtin::maxloc) {
      return locate(builtin == Builtin::minloc ? Builtin::min : Builtin::max, left, right, result);
    }
    if (second && builtin == Builtin::prod) return multiply_complex(left, right, result);
    combine_numbers(builtin, first, left, right, result);
    if (!second) return;
    combine_numbers(builtin, first, left + second_offset, right + second_offset,
                    result + second_offset);
  }

  void locate(Builtin extreme, const std::byte* left, const std::byte* right,
              std::byte* result) const {
    combine_numbers(extreme, first, left, right, result);
    const std::byte* one = same_value(first, result, left) ? left : right;
    const std::byte* other = same_value(first, result, right) ? right : left;
    combine_numbers(Builtin::min, second.value_or(first), one + second_offset,
                    other + second_offset, result + second_offset);
  }

  void multiply_complex(const std::byte* left, const std::byte* right, std::byte* result) const {
    const auto term = [&](Offset left_part, Offset right_part) {
      return rounded(first, read_real(first, left + left_part * second_offset) *
                                read_real(first, right + right_part * second_offset));
    };
    write_real(first, result, term(0, 0) - term(1, 1));
    write_real(first, result + second_offset, term(0, 1) + term(1, 0));
  }
};

}  // namespace tutti::op::model
