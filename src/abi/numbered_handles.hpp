#pragma once

#include <type_traits>

#include "abi/constants.hpp"
#include "abi/rows.hpp"

// For the ABIs whose handles are numbers that fit an `int`, even if their type is a pointer.

namespace tutti::abi {

template <class Value>
[[gnu::always_inline]] inline std::uintptr_t bits_of(Value handle) {
  if constexpr (std::is_pointer_v<Value>) {
    return reinterpret_cast<std::uintptr_t>(handle);
  } else {
    return static_cast<unsigned>(handle);
  }
}

template <class Value>
int to_integer(Value handle) {
  return static_cast<int>(bits_of(handle));
}

template <class Value>
[[gnu::always_inline]] inline Value from_integer(int integer) {
  if constexpr (std::is_pointer_v<Value>) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): a handle is a number in a pointer's clothes.
    return reinterpret_cast<Value>(std::intptr_t{integer});
  } else {
    return integer;
  }
}

/// `T` is the core's type of the object.
struct NumberedHandles {
  template <class T, class Value>
  [[gnu::always_inline]] static runtime::Token decode(Value handle) {
    return {bits_of(handle), Rows<T>::row_of(bits_of(handle))};
  }

  /// The opposite, from the runtime's name for an object.
  template <class T>
  [[gnu::always_inline]] static auto encode(Handle row_or_handle) {
    return from_integer<typename Rows<T>::Value>(static_cast<int>(number_of<T>(row_or_handle)));
  }
};

}  // namespace tutti::abi
