#pragma once

#include <cstring>

#include "front/datatypes.hpp"
#include "front/errors.hpp"

// What Fortran and older programs need.

namespace tutti::front {

// A status has the same layout in both languages.

template <class Abi>
void status_c2f(Entry<Abi>& /*call*/, const typename Abi::Status& status, int* fields) {
  std::memcpy(fields, &status, sizeof status);
}
template <class Abi>
void status_f2c(Entry<Abi>& /*call*/, const int* fields, typename Abi::Status& status) {
  std::memcpy(&status, fields, sizeof status);
}
template <class Abi>
void status_copy(Entry<Abi>& /*call*/, const typename Abi::Status& from, typename Abi::Status& to) {
  to = from;
}

// The Fortran types have fixed sizes, and .TRUE. is 1. So a program can state these facts, once,
// but not change them.

Ref<comm::Info> abi_get_fortran_info(Call& call);
void abi_set_fortran_info(Call& call, const comm::Info& info);
bool abi_get_fortran_booleans(Call& call, int size, void* true_value, void* false_value);
void abi_set_fortran_booleans(Call& call, int size, const void* true_value,
                              const void* false_value);

inline Offset type_extent(Call& /*call*/, const Datatype& type) { return type.extent(); }
inline Offset type_lb(Call& /*call*/, const Datatype& type) { return type.lower_bound(); }
inline Offset type_ub(Call& /*call*/, const Datatype& type) {
  return datatype::checked_sum(type.lower_bound(), type.extent());
}

}  // namespace tutti::front
