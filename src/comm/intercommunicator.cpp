#include <algorithm>
#include <array>

#include "collective/operations.hpp"
#include "comm/constructors.hpp"
#include "comm/derivation.hpp"
#include "comm/lineage.hpp"

namespace tutti::comm {
namespace {

using collective::Kind;
using collective::Peers;
using collective::Task;

void check_bridge(const Bridge& bridge) {
  if (!bridge.peer || bridge.peer->is_pending()) {
    fail(ErrorClass::comm, "peer_comm is not a communicator that can be used");
  }
  if (bridge.remote_leader < 0 || bridge.remote_leader >= bridge.peer->peer_count()) {
    fail(ErrorClass::rank, "remote_leader is {}, but peer_comm has {} ranks", bridge.remote_leader,
         bridge.peer->peer_count());
  }
  if (bridge.tag < 0) fail(ErrorClass::tag, "tag is {}, but must be at least 0", bridge.tag);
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

Ref<Communicator> join_in_lineage(Communicator& local, int leader,
                                  const std::function<Bridge()>& find_bridge) {
  Ref<Communicator> made = join_groups(local, leader, Kind::intercomm_create, find_bridge);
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
  return join_in_lineage(local, local_leader, [&] {
    check_bridge(bridge);
    return bridge;
  });
}

Ref<Communicator> create_from_groups(const Founding& founding, const group::Group& local,
                                     int local_leader, const group::Group* remote,
                                     int remote_leader) {
  if (local.size() == 0 || (remote != nullptr && remote->size() == 0)) return {};
  const Ref<Communicator> meeting = meet(founding, local, "local_group");
  Ref<Communicator> made = join_in_lineage(*meeting, local_leader, [&] {
    const Ref<Communicator> pair = bridge_between_leaders(founding, local, remote, remote_leader);
    return Bridge{pair, 1 - pair->rank(), 0};
  });
  made->hints() = founding.hints;
  return made;
}

Ref<Communicator> merge(Communicator& parent, bool high) {
  TUTTI_ASSERT(parent.is_inter());
  const group::Group& local = parent.group();
  const group::Group& remote = parent.peer_group();
  MergeTerms terms{parent.factory().mint_user_context(), high ? 1 : 0};
  run(parent.channel(), Kind::intercomm_merge,
      [&](Peers peers) { return settle_merge(peers, &terms, local.at(0) > remote.at(0)); });

  if (terms.high == 0) {
    return derive(parent, terms.context, {concatenate(local, remote), parent.rank()});
  }
  return derive(parent, terms.context, {concatenate(remote, local), remote.size() + parent.rank()});
}

}  // namespace tutti::comm
