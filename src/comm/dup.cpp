#include "comm/constructors.hpp"
#include "comm/derivation.hpp"

namespace tutti::comm {
namespace {

using collective::Kind;
using collective::Peers;
using collective::Task;

Ref<Communicator> pending_copy(const Communicator& parent, const Info* info) {
  auto copy =
      make_ref<Communicator>(parent.factory(), parent.membership(), &parent.error_handler());
  copy->set_lineage(parent.lineage());
  copy->set_topology(parent.topology());
  copy->set_kept_topology(parent.kept_topology());
  copy->hints().update(info);
  return copy;
}

/// Runs after the collective has begun, so that a callback that fails on one rank leaves no other
/// waiting, and one that calls a collective on the parent does so in the same order everywhere.
void copy_attributes(const Communicator& parent, Communicator& copy, DupHandles handles) {
  if (parent.attributes().empty()) return;
  const Handle handle = handles.table.publish(copy);
  try {
    copy.attributes().copy_from(parent.attributes(), handles.parent, handle);
  } catch (...) {
    HandleTable::withdraw(copy);
    throw;
  }
  HandleTable::withdraw(copy);
}

Task open_when_agreed(Peers peers, Communicator* copy) {
  ContextId context = copy->factory().mint_user_context();
  Task agreement = choose_context(peers, &context);
  co_await agreement;
  copy->open(context);
}

}  // namespace

Ref<Communicator> dup(Communicator& parent, DupHandles handles, const Info* info) {
  Ref<Communicator> copy = pending_copy(parent, info);
  Agreement agreement = agree_on_context(parent, Kind::comm_dup);
  copy->open(agreement.context);
  adopt_board(*copy, parent, std::move(agreement));
  copy_attributes(parent, *copy, handles);
  return copy;
}

StartedDup start_dup(Communicator& parent, DupHandles handles, const Info* info) {
  const Ref<Communicator> copy = pending_copy(parent, info);
  // Any poll may open the copy.
  const Ref<message::Request> request =
      start(parent.channel(), Kind::comm_dup,
            [copy, pin = message::EndpointLock::Pin(parent.endpoint().lock())](Peers peers) {
              return open_when_agreed(peers, copy.get());
            });
  request->set_owner(parent);
  copy_attributes(parent, *copy, handles);
  return {copy, request};
}

}  // namespace tutti::comm
