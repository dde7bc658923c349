#pragma once

#include <cstddef>
#include <cstring>
#include <limits>
#include <type_traits>

// The C++ types of the formats that have no standard one, and access to numbers at any alignment.

namespace tutti::datatype {

using Int128 = __int128_t;
using Uint128 = __uint128_t;
using Float16 = _Float16;

#if defined(__x86_64__)
using Float128 = __float128;
#else
using Float128 = long double;
static_assert(std::numeric_limits<long double>::digits == 113);
#endif

/// The x87 format fills ten of its sixteen bytes.
template <class T>
inline constexpr std::size_t significant_bytes =
    std::is_same_v<T, long double> && std::numeric_limits<long double>::digits == 64 ? 10
                                                                                     : sizeof(T);

template <class T>
T load(const std::byte* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

/// Clears the unused bytes of a long double, so that equal results have equal bits.
template <class T>
void store(std::byte* to, T value) {
  std::memcpy(to, &value, significant_bytes<T>);
  if constexpr (significant_bytes<T> < sizeof(T)) {
    std::memset(to + significant_bytes<T>, 0, sizeof(T) - significant_bytes<T>);
  }
}

}  // namespace tutti::datatype
