#include "front/attributes.hpp"

namespace tutti::front {
namespace {

using comm::OwnerKind;

Ref<Keyval> create_keyval(OwnerKind owner_kind, CopyFunction copy, DeleteFunction erase,
                          void* extra_state) {
  return make_ref<Keyval>(
      owner_kind, Keyval::Callbacks{copy.copying, copy.function, copy.trampoline, erase.function,
                                    erase.trampoline, extra_state});
}

/// Keeps the communicator to the end of the call, and returns the name that callbacks are given.
Handle hold(Call& call, const Communicator& comm) {
  call.keep_and_report_to(&comm);
  return call.rank().registry<Communicator>().name_of(comm);
}

}  // namespace

Ref<Keyval> comm_create_keyval(Call& /*call*/, CopyFunction copy, DeleteFunction erase,
                               void* extra_state) {
  return create_keyval(OwnerKind::communicator, copy, erase, extra_state);
}

void comm_free_keyval(Call& call, const Keyval& keyval) {
  keyval.check_suits(OwnerKind::communicator);
  call.free(keyval, "comm_keyval");
}

void comm_set_attr(Call& call, Communicator& comm, const Keyval& keyval, void* value) {
  comm.attributes().set(hold(call, comm), *Ref(&keyval), value);
}

void comm_delete_attr(Call& call, Communicator& comm, const Keyval& keyval) {
  comm.attributes().erase(hold(call, comm), *Ref(&keyval));
}

Ref<Keyval> type_create_keyval(Call& /*call*/, CopyFunction copy, DeleteFunction erase,
                               void* extra_state) {
  return create_keyval(OwnerKind::datatype, copy, erase, extra_state);
}

void type_free_keyval(Call& call, const Keyval& keyval) {
  keyval.check_suits(OwnerKind::datatype);
  call.free(keyval, "type_keyval");
}

void type_set_attr(Call& call, const Datatype& type, const Keyval& keyval, void* value) {
  const auto entry = call.rank().type_attributes().find_or_add(type);
  entry->attributes.set(runtime::name_of(type), *Ref(&keyval), value);
}

FoundAttribute type_get_attr(Call& call, const Datatype& type, const Keyval& keyval) {
  keyval.check_suits(OwnerKind::datatype);
  const auto entry = call.rank().type_attributes().find(type);
  const std::optional<void*> value = entry ? entry->attributes.find(keyval) : std::nullopt;
  return {value, value.has_value()};
}

void type_delete_attr(Call& call, const Datatype& type, const Keyval& keyval) {
  keyval.check_suits(OwnerKind::datatype);
  if (const auto entry = call.rank().type_attributes().find(type)) {
    entry->attributes.erase(runtime::name_of(type), *Ref(&keyval));
  }
}

}  // namespace tutti::front
