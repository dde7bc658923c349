#pragma once

#include <algorithm>
#include <span>
#include <string_view>

#include "base/error.hpp"
#include "base/types.hpp"

// Arguments with their names, and the checks that need nothing else.

namespace tutti::front {

/// An argument that is yet to be checked, with the name that a message about it uses.
template <class T>
struct Named {
  T value;
  const char* name;
};
template <class T>
Named(T, const char*) -> Named<T>;

/// As in "count is -1, but must not be negative".
[[noreturn, gnu::cold]] void refuse_number(ErrorClass error_class, const char* name, Count value,
                                           const char* requirement);
[[noreturn, gnu::cold]] void refuse_null(const char* name);

template <class T>
void require_address(Named<T*> argument) {
  if (argument.value == nullptr) refuse_null(argument.name);
}

template <class T>
Named<T> pointee(Named<T*> argument) {
  require_address(argument);
  return {*argument.value, argument.name};
}

template <class T>
T not_negative(Named<T> number, ErrorClass error_class) {
  if (number.value < 0) refuse_number(error_class, number.name, number.value, "not be negative");
  return number.value;
}

/// An array of no elements may be null.
template <class T>
std::span<T> array_of(Named<T*> array, Count length) {
  if (length > 0) require_address(array);
  return {array.value, static_cast<std::size_t>(length)};
}

std::string_view checked_text(Named<const char*> text, ErrorClass error_class, std::size_t shortest,
                              std::size_t longest);

/// Copies as much as fits before a terminating zero, and returns that length.
inline int copy_text(std::string_view text, std::span<char> to) {
  if (to.empty()) return 0;
  const std::size_t length = text.copy(to.data(), to.size() - 1);
  to[length] = '\0';
  return static_cast<int>(length);
}

/// The name of a communicator or datatype: trailing spaces do not count.
inline std::string_view object_name(std::string_view given) {
  return given.substr(0, given.find_last_not_of(' ') + 1);
}

}  // namespace tutti::front
