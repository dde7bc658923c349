#include "datatype/constructors.hpp"
#include "rig/network.hpp"
#include "transport/rendezvous.hpp"
#include "unit/message/side.hpp"

namespace tutti::message {
namespace {

TEST(Endpoint, DeliversEverySizeInEachModeWhoeverComesFirst) {
  everywhere(2, [](const Side& side) {
    for (const Count size : sizes) {
      for (const SendMode mode : {SendMode::standard, SendMode::synchronous}) {
        Bytes sent = pattern(size, size);
        if (side.rank == 0) {
          side.endpoint.send(side.to(1, 5), whole(sent), mode);
          side.endpoint.send(side.to(1, 6), whole(sent), mode);
          continue;
        }
        for (const int tag : {5, 6}) {
          if (tag == 6) {
            EXPECT_EQ(
                side.endpoint.probe(Side::from(0, any_tag), Endpoint::Probe::look).status.bytes,
                size);
          }
          Bytes got(sent.size() + 3, gap);
          const Status status = side.endpoint.receive(Side::from(0, any_tag), whole(got));
          EXPECT_EQ(std::tuple(status.source, status.tag, status.bytes), std::tuple(0, tag, size));
          EXPECT_TRUE(std::equal(sent.begin(), sent.end(), got.begin()) && got[size] == gap)
              << size;
        }
      }
    }
  });
}

TEST(Endpoint, TruncatesWithoutWritingPastTheBuffer) {
  everywhere(2, [](const Side& side) {
    for (const Count size : std::span(sizes).subspan(1)) {
      for (const Count room : {Count{0}, size * 2 / 3}) {
        Bytes sent = pattern(size, 1);
        if (side.rank == 0) {
          side.endpoint.send(side.to(1, 0), whole(sent));
          continue;
        }
        Bytes got(sent.size(), gap);
        const Status status = side.endpoint.receive(Side::from(0, 0), whole(got).window(0, room));
        EXPECT_EQ(std::tuple(status.error, status.bytes, status.message_bytes),
                  std::tuple(ErrorClass::truncate, room, size));
        std::fill(sent.begin() + room, sent.end(), gap);
        EXPECT_TRUE(got == sent) << size;
      }
    }
  });
}

TEST(Endpoint, ConvertsLayoutsAndOutlivesTheirTypes) {
  everywhere(2, [](const Side& side) {
    for (const Count runs : {1, 5, 3000, 50'000}) {
      for (const int other : {side.rank, 1 - side.rank}) {
        Bytes sent = pattern(runs * 5, runs);
        Bytes got(static_cast<std::size_t>(runs * 4), gap);
        const auto runs_of_three = [&](Bytes& bytes, Count stride) {
          const Ref<datatype::Datatype> type =
              datatype::make_vector(runs, 3, stride, *datatype::make_basic(datatype::Basic::byte));
          type->commit();
          return std::pair(ReceiveBuffer::of(bytes.data(), 1, *type), type);
        };
        const Ref<Request> send =
            side.endpoint.start_send(side.to(other, 0), runs_of_three(sent, 5).first);
        const Ref<Request> receive =
            side.endpoint.start_receive(Side::from(other, 0), runs_of_three(got, 4).first);
        side.finish(receive);
        side.finish(send);
        Bytes wanted(got.size(), gap);
        for (Count run = 0; run < runs; ++run) std::copy_n(&sent[run * 5], 3, &wanted[run * 4]);
        EXPECT_TRUE(got == wanted) << runs;
      }
    }
  });
}

TEST(Endpoint, KeepsEachSendersOrderUnderWildcards) {
  constexpr int ranks = 4;
  constexpr int messages = 120;
  const auto size_of = [](int from, int number) { return sizes[(from * 5 + number * 7) % 14]; };
  everywhere(ranks, [&](const Side& side) {
    std::deque<Bytes> outgoing;
    std::vector<Ref<Request>> sends;
    for (int number = 0; number < messages; ++number) {
      Bytes& bytes = outgoing.emplace_back(pattern(size_of(side.rank, number), number));
      sends.push_back(side.endpoint.start_send(side.to(number % ranks, number), whole(bytes)));
    }
    std::vector<int> next(ranks, side.rank);
    for (int count = 0; count < messages; ++count) {
      Bytes got(sizes[13]);
      const Route any = Side::from(any_source, any_tag);
      const Status status =
          count % 2 == 0
              ? side.endpoint.receive(any, whole(got))
              : side.finish(side.endpoint.start_receive(
                    *side.endpoint.probe(any, Endpoint::Probe::match).message, whole(got)));
      EXPECT_EQ(status.tag, next[status.source]);
      next[status.source] += ranks;
      got.resize(static_cast<std::size_t>(status.bytes));
      EXPECT_TRUE(got == pattern(size_of(status.source, status.tag), status.tag));
    }
    for (const Ref<Request>& send : sends) side.finish(send);
  });
}

TEST(Endpoint, ASynchronousSendWaitsForItsMatchAndAProbeIsNone) {
  everywhere(2, [](const Side& side) {
    for (const Count size : {0, 8, 5000, 100'000}) {
      Bytes bytes = pattern(size, 0);
      if (side.rank == 0) {
        const Ref<Request> send =
            side.endpoint.start_send(side.to(1, 0), whole(bytes), SendMode::synchronous);
        side.await_signal(1);
        EXPECT_FALSE(side.endpoint.test(*send));
        side.signal(1);
        side.finish(send);
      } else {
        side.endpoint.probe(Side::from(0, 0), Endpoint::Probe::look);
        side.signal(0);
        side.await_signal(0);
        side.endpoint.receive(Side::from(0, 0), whole(bytes));
      }
    }
  });
}

TEST(Endpoint, ExchangesInPlaceAndRestartsPersistentRequests) {
  everywhere(3, [](const Side& side) {
    const int left = (side.rank + 2) % 3;
    const Route to = side.to((side.rank + 1) % 3, 0);
    const Route from = Side::from(left, 0);
    for (const Count size : {8, 20'000, 200'000}) {
      Bytes bytes = pattern(size, side.rank);
      side.endpoint.exchange_in_place(to, from, whole(bytes));
      EXPECT_TRUE(bytes == pattern(size, left));
      EXPECT_EQ(side.finish(side.endpoint.start_exchange_in_place(to, from, whole(bytes))).source,
                left);
      Bytes got(bytes.size());
      const std::array requests{side.endpoint.prepare_send(to, whole(bytes), SendMode::standard),
                                side.endpoint.prepare_receive(from, whole(got))};
      for (int round = 0; round < 3; ++round) {
        for (const Ref<Request>& request : requests) request->start();
        for (const Ref<Request>& request : requests) {
          side.finish(request);
          request->deactivate();
        }
        EXPECT_TRUE(got == pattern(size, (side.rank + 3 - round) % 3));
        std::ranges::copy(got, bytes.begin());
      }
    }
  });
}

TEST(Endpoint, FlushDeliversToAReceiveThatNobodyWaitsFor) {
  rig::run({.ranks = 1}, [](Endpoint& endpoint) {
    const Side side{endpoint, 0};
    Bytes sent = pattern(100, 1);
    Bytes got(100);
    endpoint.start_receive(Side::from(0, 0), whole(got));
    endpoint.start_send(side.to(0, 0), whole(sent));
    endpoint.flush();
    EXPECT_EQ(got, sent);
  });
}

TEST(Endpoint, EndsTransfersToAFailedPeerWithAnError) {
  int failures = 0;
  for (std::uint64_t seed = 1; seed <= 90; ++seed) {
    rig::run({.ranks_per_node = 1, .seed = seed}, [&](Endpoint& endpoint) {
      const Side side{endpoint, rig::rank_of(endpoint)};
      const int other = 1 - side.rank;
      const std::array<Count, 3> lengths{60'000, 300'001, 100'000};
      std::deque<Bytes> sent;
      std::deque<Bytes> got;
      std::vector<Ref<Request>> sends;
      std::vector<Ref<Request>> receives;
      for (const Count length : lengths) {
        sends.push_back(
            endpoint.start_send(side.to(other, 0), whole(sent.emplace_back(pattern(length, 1)))));
        got.emplace_back(length);
      }
      for (Bytes& buffer : std::span(&got[0], seed % 2)) {
        receives.push_back(endpoint.start_receive(Side::from(other, 0), whole(buffer)));
      }
      for (std::uint64_t polls = 0; polls < seed * 3; ++polls)
        endpoint.progress().test([] { return false; });
      static_cast<rig::Network*>(endpoint.peers().network())->cut_off(other);
      while (receives.size() < got.size()) {
        receives.push_back(
            endpoint.start_receive(Side::from(other, 0), whole(got[receives.size()])));
      }
      endpoint.flush();
      for (std::size_t index = 0; index < lengths.size(); ++index) {
        ASSERT_TRUE(sends[index]->done());
        failures += sends[index]->status().error == ErrorClass::proc_aborted ? 1 : 0;
        receives[index]->cancel();  // In case its message was lost whole.
        ASSERT_TRUE(receives[index]->done());
        const Status& status = receives[index]->status();
        EXPECT_TRUE(status.cancelled || status.error == ErrorClass::proc_aborted ||
                    got[index] == sent[index]);
      }
    });
  }
  EXPECT_GT(failures, 90);
}

TEST(RequestTable, AStaleIdNamesNothing) {
  RequestTable<int> table;
  int first = 0;
  int second = 0;
  const RequestId stale = table.add(first);
  table.remove(stale);
  const RequestId fresh = table.add(second);
  EXPECT_EQ(table.find(fresh), &second);
  EXPECT_EQ(table.find(stale), nullptr);
  EXPECT_EQ(table.find(RequestId::none), nullptr);
}

TEST(PeerTable, APeerThatStartsLateCanStillBeCopiedFrom) {
  for (std::uint64_t seed = 1; seed <= 4; ++seed) {
    rig::run({.seed = seed}, [](Endpoint& endpoint) {
      const Side side{endpoint, rig::rank_of(endpoint)};
      Peer& peer = endpoint.peers()[{rig::job_id, 1 - side.rank}];
      const auto is_copied = [&] {
        const auto plan = transport::Rendezvous(peer.connection)
                              .plan({.method = transport::Method::kernel_copy}, {});
        return plan.method == transport::Method::kernel_copy;
      };
      EXPECT_EQ(is_copied(), peer.connection.presence()->has_card);
      side.signal(1 - side.rank);
      side.await_signal(1 - side.rank);
      EXPECT_TRUE(is_copied());
    });
  }
}

}  // namespace
}  // namespace tutti::message
