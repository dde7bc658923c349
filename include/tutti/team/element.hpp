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

template <class T>
inline constexpr bool is_std_array = false;
template <class T, std::size_t length>
inline constexpr bool is_std_array<std::array<T, length>> = true;

/// Never taken as a range. A struct with `begin` and `end` may have members that they leave out.
template <class T>
concept Single = Plain<std::remove_cvref_t<T>> && !is_std_array<std::remove_cvref_t<T>>;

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

template <class T>
inline constexpr Family family_of = !Number<T>                    ? Family::other
                                    : std::is_same_v<T, bool>     ? Family::boolean
                                    : std::is_floating_point_v<T> ? Family::floating
                                    : std::is_signed_v<T>         ? Family::signed_integer
                                                                  : Family::unsigned_integer;
template <class T, std::size_t length>
inline constexpr Family family_of<std::array<T, length>> = family_of<T>;

template <Plain T>
MPI_Datatype datatype_of() {
  constexpr int width = std::countr_zero(sizeof(T));
  if constexpr (!Number<T>) {
    static const MPI_Datatype type = make_datatype(sizeof(T));
    return type;
  } else if constexpr (std::is_same_v<T, bool>) {
    return MPI_CXX_BOOL;
  } else if constexpr (std::is_floating_point_v<T>) {
    return sizeof(T) == 4 ? MPI_FLOAT : sizeof(T) == 8 ? MPI_DOUBLE : MPI_LONG_DOUBLE;
  } else if constexpr (std::is_signed_v<T>) {
    return std::array{MPI_INT8_T, MPI_INT16_T, MPI_INT32_T, MPI_INT64_T}[width];
  } else {
    return std::array{MPI_UINT8_T, MPI_UINT16_T, MPI_UINT32_T, MPI_UINT64_T}[width];
  }
}

template <Plain T>
constexpr const std::type_info* structure_of() {
  if constexpr (Number<std::remove_cv_t<T>>) {
    return nullptr;
  } else {
    return identity_of<T>();
  }
}

template <Plain T>
Element element_of() {
  return {.type = datatype_of<T>(),
          .size = sizeof(T),
          .family = family_of<T>,
          .structure = structure_of<T>()};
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
