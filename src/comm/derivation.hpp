#pragma once

#include <functional>

#include "collective/call.hpp"
#include "comm/constructors.hpp"

// The steps that the constructors share.

namespace tutti::comm {

template <class T>
collective::ReceiveBuffer bytes_of(T& value) {
  return collective::ReceiveBuffer::of(std::span(&value, 1));
}

/// Each rank brings an id that it has minted, and all leave with the same one of those.
collective::Task choose_context(collective::Peers peers, ContextId* context);

/// What the ranks of a parent have agreed on for the communicators that they are making.
struct Agreement {
  /// What each rank tells the others, if the parent has a board.
  struct Offer {
    ContextId context;
    collective::BoardOffer board;
  };

  ContextId context = 0;
  collective::BoardClaim claim{};
  Scratch offers{};  ///< By rank in the parent. Empty if that has no board.
};

/// The blocking form, over all of `parent`. Communicators that have no member in common may share
/// the id, as no message of one can reach a member of the other.
Agreement agree_on_context(Communicator& parent, collective::Kind kind);

/// A communicator that inherits from `parent` what all new ones do.
Ref<Communicator> derive(const Communicator& parent, ContextId context, Membership membership);

/// The same for some of the parent's ranks, with a board if each of them has offered one.
Ref<Communicator> derive(const Communicator& parent, Agreement agreement, Membership membership);
/// Gives that board to an open communicator.
void adopt_board(Communicator& child, const Communicator& parent, Agreement agreement);

/// Collective over an intracommunicator. Null on the ranks that are not in `members`.
Ref<Communicator> derive_subset(Communicator& parent, collective::Kind kind,
                                const group::Group& members);

/// A communicator on which the members can agree on a real one, and which that inherits from. It
/// takes no communication. Fails unless this process is a member; `name` is the argument's.
Ref<Communicator> meet(const Founding& founding, const group::Group& members, const char* name);

/// Makes an intercommunicator, for the call `kind`. The leader calls `find_bridge`; if that fails,
/// its whole group does.
Ref<Communicator> join_groups(Communicator& local, int leader, collective::Kind kind,
                              const std::function<Bridge()>& find_bridge);

/// MPI_Comm_split on behalf of the call `kind`.
Ref<Communicator> split_for(collective::Kind kind, Communicator& parent, int colour, int key);

}  // namespace tutti::comm
