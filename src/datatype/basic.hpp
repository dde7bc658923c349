#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <type_traits>

#include "base/object.hpp"
#include "base/types.hpp"
#include "datatype/datatype.hpp"

namespace tutti::datatype {

/// The named predefined types, in the order of `basic_table`. Fortran's have gfortran's sizes.
// clang-format off
enum class Basic : std::uint8_t {
  byte, packed, wchar, character, aint, count, offset,
  c_char, signed_char, unsigned_char, c_short, unsigned_short, c_int, c_unsigned, c_long,
  unsigned_long, long_long, unsigned_long_long,
  int8, uint8, int16, uint16, int32, uint32, int64, uint64,
  integer, integer1, integer2, integer4, integer8, integer16,
  c_float, c_double, long_double, real, double_precision, real2, real4, real8, real16,
  c_bool, cxx_bool, logical, logical1, logical2, logical4, logical8, logical16,
  c_float_complex, c_double_complex, c_long_double_complex,
  cxx_float_complex, cxx_double_complex, cxx_long_double_complex,
  complex, double_complex, complex4, complex8, complex16, complex32,
  float_int, double_int, long_int, two_int, short_int, long_double_int,
  two_real, two_double_precision, two_integer,
};
// clang-format on
inline constexpr std::size_t basic_count = static_cast<std::size_t>(Basic::two_integer) + 1;

/// The standard's groups of types, which decide the operations that apply.
enum class Category : std::uint8_t {
  c_integer,
  fortran_integer,
  multi_language,
  floating,
  logical,
  complex,
  byte,
  pair,
  other,
};

/// How the machine holds one number.
// clang-format off
enum class Format : std::uint8_t {
  int8, int16, int32, int64, int128, uint8, uint16, uint32, uint64,
  float16, float32, float64, long_double, float128,
};
// clang-format on

constexpr Count size_of(Format format) {
  constexpr std::array<Count, 14> sizes{1, 2, 4, 8, 16, 1, 2, 4, 8, 2, 4, 8, sizeof(long double),
                                        16};
  return sizes[static_cast<std::size_t>(format)];
}

struct BasicInfo {
  std::string_view name;
  Category category;
  Format format;  ///< Of the type, of each part of a complex number, or of a pair's value.
  Count size;     ///< Without a pair's padding.
  Count alignment;
  Count external_size;  ///< In external32.
};

/// The members of a pair type, which is laid out like a C struct of the two.
struct PairInfo {
  Basic value;
  Basic index;
};

inline constexpr std::array<PairInfo, 9> pair_table{{
    {Basic::c_float, Basic::c_int},
    {Basic::c_double, Basic::c_int},
    {Basic::c_long, Basic::c_int},
    {Basic::c_int, Basic::c_int},
    {Basic::c_short, Basic::c_int},
    {Basic::long_double, Basic::c_int},
    {Basic::real, Basic::real},
    {Basic::double_precision, Basic::double_precision},
    {Basic::integer, Basic::integer},
}};

// The table describes 64-bit Linux.
static_assert(sizeof(long) == 8);
static_assert(sizeof(wchar_t) == 4);
static_assert(alignof(long double) == 16);

inline constexpr std::array<BasicInfo, basic_count> basic_table = [] {
  using enum Category;
  using enum Format;
  constexpr Format plain_char = std::is_signed_v<char> ? int8 : uint8;
  return std::array<BasicInfo, basic_count>{{
      {"MPI_BYTE", byte, uint8, 1, 1, 1},
      {"MPI_PACKED", other, uint8, 1, 1, 1},
      {"MPI_WCHAR", other, uint32, 4, 4, 2},
      {"MPI_CHARACTER", other, uint8, 1, 1, 1},
      {"MPI_AINT", multi_language, int64, 8, 8, 8},
      {"MPI_COUNT", multi_language, int64, 8, 8, 8},
      {"MPI_OFFSET", multi_language, int64, 8, 8, 8},
      {"MPI_CHAR", c_integer, plain_char, 1, 1, 1},
      {"MPI_SIGNED_CHAR", c_integer, int8, 1, 1, 1},
      {"MPI_UNSIGNED_CHAR", c_integer, uint8, 1, 1, 1},
      {"MPI_SHORT", c_integer, int16, 2, 2, 2},
      {"MPI_UNSIGNED_SHORT", c_integer, uint16, 2, 2, 2},
      {"MPI_INT", c_integer, int32, 4, 4, 4},
      {"MPI_UNSIGNED", c_integer, uint32, 4, 4, 4},
      {"MPI_LONG", c_integer, int64, 8, 8, 4},
      {"MPI_UNSIGNED_LONG", c_integer, uint64, 8, 8, 4},
      {"MPI_LONG_LONG_INT", c_integer, int64, 8, 8, 8},
      {"MPI_UNSIGNED_LONG_LONG", c_integer, uint64, 8, 8, 8},
      {"MPI_INT8_T", c_integer, int8, 1, 1, 1},
      {"MPI_UINT8_T", c_integer, uint8, 1, 1, 1},
      {"MPI_INT16_T", c_integer, int16, 2, 2, 2},
      {"MPI_UINT16_T", c_integer, uint16, 2, 2, 2},
      {"MPI_INT32_T", c_integer, int32, 4, 4, 4},
      {"MPI_UINT32_T", c_integer, uint32, 4, 4, 4},
      {"MPI_INT64_T", c_integer, int64, 8, 8, 8},
      {"MPI_UINT64_T", c_integer, uint64, 8, 8, 8},
      {"MPI_INTEGER", fortran_integer, int32, 4, 4, 4},
      {"MPI_INTEGER1", fortran_integer, int8, 1, 1, 1},
      {"MPI_INTEGER2", fortran_integer, int16, 2, 2, 2},
      {"MPI_INTEGER4", fortran_integer, int32, 4, 4, 4},
      {"MPI_INTEGER8", fortran_integer, int64, 8, 8, 8},
      {"MPI_INTEGER16", fortran_integer, int128, 16, 16, 16},
      {"MPI_FLOAT", floating, float32, 4, 4, 4},
      {"MPI_DOUBLE", floating, float64, 8, 8, 8},
      {"MPI_LONG_DOUBLE", floating, long_double, 16, 16, 16},
      {"MPI_REAL", floating, float32, 4, 4, 4},
      {"MPI_DOUBLE_PRECISION", floating, float64, 8, 8, 8},
      {"MPI_REAL2", floating, float16, 2, 2, 2},
      {"MPI_REAL4", floating, float32, 4, 4, 4},
      {"MPI_REAL8", floating, float64, 8, 8, 8},
      {"MPI_REAL16", floating, float128, 16, 16, 16},
      {"MPI_C_BOOL", logical, uint8, 1, 1, 1},
      {"MPI_CXX_BOOL", logical, uint8, 1, 1, 1},
      {"MPI_LOGICAL", logical, int32, 4, 4, 4},
      {"MPI_LOGICAL1", logical, int8, 1, 1, 1},
      {"MPI_LOGICAL2", logical, int16, 2, 2, 2},
      {"MPI_LOGICAL4", logical, int32, 4, 4, 4},
      {"MPI_LOGICAL8", logical, int64, 8, 8, 8},
      {"MPI_LOGICAL16", logical, int128, 16, 16, 16},
      {"MPI_C_COMPLEX", complex, float32, 8, 4, 8},
      {"MPI_C_DOUBLE_COMPLEX", complex, float64, 16, 8, 16},
      {"MPI_C_LONG_DOUBLE_COMPLEX", complex, long_double, 32, 16, 32},
      {"MPI_CXX_FLOAT_COMPLEX", complex, float32, 8, 4, 8},
      {"MPI_CXX_DOUBLE_COMPLEX", complex, float64, 16, 8, 16},
      {"MPI_CXX_LONG_DOUBLE_COMPLEX", complex, long_double, 32, 16, 32},
      {"MPI_COMPLEX", complex, float32, 8, 4, 8},
      {"MPI_DOUBLE_COMPLEX", complex, float64, 16, 8, 16},
      {"MPI_COMPLEX4", complex, float16, 4, 2, 4},
      {"MPI_COMPLEX8", complex, float32, 8, 4, 8},
      {"MPI_COMPLEX16", complex, float64, 16, 8, 16},
      {"MPI_COMPLEX32", complex, float128, 32, 16, 32},
      {"MPI_FLOAT_INT", pair, float32, 8, 4, 8},
      {"MPI_DOUBLE_INT", pair, float64, 12, 8, 12},
      {"MPI_LONG_INT", pair, int64, 12, 8, 8},
      {"MPI_2INT", pair, int32, 8, 4, 8},
      {"MPI_SHORT_INT", pair, int16, 6, 4, 6},
      {"MPI_LONG_DOUBLE_INT", pair, long_double, 20, 16, 20},
      {"MPI_2REAL", pair, float32, 8, 4, 8},
      {"MPI_2DOUBLE_PRECISION", pair, float64, 16, 8, 16},
      {"MPI_2INTEGER", pair, int32, 8, 4, 8},
  }};
}();

constexpr const BasicInfo& info(Basic basic) {
  return basic_table[static_cast<std::size_t>(basic)];
}

/// `pair` is of Category::pair.
constexpr const PairInfo& members(Basic pair) {
  return pair_table[static_cast<std::size_t>(pair) - static_cast<std::size_t>(Basic::float_int)];
}

/// The distance between neighbours in an array: the size, and a pair's padding.
constexpr Offset extent_of(Basic basic) {
  return round_up(info(basic).size, info(basic).alignment);
}

/// Looks a type up by a name such as "MPI_INT", or by one of the standard's two synonyms.
constexpr std::optional<Basic> find_basic(std::string_view name) {
  if (name == "MPI_LONG_LONG") return Basic::long_long;
  if (name == "MPI_C_FLOAT_COMPLEX") return Basic::c_float_complex;
  for (std::size_t index = 0; index < basic_count; ++index) {
    if (basic_table[index].name == name) return static_cast<Basic>(index);
  }
  return std::nullopt;
}

/// A new, committed object for a predefined type. Each rank makes its own on first use.
Ref<Datatype> make_basic(Basic basic);

}  // namespace tutti::datatype
