#pragma once

#include <optional>

#include "datatype/signature.hpp"
#include "front/entry.hpp"

// Reading and writing the fields of a status. The public ones hold the ABI's own values.

namespace tutti::front {

template <class Abi>
std::optional<Count> get_count(Entry<Abi>& /*call*/, const typename Abi::Status& status,
                               const Datatype& type) {
  const Count bytes = Abi::bytes(status);
  if (bytes == 0) return 0;
  if (type.size() == 0 || bytes % type.size() != 0) return std::nullopt;
  return bytes / type.size();
}

template <class Abi>
std::optional<Count> get_elements(Entry<Abi>& /*call*/, const typename Abi::Status& status,
                                  const Datatype& type) {
  return datatype::elements_in(type, Abi::bytes(status));
}

template <class Abi>
void status_set_elements(Entry<Abi>& /*call*/, typename Abi::Status& status, const Datatype& type,
                         Count count) {
  Abi::set_bytes(status, datatype::bytes_of_elements(type, count));
}

template <class Abi>
bool test_cancelled(Entry<Abi>& /*call*/, const typename Abi::Status& status) {
  return Abi::cancelled(status);
}

template <class Abi>
void status_set_cancelled(Entry<Abi>& /*call*/, typename Abi::Status& status, bool cancelled) {
  Abi::set_cancelled(status, cancelled);
}

int status_get_source(Call& /*call*/, const auto& status) { return status.MPI_SOURCE; }
int status_get_tag(Call& /*call*/, const auto& status) { return status.MPI_TAG; }
int status_get_error(Call& /*call*/, const auto& status) { return status.MPI_ERROR; }
void status_set_source(Call& /*call*/, auto& status, int source) { status.MPI_SOURCE = source; }
void status_set_tag(Call& /*call*/, auto& status, int tag) { status.MPI_TAG = tag; }
void status_set_error(Call& /*call*/, auto& status, int error) { status.MPI_ERROR = error; }

}  // namespace tutti::front
