#include "unit/comm/member.hpp"

#include <numeric>

#include "collective/operations.hpp"
#include "comm/derivation.hpp"

namespace tutti::comm {
namespace {

/// Each rank tells the next of its peers who it is, and hears from all that chose it.
void expect_messages_arrive(const Communicator& communicator, const Ranks& peers) {
  constexpr int tag = 3;
  message::Endpoint& endpoint = communicator.factory().services().endpoint;
  int self = communicator.factory().self().rank;
  const Ref<message::Request> sent = endpoint.start_send(
      communicator.route_to((communicator.rank() + 1) % communicator.peer_count(), tag),
      bytes_of(self));
  for (int peer = 0; peer < communicator.peer_count(); ++peer) {
    if ((peer + 1) % communicator.size() != communicator.rank()) continue;
    int sender = undefined;
    const message::Status status =
        endpoint.receive(communicator.route_from(any_source, tag), bytes_of(sender));
    EXPECT_EQ(sender, peers[status.source]);
  }
  endpoint.wait(*sent);
}

}  // namespace

void on_rig(const rig::Job& job, const Body& body) {
  SCOPED_TRACE(job.describe());
  rig::run(job, [&](message::Endpoint& endpoint) {
    Member member(endpoint);
    body(member);
  });
}

void on_job(int size, const Body& body) {
  rig::Job job;
  job.ranks = size;
  on_rig(job, body);
}

void on_jobs_of(std::initializer_list<int> sizes, const Body& body) {
  rig::Job job;
  for (const int size : sizes) {
    for (const int ranks_per_node : {0, 0, 1, 4}) {
      job.ranks = size;
      job.ranks_per_node = ranks_per_node;
      ++job.seed;
      on_rig(job, body);
    }
  }
}

Ranks ranks_between(int first, int end) {
  Ranks ranks(end - first);
  std::iota(ranks.begin(), ranks.end(), first);
  return ranks;
}

Ranks members_of(const group::Group& group) {
  Ranks ranks;
  for (int rank = 0; rank < group.size(); ++rank) ranks.push_back(group.at(rank).rank);
  return ranks;
}

void expect_working(Communicator& communicator, const Ranks& local, const Ranks& remote) {
  const Ranks& peers = remote.empty() ? local : remote;
  int self = communicator.factory().self().rank;
  ASSERT_EQ(members_of(communicator.group()), local);
  ASSERT_EQ(members_of(communicator.peer_group()), peers);
  EXPECT_EQ(communicator.is_inter(), !remote.empty());
  EXPECT_EQ(local[communicator.rank()], self);

  expect_messages_arrive(communicator, peers);
  Ranks gathered(peers.size());
  run(communicator.channel(), collective::Kind::allgather, [&](collective::Peers all) {
    return allgather(all, collective::SendBuffer(bytes_of(self)),
                     collective::ReceiveBlocks::raw(gathered.data(), sizeof(int)));
  });
  EXPECT_EQ(gathered, peers);
}

}  // namespace tutti::comm
