// Large nodes: inboxes, the rings of busy peers, and a rank's other endpoints.

#include <numeric>

#include "unit/message/side.hpp"

namespace tutti::message {
namespace {

/// More than a store has places for.
constexpr int many = 48;

void on_one_node(int ranks, const std::function<void(const Side&)>& body, int seeds = 4) {
  for (int seed = 1; seed <= seeds && !testing::Test::HasFailure(); ++seed) {
    const rig::Job job{.ranks = ranks, .seed = static_cast<std::uint64_t>(seed)};
    SCOPED_TRACE(job.describe());
    rig::run(job, [&](Endpoint& endpoint) { body({endpoint, rig::rank_of(endpoint)}); });
  }
}

/// Exchanges a message with each of the ranks at these distances, in both directions.
void exchange_with(const Side& side, const std::vector<int>& distances, Count bytes, int step) {
  std::deque<Bytes> sent;
  std::deque<Bytes> got;
  std::vector<Ref<Request>> requests;
  for (const int distance : distances) {
    requests.push_back(
        side.endpoint.start_receive(Side::from((side.rank + many - distance) % many, 1),
                                    whole(got.emplace_back(static_cast<std::size_t>(bytes)))));
    requests.push_back(
        side.endpoint.start_send(side.to((side.rank + distance) % many, 1),
                                 whole(sent.emplace_back(pattern(bytes, step + distance)))));
  }
  for (const Ref<Request>& request : requests) side.finish(request);
  EXPECT_TRUE(got == sent);
}

bool has_ring_from(const Side& side, int rank) {
  return side.endpoint.peers()[{rig::job_id, rank}].connection.has_inbound_ring();
}

void poll_often(const Side& side, int polls) {
  for (int poll = 0; poll < polls; ++poll) side.endpoint.progress().test([] { return false; });
}

TEST(Inbox, CarriesAnAlltoallWithNoRing) {
  std::vector<int> everyone(many);
  std::iota(everyone.begin(), everyone.end(), 0);
  on_one_node(
      many,
      [&](const Side& side) {
        for (const Count bytes : {0, 41, 1024, 20'000}) exchange_with(side, everyone, bytes, 0);
        EXPECT_TRUE(side.endpoint.peers().polled().empty());
      },
      2);
}

TEST(Inbox, BusyNeighboursGetRings) {
  const std::vector<int> halo{1, many - 1, 4, many - 4, 16, many - 16};
  on_one_node(many, [&](const Side& side) {
    for (int step = 0; step < 60; ++step) exchange_with(side, halo, step * 37 % 300, step);
    EXPECT_EQ(side.endpoint.peers().polled().size(), halo.size());
  });
}

TEST(Inbox, SendersThatFindItFullAreWoken) {
  on_one_node(many, [](const Side& side) {
    for (int step = 0; step < 20; ++step) {
      Bytes bytes = pattern(step % 2 == 0 ? 8 : 4000, step);
      if (side.rank > 0) side.endpoint.send(side.to(0, 1), whole(bytes));
      for (int other = 1; side.rank == 0 && other < many; ++other) {
        Bytes got(bytes.size());
        side.endpoint.receive(Side::from(other, 1), whole(got));
        EXPECT_EQ(got, bytes);
      }
    }
  });
}

/// Rank 0 talks at length with one rank after another, and so with more than it can have rings for.
void converse(const Side& side, int other, int steps) {
  if (side.rank != 0 && side.rank != other) return;
  const int partner = other - side.rank;
  for (int step = 0; step < steps; ++step) {
    Bytes bytes = pattern(step % 3 == 0 ? 8 : 41 + step * 53 % 9000, step);
    Bytes got(bytes.size());
    side.endpoint.exchange(side.to(partner, 1), whole(bytes), Side::from(partner, 1), whole(got));
    ASSERT_EQ(got, bytes);
  }
}

TEST(Inbox, IdleRingsAreNotPolledAndStartAgain) {
  on_one_node(24, [](const Side& side) {
    for (int round = 0; round < 2; ++round) {
      for (int other = 1; other < 24; ++other) converse(side, other, 3);
      if (side.rank != 0) continue;
      poll_often(side, 6000);
      EXPECT_LE(side.endpoint.peers().polled().size(), 8);
    }
  });
}

// The senders without rings keep the inbox full, and those with rings have to answer through it.
TEST(Inbox, RingsPauseAfterAFlood) {
  on_one_node(
      100,
      [](const Side& side) {
        for (int step = 0; side.rank > 0 && step < 120; ++step) side.signal(0);
        if (side.rank > 0) return;
        for (int step = 0; step < 120 * 99; ++step) side.await_signal(1 + step / 120);
        poll_often(side, 6000);
        EXPECT_LE(side.endpoint.peers().polled().size(), 8);
      },
      2);
}

TEST(Inbox, IdleRingsGiveWayToBusyPeers) {
  on_one_node(
      many,
      [](const Side& side) {
        for (int round = 0; round < 2; ++round) {
          for (int other = 1; other < many; ++other) converse(side, other, 80);
        }
        for (int other = 1; other < many; other += 9) {
          converse(side, other, 1500);
          if (side.rank == 0 || side.rank == other) {
            EXPECT_TRUE(has_ring_from(side, other - side.rank)) << other;
          }
        }
      },
      2);
}

// The sweeps are forced, so that rings pause and end in the midst of traffic.
TEST(Inbox, KeepsTheOrderThroughEveryChange) {
  on_one_node(
      many,
      [](const Side& side) {
        constexpr int talkers = 12;
        if (side.rank >= talkers) return;
        std::mt19937 shared(1);
        std::mt19937 own(static_cast<unsigned>(side.rank));
        PeerTable& peers = side.endpoint.peers();
        for (int spell = 0; spell < 60; ++spell) {
          const int partner =
              (static_cast<int>(shared() % talkers) + talkers - side.rank) % talkers;
          std::deque<Bytes> sent;
          std::vector<Ref<Request>> sends;
          for (int step = 0; step < 50; ++step) {
            sent.push_back(pattern(shared() % 4 == 0 ? shared() % 20'000 : shared() % 80, step));
            sends.push_back(side.endpoint.start_send(
                side.to(partner, 1), whole(sent.back()),
                step % 16 == 15 ? SendMode::synchronous : SendMode::standard));
            if (own() % 20 > 0) continue;
            for (int sweep = 0; sweep < 5; ++sweep) {
              peers.inbox().rings().is_wanted = own() % 4 == 0;
              peers.sweep_rings();
            }
            poll_often(side, 1);
          }
          for (const Bytes& expected : sent) {
            Bytes got(expected.size());
            side.endpoint.receive(Side::from(partner, 1), whole(got));
            ASSERT_EQ(got, expected);
          }
          for (const Ref<Request>& send : sends) side.finish(send);
        }
      },
      4);
}

TEST(Inbox, ASendIsCancelledWithoutItsReceiver) {
  on_one_node(many, [](const Side& side) {
    if (side.rank != 0) return;
    const Ref<Request> send = side.endpoint.start_send(side.to(1, 1), {}, SendMode::synchronous);
    send->cancel();
    EXPECT_TRUE(send->done());
    EXPECT_TRUE(send->status().cancelled);
  });
}

TEST(Endpoints, TalkOnlyToThoseWithTheirIndex) {
  for (const int ranks : {1, 3, many}) {
    on_one_node(ranks, [&](const Side& first) {
      const int left = (first.rank + ranks - 1) % ranks;
      std::deque<Endpoint> others;
      // Ranks make them in different orders, so some are written to before they exist.
      for (const int index : first.rank % 2 == 0 ? std::array{1, 15} : std::array{15, 1}) {
        const Side side{others.emplace_back(first.endpoint, index), first.rank};
        EXPECT_EQ(side.endpoint.index(), index);
        Bytes bytes = pattern(3000, index);
        side.endpoint.send(side.to((side.rank + 1) % ranks, 1), whole(bytes));
      }
      for (Endpoint& endpoint : others) {
        Bytes got(3000);
        endpoint.receive(Side::from(left, 1), whole(got));
        EXPECT_EQ(got, pattern(3000, endpoint.index()));
      }
      EXPECT_FALSE(first.endpoint.try_probe(Side::from(left, 1), Endpoint::Probe::look));
    });
  }
}

}  // namespace
}  // namespace tutti::message
