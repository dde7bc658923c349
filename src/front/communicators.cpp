#include "front/communicators.hpp"

#include "comm/lineage.hpp"
#include "runtime/tools.hpp"

namespace tutti::front {
namespace {

Ref<const Group> in_session_of(const Communicator& comm, const Group& group) {
  if (comm.lineage() != nullptr) group.set_session(comm.lineage()->handle());
  return &group;
}

}  // namespace

int comm_remote_size(Call& call, const Communicator& comm) {
  if (comm.is_inter()) return comm.peer_count();
  call.leniency().tolerate(Habit::remote_size_of_intracommunicator, ErrorClass::comm,
                           "comm is an intracommunicator, but must be an intercommunicator");
  return call.leniency().abi() == AbiFamily::openmpi ? 0 : comm.size();
}

group::Comparison comm_compare(Call& call, const Communicator& first, const Communicator& second) {
  call.check_early_query(first, "comm1");
  call.check_early_query(second, "comm2");
  return comm::compare(first, second);
}

int comm_get_name(Call& call, const Communicator* comm, std::span<char> name) {
  if (comm == nullptr) return copy_text(runtime::kind_of<Communicator>.null_name, name);
  call.check_early_query(*comm, "comm");
  return copy_text(comm->name(), name);
}

Ref<const Group> comm_group(Call& call, const Communicator& comm) {
  call.check_early_query(comm, "comm");
  return in_session_of(comm, comm.group());
}

Ref<const Group> comm_remote_group(Call& /*call*/, const Communicator& comm) {
  return in_session_of(comm, comm.peer_group());
}

void comm_set_info(Call& call, Communicator& comm, const comm::Info* info) {
  comm.hints().update(info);
  const bool is_world = &comm == call.rank().predefined<Communicator>(runtime::world_row);
  if (is_world && info != nullptr && info->find("tutti_final_barrier") == "false") {
    call.rank().skip_final_barrier();
  }
}

Ref<comm::Info> comm_get_info(Call& /*call*/, const Communicator& comm) {
  Ref<comm::Info> info = comm.hints().to_info();
  info->set(comm::memory_kinds_key, comm::memory_kinds_of(comm));
  return info;
}

void comm_free(Call& call, Communicator& comm) {
  call.check_freeable(comm, "comm");
  // The user may reuse the memory as soon as the call returns.
  if (comm.has_send_buffer() && !comm.send_buffer().is_automatic()) comm.send_buffer().detach();
  if (!comm.attributes().empty()) {
    // A callback may free the communicator too.
    call.keep_and_report_to(&comm);
    comm.attributes().clear(comm.handle());
  }
  if (runtime::Tools* tools = call.rank().tools()) {
    tools->events().on_communicator(runtime::EventType::communicator_freed, comm);
  }
  if (&comm == call.rank().parent().get()) {
    // However often it was asked for, there is one to free.
    const Ref<Communicator> parent = std::exchange(call.rank().parent(), nullptr);
    while (runtime::Registry<Communicator>::is_held(comm)) call.free(comm, "comm");
    return;
  }
  call.free(comm, "comm");
}

}  // namespace tutti::front
