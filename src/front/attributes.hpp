#pragma once

#include <optional>
#include <utility>

#include "front/entry.hpp"
#include "runtime/environment.hpp"

// Attributes of communicators and datatypes. A callback may free the owner or the key, so each
// function that runs one holds both.

namespace tutti::front {

using comm::Keyval;

/// The value if there is one, and whether there is.
using FoundAttribute = std::pair<std::optional<void*>, bool>;

Ref<Keyval> comm_create_keyval(Call& call, CopyFunction copy, DeleteFunction erase,
                               void* extra_state);
void comm_free_keyval(Call& call, const Keyval& keyval);
void comm_set_attr(Call& call, Communicator& comm, const Keyval& keyval, void* value);
void comm_delete_attr(Call& call, Communicator& comm, const Keyval& keyval);

/// Every communicator has the predefined attributes.
template <class Abi>
FoundAttribute comm_get_attr(Entry<Abi>& call, const Communicator& comm, AnyKeyval keyval) {
  call.check_early_query(comm, "comm");
  if (keyval.own != nullptr) {
    const std::optional<void*> value = comm.attributes().find(*keyval.own);
    return {value, value.has_value()};
  }
  const runtime::Key key = keyval.predefined;
  int value = runtime::predefined_attribute(call.rank(), key);
  if (key == runtime::Key::io || key == runtime::Key::host) value = Abi::to_rank(value);
  if (key == runtime::Key::last_code) value = Abi::to_error(value);
  // Another thread may be reading the cell, with no lock.
  int& cell = call.rank().attribute_cell(key);
  if (cell != value) cell = value;
  return {&cell, true};
}

Ref<Keyval> type_create_keyval(Call& call, CopyFunction copy, DeleteFunction erase,
                               void* extra_state);
void type_free_keyval(Call& call, const Keyval& keyval);
void type_set_attr(Call& call, const Datatype& type, const Keyval& keyval, void* value);
FoundAttribute type_get_attr(Call& call, const Datatype& type, const Keyval& keyval);
void type_delete_attr(Call& call, const Datatype& type, const Keyval& keyval);

}  // namespace tutti::front
