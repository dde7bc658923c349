#include <algorithm>
#include <array>
#include <exception>
#include <vector>

#include "collective/operations.hpp"
#include "comm/constructors.hpp"
#include "comm/derivation.hpp"
#include "comm/lineage.hpp"

namespace tutti::comm {
namespace {

using collective::Kind;
using collective::Peers;
using collective::ReceiveBuffer;
using collective::Task;

/// What a leader learns from the other, and passes on to its group.
struct Introduction {
  struct Header {
    ContextId context = 0;
    int run_count = 0;
    int error = 0;  ///< The ErrorClass with which the leader failed, if it did.
  };

  ReceiveBuffer run_bytes() { return ReceiveBuffer::of(std::span(runs)); }

  Header header;
  std::vector<group::Run> runs;
};

void check_bridge(const Bridge& bridge) {
  if (bridge.peer == nullptr || bridge.peer->is_pending()) {
    fail(ErrorClass::comm, "peer_comm is not a communicator that can be used");
  }
  if (bridge.remote_leader < 0 || bridge.remote_leader >= bridge.peer->peer_count()) {
    fail(ErrorClass::rank, "remote_leader is {}, but peer_comm has {} ranks", bridge.remote_leader,
         bridge.peer->peer_count());
  }
  if (bridge.tag < 0) fail(ErrorClass::tag, "tag is {}, but must be at least 0", bridge.tag);
}

void swap_with_leader(const Bridge& bridge, const ReceiveBuffer& ours,
                      const ReceiveBuffer& theirs) {
  const Communicator& peer = *bridge.peer;
  const message::Status status = peer.factory().services().endpoint.exchange(
      peer.route_to(bridge.remote_leader, bridge.tag), ours,
      peer.route_from(bridge.remote_leader, bridge.tag), theirs);
  if (status.error != ErrorClass::success || status.bytes != theirs.bytes) {
    fail(ErrorClass::tag,
         "tag is {}, which another message from remote_leader on peer_comm has too", bridge.tag);
  }
}

Introduction meet_other_leader(const Communicator& local, const Bridge& bridge) {
  check_bridge(bridge);
  Introduction ours{.header = {local.factory().mint_context()}, .runs = local.group().runs()};
  ours.header.run_count = static_cast<int>(ours.runs.size());

  Introduction theirs;
  swap_with_leader(bridge, bytes_of(ours.header), bytes_of(theirs.header));
  theirs.runs.resize(static_cast<std::size_t>(theirs.header.run_count));
  swap_with_leader(bridge, ours.run_bytes(), theirs.run_bytes());
  theirs.header.context = std::min(theirs.header.context, ours.header.context);
  return theirs;
}

Task pass_on(Peers peers, Introduction* introduction, int leader) {
  Task header = bcast(peers, bytes_of(introduction->header), leader);
  co_await header;
  introduction->runs.resize(static_cast<std::size_t>(introduction->header.run_count));
  Task runs = bcast(peers, introduction->run_bytes(), leader);
  co_await runs;
}

/// What a group's leader brings to a merge, and then what the two leaders have decided.
struct MergeTerms {
  ContextId context;
  std::int64_t high;  ///< As wide as the id, so that no padding is sent.
};

Task settle_merge(Peers peers, MergeTerms* terms, bool high_if_equal) {
  if (peers.rank() == 0) {
    MergeTerms theirs{};
    collective::Batch batch(peers.remote());
    batch.exchange(0, bytes_of(*terms), 0, bytes_of(theirs));
    co_await batch;
    terms->context = std::min(terms->context, theirs.context);
    if (terms->high == theirs.high) terms->high = high_if_equal ? 1 : 0;
  }
  Task spread = bcast(peers.local(), bytes_of(*terms), 0);
  co_await spread;
}

/// The leader calls `introduce`, which meets the other leader.
template <class Introduce>
Ref<Communicator> join_groups(Communicator& local, int local_leader, Introduce introduce) {
  TUTTI_ASSERT(!local.is_inter());
  if (local_leader < 0 || local_leader >= local.size()) {
    fail(ErrorClass::rank, "local_leader is {}, but the local group has {} ranks", local_leader,
         local.size());
  }
  Introduction introduction;
  std::exception_ptr failure;
  try {
    if (local.rank() == local_leader) introduction = introduce();
  } catch (const Error& error) {
    introduction.header.error = static_cast<int>(error.error_class());
    failure = std::current_exception();
  }
  run(local.channel(), Kind::intercomm_create,
      [&](Peers peers) { return pass_on(peers, &introduction, local_leader); });
  if (failure) std::rethrow_exception(failure);
  if (introduction.header.error != 0) {
    fail(static_cast<ErrorClass>(introduction.header.error),
         "the local leader, rank {}, has a wrong argument about the remote group", local_leader);
  }

  const Ref<const group::Group> remote = group::Group::of(introduction.runs);
  if (!are_disjoint(local.group(), *remote)) {
    fail(ErrorClass::comm, "the local and the remote group have members in common");
  }
  Ref<Communicator> made =
      derive(local, introduction.header.context, {&local.group(), local.rank(), remote});
  if (made->lineage() != nullptr) made->lineage()->connect(*made);
  return made;
}

Ref<Communicator> bridge_between_leaders(const Founding& founding, const group::Group& local,
                                         const group::Group* remote, int remote_leader) {
  if (remote == nullptr) fail(ErrorClass::group, "remote_group is not a valid group");
  if (remote_leader < 0 || remote_leader >= remote->size()) {
    fail(ErrorClass::rank, "remote_leader is {}, but remote_group has {} members", remote_leader,
         remote->size());
  }
  if (!are_disjoint(local, *remote)) {
    fail(ErrorClass::group, "local_group and remote_group have members in common");
  }
  std::array leaders{founding.factory.self(), remote->at(remote_leader)};
  std::ranges::sort(leaders);
  return meet(founding, *group::Group::of(leaders), "local_group");
}

}  // namespace

Ref<Communicator> create_intercommunicator(Communicator& local, int local_leader,
                                           const Bridge& bridge) {
  return join_groups(local, local_leader, [&] { return meet_other_leader(local, bridge); });
}

Ref<Communicator> create_from_groups(const Founding& founding, const group::Group& local,
                                     int local_leader, const group::Group* remote,
                                     int remote_leader) {
  if (local.size() == 0 || (remote != nullptr && remote->size() == 0)) return {};
  const Ref<Communicator> meeting = meet(founding, local, "local_group");
  Ref<Communicator> made = join_groups(*meeting, local_leader, [&] {
    const Ref<Communicator> pair = bridge_between_leaders(founding, local, remote, remote_leader);
    return meet_other_leader(*meeting, {pair.get(), 1 - pair->rank(), 0});
  });
  made->hints() = founding.hints;
  return made;
}

Ref<Communicator> merge(Communicator& parent, bool high) {
  TUTTI_ASSERT(parent.is_inter());
  const group::Group& local = parent.group();
  const group::Group& remote = parent.peer_group();
  MergeTerms terms{parent.factory().mint_context(), high ? 1 : 0};
  run(parent.channel(), Kind::intercomm_merge,
      [&](Peers peers) { return settle_merge(peers, &terms, local.at(0) > remote.at(0)); });

  if (terms.high == 0) {
    return derive(parent, terms.context, {concatenate(local, remote), parent.rank()});
  }
  return derive(parent, terms.context, {concatenate(remote, local), remote.size() + parent.rank()});
}

}  // namespace tutti::comm
