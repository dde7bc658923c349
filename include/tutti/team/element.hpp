// The types that travel as their bytes, and their MPI datatypes.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstring>
#include <initializer_list>
#include <new>
#include <ranges>
#include <tuple>
#include <tutti/team/call.hpp>
#include <type_traits>
#include <utility>

namespace tutti::detail {

/// Whether a type is known to hold an address, which would mean nothing at another place.
template <class T>
inline constexpr bool refers = std::is_pointer_v<T> || std::is_reference_v<T> ||
                               std::ranges::view<T> || std::ranges::enable_borrowed_range<T>;
template <class T>
inline constexpr bool refers<std::initializer_list<T>> = true;
template <class T, std::size_t length>
inline constexpr bool refers<std::array<T, length>> = refers<T>;
template <class First, class Second>
inline constexpr bool refers<std::pair<First, Second>> = refers<First> || refers<Second>;
template <class... Members>
inline constexpr bool refers<std::tuple<Members...>> = (refers<Members> || ...);

/// Not quite "trivially copyable", which std::pair and std::tuple are not.
template <class T>
concept Plain = std::is_trivially_copy_constructible_v<T> && std::is_trivially_destructible_v<T> &&
                !std::is_array_v<T> && !refers<std::remove_cv_t<T>>;

template <class Range>
using ItemOf = std::ranges::range_value_t<Range>;

/// Plain elements, side by side in memory.
template <class Range>
concept Flat =
    std::ranges::contiguous_range<Range> && std::ranges::sized_range<Range> && Plain<ItemOf<Range>>;

/// MPI has arithmetic for these. Extended types such as __int128 go as bytes.
template <class T>
concept Number = (std::is_integral_v<T> && sizeof(T) <= 8) || std::is_same_v<T, float> ||
                 std::is_same_v<T, double> || std::is_same_v<T, long double>;

template <Plain T>
Element element_of() {
  constexpr Count size = sizeof(T);
  constexpr int width = std::countr_zero(sizeof(T));
  if constexpr (!Number<T>) {
    static const MPI_Datatype type = make_datatype(size);
    return {type, size, Family::other};
  } else if constexpr (std::is_same_v<T, bool>) {
    return {MPI_CXX_BOOL, size, Family::boolean};
  } else if constexpr (std::is_floating_point_v<T>) {
    return {size == 4   ? MPI_FLOAT
            : size == 8 ? MPI_DOUBLE
                        : MPI_LONG_DOUBLE,
            size, Family::floating};
  } else if constexpr (std::is_signed_v<T>) {
    const std::array types{MPI_INT8_T, MPI_INT16_T, MPI_INT32_T, MPI_INT64_T};
    return {types[width], size, Family::signed_integer};
  } else {
    const std::array types{MPI_UINT8_T, MPI_UINT16_T, MPI_UINT32_T, MPI_UINT64_T};
    return {types[width], size, Family::unsigned_integer};
  }
}

/// Room for a value that need not have a default constructor.
template <class T>
struct Storage {
  T& value() { return *std::launder(reinterpret_cast<T*>(bytes)); }

  alignas(T) std::byte bytes[sizeof(T)];
};

/// Reads a value from an address that need not be aligned for it.
template <Plain T>
T load(const void* address) {
  Storage<T> storage;
  std::memcpy(storage.bytes, address, sizeof(T));
  return storage.value();
}

}  // namespace tutti::detail
