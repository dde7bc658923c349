#pragma once

#include <bit>
#include <cstring>
#include <type_traits>

#include "abi/constants.hpp"
#include "abi/rows.hpp"
#include "abi/translated_errors.hpp"

// A predefined handle is the address of an object, which the loader may have copied into the
// program, and stands for that object's number in Fortran. Every other handle is a number, as in
// the other ABIs.

namespace tutti::abi {

/// No object lies there, and no number of a predefined handle is as high.
[[gnu::always_inline]] inline bool is_tables_handle(std::uintptr_t bits) {
  return bits >> 28 == HandleTable::lowest_handle >> 28;
}

/// Finds the objects of one type by their addresses. It never follows a handle, as an argument that
/// is not significant may hold anything.
template <class Value>
class Addresses {
  static constexpr auto& objects = Objects<Value>::by_number;

 public:
  /// That no row has.
  static constexpr std::uintptr_t no_number = HandleTable::lowest_handle - 1;

  Addresses() {
    for (std::size_t number = 0; number < objects.size(); ++number) {
      const auto address = reinterpret_cast<std::uintptr_t>(objects[number]);
      if (address != 0) entries_[place_of(address)] = {address, number};
    }
  }

  [[gnu::always_inline]] std::uintptr_t number_at(std::uintptr_t address) const {
    return entries_[place_of(address)].number;
  }

 private:
  struct Entry {
    std::uintptr_t address = 0;
    std::uintptr_t number = no_number;
  };

  // Objects that lie in a row get places in a row.
  [[gnu::always_inline]] std::size_t place_of(std::uintptr_t address) const {
    std::size_t place = address / Objects<Value>::spacing % entries_.size();
    while (entries_[place].address != address && entries_[place].address != 0) [[unlikely]] {
      place = (place + 1) % entries_.size();
    }
    return place;
  }

  std::array<Entry, std::bit_ceil(3 * objects.size())> entries_;
};

template <class Value>
[[gnu::visibility("hidden")]] inline const Addresses<Value> addresses;

template <class Value>
[[gnu::always_inline]] inline std::uintptr_t number_in(Value handle) {
  const auto bits = reinterpret_cast<std::uintptr_t>(handle);
  return is_tables_handle(bits) ? bits : addresses<Value>.number_at(bits);
}

template <class Value>
int to_integer(Value handle) {
  return static_cast<int>(number_in(handle));
}

template <class Value>
[[gnu::always_inline]] inline Value from_integer(int integer) {
  const auto number = static_cast<unsigned>(integer);
  if (number < Objects<Value>::by_number.size()) {
    return reinterpret_cast<Value>(const_cast<int*>(Objects<Value>::by_number[number]));
  }
  // NOLINTNEXTLINE(performance-no-int-to-ptr): a handle is a number in a pointer's clothes.
  return is_tables_handle(number) ? reinterpret_cast<Value>(std::uintptr_t{number}) : nullptr;
}

/// Open MPI's ABI, as the traits of front::Entry.
struct Openmpi : Constants, TranslatedErrors {
  static constexpr const char* name = "ABI of Open MPI";
  static constexpr std::pair abi_version{-1, -1};

  template <class T, class Value>
  [[gnu::always_inline]] static runtime::Token decode(Value handle) {
    std::uintptr_t number = 0;
    if constexpr (std::is_pointer_v<Value>) {
      number = number_in(handle);
    } else {
      number = static_cast<unsigned>(handle);
    }
    return {number, Rows<T>::row_of(number)};
  }

  template <class T>
  [[gnu::always_inline]] static auto encode(Handle row_or_handle) {
    using Value = typename Rows<T>::Value;
    if constexpr (!std::is_pointer_v<Value>) {
      return static_cast<int>(number_of<T>(row_or_handle));
    } else if (row_or_handle < runtime::Registry<T>::rows) {
      return from_integer<Value>(static_cast<int>(Rows<T>::values[row_or_handle]));
    } else {
      // NOLINTNEXTLINE(performance-no-int-to-ptr): as above.
      return reinterpret_cast<Value>(std::uintptr_t{row_or_handle});
    }
  }

  /// The ABI's own functions for copying attributes are real ones, and are called like any.
  static bool is_dup_function(comm::UserFunction /*function*/) { return false; }

  // The private part of a status: whether it was cancelled, and then the size in two words

  static Count bytes(const Status& status) {
    Count size = 0;
    std::memcpy(&size, &status.MPI_internal[1], sizeof size);
    return size;
  }
  static void set_bytes(Status& status, Count size) {
    std::memcpy(&status.MPI_internal[1], &size, sizeof size);
  }
  static bool cancelled(const Status& status) { return status.MPI_internal[0] != 0; }
  static void set_cancelled(Status& status, bool value) { status.MPI_internal[0] = value ? 1 : 0; }
};

}  // namespace tutti::abi
