#pragma once

#include <span>
#include <string_view>

#include "comm/constructors.hpp"
#include "front/actions.hpp"

// Queries and constructors of communicators. A null `info` is MPI_INFO_NULL.

namespace tutti::front {

inline int comm_size(Call& /*call*/, const Communicator& comm) { return comm.size(); }
inline int comm_rank(Call& /*call*/, const Communicator& comm) { return comm.rank(); }
inline bool comm_test_inter(Call& /*call*/, const Communicator& comm) { return comm.is_inter(); }
int comm_remote_size(Call& call, const Communicator& comm);

Ref<const Group> comm_group(Call& call, const Communicator& comm);
Ref<const Group> comm_remote_group(Call& call, const Communicator& comm);

group::Comparison comm_compare(Call& call, const Communicator& first, const Communicator& second);

inline void comm_set_name(Call& /*call*/, Communicator& comm, std::string_view name) {
  comm.set_name(object_name(name));
}

int comm_get_name(Call& call, const Communicator* comm, std::span<char> name);

void comm_set_info(Call& call, Communicator& comm, const comm::Info* info);

Ref<comm::Info> comm_get_info(Call& call, const Communicator& comm);

inline comm::DupHandles dup_handles(Call& call, const Communicator& parent) {
  runtime::Registry<Communicator>& registry = call.rank().registry<Communicator>();
  return {registry.name_of(parent), registry.table()};
}

inline Ref<Communicator> comm_dup(Call& call, Communicator& comm,
                                  const comm::Info* info = nullptr) {
  call.begin_collective(collective::Kind::comm_dup, comm);
  return constructed(call, comm, {Verb::comm_dup}, comm::dup(comm, dup_handles(call, comm), info));
}

inline comm::StartedDup comm_idup(Call& call, Communicator& comm,
                                  const comm::Info* info = nullptr) {
  call.begin_collective(collective::Kind::comm_dup, comm, Form::nonblocking);
  comm::StartedDup started = comm::start_dup(comm, dup_handles(call, comm), info);
  const auto& [made, request] = started;
  constructed(call, comm, {Verb::comm_dup, Form::nonblocking}, made);
  return started;
}

inline Ref<Communicator> comm_create(Call& call, Communicator& comm, const Group& group) {
  call.begin_collective(collective::Kind::comm_create, comm);
  return constructed(call, comm, {.verb = Verb::comm_create, .group = &group},
                     comm::create(comm, group));
}

inline Ref<Communicator> comm_create_group(Call& call, Communicator& comm, const Group& group,
                                           int tag) {
  return constructed(call, comm, {.verb = Verb::comm_create_group, .tag = tag, .group = &group},
                     comm::create_group(comm, group, tag));
}

inline Ref<Communicator> comm_split(Call& call, Communicator& comm, int colour, int key) {
  if (colour < 0 && colour != undefined) {
    call.leniency().tolerate(Habit::negative_colour, ErrorClass::arg,
                             "color is {}, but must be MPI_UNDEFINED or not negative", colour);
  }
  call.begin_collective(collective::Kind::comm_split, comm);
  return constructed(call, comm, {.verb = Verb::comm_split, .number = colour, .tag = key},
                     comm::split(comm, colour, key));
}

inline Ref<Communicator> comm_split_type(Call& call, Communicator& comm, comm::SplitType type,
                                         int key, comm::Info* info) {
  call.begin_collective(collective::Kind::comm_split, comm);
  return constructed(call, comm, {.verb = Verb::comm_split, .is_stand_in = true},
                     comm::split_by_type(comm, type, key, info));
}

/// Only the leader's last three arguments are significant. The core checks them, so that the rest
/// of its group fails with it.
inline Ref<Communicator> intercomm_create(Call& call, Communicator& local, int local_leader,
                                          Named<Token> peer, int remote_leader, int tag) {
  call.begin_collective(collective::Kind::intercomm_create, local);
  const Ref<const Communicator> bridge =
      local.rank() == local_leader ? call.find<Communicator>(peer.value) : nullptr;
  return constructed(
      call, local,
      {.verb = Verb::intercomm_create,
       .number = local_leader,
       .tag = tag,
       .bridge = bridge.get(),
       .remote_leader = remote_leader},
      comm::create_intercommunicator(local, local_leader, {bridge, remote_leader, tag}));
}

inline Ref<Communicator> intercomm_merge(Call& call, Communicator& comm, bool high) {
  call.begin_collective(collective::Kind::intercomm_merge, comm);
  return constructed(call, comm, {.verb = Verb::intercomm_merge, .number = high ? 1 : 0},
                     comm::merge(comm, high));
}

void comm_free(Call& call, Communicator& comm);

}  // namespace tutti::front
