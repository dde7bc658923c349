#pragma once

#include <cstdint>

#include "base/handle_table.hpp"
#include "comm/communicator.hpp"

// The collective calls that make communicators; those with a topology are in cartesian.hpp,
// graph.hpp and distributed_graph.hpp. A null result is MPI_COMM_NULL, and a null `info` is
// MPI_INFO_NULL. A new communicator inherits its parent's error handler. The parent may be an
// intercommunicator unless it is said otherwise.

namespace tutti::comm {

/// What the attribute callbacks of a duplication need.
struct DupHandles {
  HandleValue parent;
  /// Gives the duplicate the handle that the delete callbacks see if a copy callback fails. The
  /// caller still publishes the result.
  HandleTable& table;
};

/// Also MPI_Comm_dup_with_info. Throws CallbackError if a copy callback fails.
Ref<Communicator> dup(Communicator& parent, DupHandles handles, const Info* info = nullptr);

struct StartedDup {
  Ref<Communicator> communicator;  ///< Pending until the request completes.
  Ref<message::Request> request;   ///< Its owner is the parent. It keeps both alive.
};
/// MPI_Comm_idup and MPI_Comm_idup_with_info. Copies the attributes at once.
StartedDup start_dup(Communicator& parent, DupHandles handles, const Info* info = nullptr);

/// `colour` is `undefined` or at least zero.
Ref<Communicator> split(Communicator& parent, int colour, int key);

enum class SplitType : std::uint8_t {
  none,  ///< MPI_UNDEFINED
  shared,
  hardware_guided,
  hardware_unguided,
  resource_guided,
};
/// It knows hosts, processor packages and process sets; for any other resource the result is null.
/// An unguided split names the resource that it chose in `info`.
Ref<Communicator> split_by_type(Communicator& parent, SplitType type, int key, Info* info);

/// The ranks of an intracommunicator may pass different groups, if those are disjoint.
Ref<Communicator> create(Communicator& parent, const group::Group& group);
/// Collective over `group` alone. `parent` is an intracommunicator.
Ref<Communicator> create_group(Communicator& parent, const group::Group& group, int tag);

/// How the leader of MPI_Intercomm_create reaches the other leader. Other ranks' is not read.
struct Bridge {
  Ref<const Communicator> peer;  ///< Null for a handle that is not valid.
  int remote_leader = 0;
  int tag = 0;
};
/// `local` is an intracommunicator. If the leader's bridge is wrong, its whole group fails.
Ref<Communicator> create_intercommunicator(Communicator& local, int local_leader,
                                           const Bridge& bridge);
/// `parent` is an intercommunicator.
Ref<Communicator> merge(Communicator& parent, bool high);

/// What a communicator that has no parent gets in place of an inheritance.
struct Founding {
  Factory& factory;
  Lineage* lineage;      ///< Null in the world model.
  std::string_view tag;  ///< Tells apart the calls that may run at the same time.
  Ref<const ErrorHandler> error_handler;
  Hints hints{};
};
/// Collective over `group`.
Ref<Communicator> create_from_group(const Founding& founding, const group::Group& group);
/// Collective over both groups. `remote` is null for a handle that is not valid; if the leader's
/// is, or its `remote_leader` is wrong, its whole group fails.
Ref<Communicator> create_from_groups(const Founding& founding, const group::Group& local,
                                     int local_leader, const group::Group* remote,
                                     int remote_leader);

}  // namespace tutti::comm
