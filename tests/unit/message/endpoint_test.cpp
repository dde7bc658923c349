#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <random>

#include "datatype/constructors.hpp"
#include "message/buffered_sends.hpp"
#include "rig/cluster.hpp"
#include "rig/network.hpp"
#include "rig/rig.hpp"
#include "transport/rendezvous.hpp"

namespace tutti::message {
namespace {

using Bytes = std::vector<unsigned char>;

constexpr ContextId context = 4;
constexpr unsigned char gap = 0xee;

/// On both sides of a slot, a bypassing copy, a piece, the eager limit, a direct copy and an arena.
constexpr std::array<Count, 16> sizes{0,    1,    40,    41,    2047,   2048,   8192,    8193,
                                      9001, 9002, 65536, 65537, 131071, 131072, 300'001, 1'200'000};

Bytes pattern(Count size, Count salt) {
  Bytes bytes(static_cast<std::size_t>(size));
  for (Count at = 0; unsigned char& byte : bytes) {
    byte = static_cast<unsigned char>((at + at / 251) * 7 + salt);
    ++at;
  }
  return bytes;
}

ReceiveBuffer whole(Bytes& bytes) { return ReceiveBuffer::of(std::span(bytes)); }

/// One rank of a test.
struct Side {
  Route to(int other, int tag) const { return {{rig::job_id, other}, {context, rank, tag}}; }
  static Route from(int other, int tag) { return {{rig::job_id, other}, {context, other, tag}}; }

  void signal(int other) const { endpoint.send(to(other, 999), {}); }
  void await_signal(int other, int tag = 999) const {
    endpoint.wait(*endpoint.start_receive(from(other, tag), {}));
  }
  Status finish(const Ref<Request>& request) const {
    endpoint.wait(*request);
    return request->status();
  }

  Endpoint& endpoint;
  int rank;
};

/// Runs on shared memory with each kind of direct copy, and over each kind of network.
void everywhere(int ranks, const std::function<void(const Side&)>& body, Settings settings = {}) {
  for (std::uint64_t seed = 1; seed <= 12; ++seed) {
    // By default, only ranks that share cores copy messages of these sizes directly.
    settings.smallest_single_copy = seed % 2 == 1 ? 128 * kibibyte : 0;
    const rig::Job job{ranks, seed % 4 == 0 ? 1 : 0, seed, settings,
                       static_cast<rig::DirectCopy>(seed % 3)};
    SCOPED_TRACE(job.describe());
    rig::run(job, [&](Endpoint& endpoint) { body({endpoint, rig::rank_of(endpoint)}); });
    if (testing::Test::HasFailure()) return;
  }
}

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

TEST(Endpoint, AFloodStopsAtTheShareAndCanBeReceivedLastFirst) {
  constexpr int messages = 3000;
  constexpr Count size = 1000;
  Settings settings;
  settings.unexpected_limit = 1 * mebibyte;
  everywhere(
      2,
      [](const Side& side) {
        Bytes bytes = pattern(messages * size, 3);
        Bytes got(bytes.size());
        for (int wave = 0; wave < 2; ++wave) {
          if (side.rank == 1) {
            side.await_signal(0);
            side.signal(0);
            side.await_signal(0);
            for (int index = messages - 1; index >= 0; --index) {
              side.endpoint.receive(Side::from(0, 1000 + index),
                                    whole(got).window(index * size, size));
            }
            EXPECT_TRUE(got == bytes);
            side.signal(0);
            continue;
          }
          std::vector<Ref<Request>> sends;
          for (int index = 0; index < messages; ++index) {
            sends.push_back(side.endpoint.start_send(side.to(1, 1000 + index),
                                                     whole(bytes).window(index * size, size)));
          }
          side.signal(1);
          side.await_signal(1);
          const Count held =
              size * std::ranges::count_if(sends, [](auto& send) { return send->done(); });
          EXPECT_LE(held, mebibyte / 2);
          EXPECT_GE(held, mebibyte / 4) << "credit did not come back";
          side.signal(1);
          for (const Ref<Request>& send : sends) side.finish(send);
          side.await_signal(1);
        }
      },
      settings);
}

TEST(Endpoint, ARankThatOnlySendsSeesItsCreditReturn) {
  Settings settings;
  settings.unexpected_limit = 0;
  everywhere(
      2,
      [](const Side& side) {
        // Each pair is received in reverse, which deadlocks as soon as a send has to wait for its
        // match.
        Bytes bytes(1000);
        for (int pair = 0; pair < 1000; ++pair) {
          if (side.rank == 0 && pair % 32 == 0)
            side.endpoint.send(side.to(1, 7), {}, SendMode::synchronous);
          if (side.rank == 1 && pair % 32 == 0) side.await_signal(0, 7);
          for (int tag = 0; tag < 2; ++tag) {
            if (side.rank == 0) side.endpoint.send(side.to(1, tag), whole(bytes));
            if (side.rank == 1) {
              EXPECT_EQ(side.endpoint.receive(Side::from(0, 1 - tag), whole(bytes)).bytes, 1000);
            }
          }
        }
      },
      settings);
}

TEST(Endpoint, ASendIsEitherCancelledOrReceived) {
  everywhere(2, [](const Side& side) {
    for (int round = 0; round < 60; ++round) {
      Bytes bytes = pattern(sizes[round % 15], round);
      Bytes got(bytes.size());
      bool cancelled = false;
      const auto verdict = ReceiveBuffer::raw(&cancelled, sizeof cancelled);
      if (side.rank == 0) {
        const Ref<Request> send =
            side.endpoint.start_send(side.to(1, 0), whole(bytes), static_cast<SendMode>(round % 2));
        send->cancel();
        cancelled = side.finish(send).cancelled;
        side.endpoint.send(side.to(1, 1), verdict);
        side.await_signal(1);
        continue;
      }
      if (round % 4 < 2) side.endpoint.try_probe(Side::from(0, 0), Endpoint::Probe::look);
      Ref<Request> receive;
      if (round % 3 == 0) receive = side.endpoint.start_receive(Side::from(0, 0), whole(got));
      side.endpoint.receive(Side::from(0, 1), verdict);
      if (!receive) receive = side.endpoint.start_receive(Side::from(0, 0), whole(got));
      receive->cancel();
      EXPECT_EQ(side.finish(receive).cancelled, cancelled);
      EXPECT_TRUE(cancelled || got == bytes);
      EXPECT_TRUE(cancelled || round % 3 == 0 || round % 2 == 0) << "nothing could have matched it";
      side.signal(0);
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

TEST(Endpoint, CancelsTheRightOneOfEqualEnvelopes) {
  everywhere(1, [](const Side& side) {
    Bytes sent{0, 1, 2, 3, 4, 5};
    std::vector<Ref<Request>> sends;
    for (Count at = 0; at < 6; ++at) {
      sends.push_back(side.endpoint.start_send(side.to(0, 0), whole(sent).window(at, 1),
                                               SendMode::synchronous));
    }
    for (const int at : {2, 3, 5, 0}) {
      sends[at]->cancel();
      EXPECT_TRUE(side.finish(sends[at]).cancelled);
    }
    Bytes got(2);
    for (const Count at : {0, 1}) side.endpoint.receive(Side::from(0, 0), whole(got).window(at, 1));
    EXPECT_EQ(got, (Bytes{1, 4}));
  });
}

// A rank that sends to itself can stop the receiving side at any step. There are more rounds than
// tickets, so each ending must give its ticket back.
TEST(Endpoint, CancelsInSharedMemoryWithoutTheReceiver) {
  everywhere(1, [](const Side& side) {
    Endpoint& endpoint = side.endpoint;
    const Route from = Side::from(0, 0);
    for (unsigned round = 0; round < 8 * shm::tickets_per_ring; ++round) {
      SCOPED_TRACE(round);
      Bytes sent(round % 2 == 0 ? 8 : 70'000, static_cast<unsigned char>(round));
      Bytes got(sent.size());
      const auto start = [&](Count bytes) {
        return endpoint.start_send(side.to(0, 0), whole(sent).window(0, bytes),
                                   SendMode::synchronous);
      };
      const Ref<Request> cancelled = start(std::ssize(sent) - 1);
      const unsigned ending = round / 2 % 4;
      Ref<Request> receive = ending == 0 ? endpoint.start_receive(from, whole(got)) : nullptr;
      if (ending != 0) endpoint.probe(from, Endpoint::Probe::look);
      cancelled->cancel();
      ASSERT_TRUE(cancelled->done() && cancelled->status().cancelled);
      if (ending == 1) receive = endpoint.start_receive(from, whole(got));
      if (!receive) {
        EXPECT_FALSE(endpoint.try_probe(from, static_cast<Endpoint::Probe>(ending % 2)));
        receive = endpoint.start_receive(from, whole(got));
      }
      EXPECT_FALSE(side.finish(start(std::ssize(sent))).cancelled);
      EXPECT_EQ(side.finish(receive).bytes, std::ssize(sent));
      EXPECT_EQ(got, sent);
    }
  });
}

TEST(Endpoint, AsksTheReceiverOnceTheTicketsAreOutAndSparesWhatIsMatched) {
  everywhere(1, [](const Side& side) {
    std::vector<Ref<Request>> sends;
    for (unsigned index = 0; index < shm::tickets_per_ring + 2; ++index) {
      sends.push_back(side.endpoint.start_send(side.to(0, 0), {}, SendMode::synchronous));
    }
    const Probed first = side.endpoint.probe(Side::from(0, 0), Endpoint::Probe::match);
    while (side.endpoint.progress().poll()) {
    }
    for (const Ref<Request>& send : sends) send->cancel();
    EXPECT_FALSE(sends.back()->done());
    side.finish(side.endpoint.start_receive(*first.message, {}));
    for (const Ref<Request>& send : sends)
      EXPECT_EQ(side.finish(send).cancelled, &send != sends.data());
    EXPECT_FALSE(side.endpoint.try_probe(Side::from(0, 0), Endpoint::Probe::look));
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

/// With little credit most of these messages start as a rendezvous. Some are cancelled, some are
/// taken out of turn, and the data of others meets their match on the way.
struct Backlog {
  static constexpr int messages = 400;
  static Count size_of(int number) { return number % 9 == 0 ? 0 : 1000 + number * 19; }

  void send(const Side& side) {
    std::deque<Bytes> data;
    std::vector<Ref<Request>> sends;
    for (int number = 0; number < messages; ++number) {
      data.push_back(pattern(size_of(number), number));
      sends.push_back(side.endpoint.start_send(side.to(1, number), whole(data.back())));
    }
    for (int number = 203; number < messages; number += 50) {
      sends[number]->cancel();
      is_cancelled[number] = side.finish(sends[number]).cancelled;
    }
    side.signal(1);
    for (int number = 0; number < messages; ++number) {
      side.finish(sends[number]);
      finished_early += number > 200 && received < number - 2 ? 1 : 0;
    }
  }

  void receive(const Side& side, std::uint64_t polls) {
    side.await_signal(0);
    for (; received < messages; ++received) {
      const int number = received % 20 < 2 ? received ^ 1 : received;
      if (is_cancelled[number]) continue;
      Bytes got(size_of(number));
      EXPECT_EQ(side.endpoint.receive(Side::from(0, number), whole(got)).bytes, size_of(number));
      EXPECT_EQ(got, pattern(size_of(number), number));
      for (std::uint64_t poll = 0; poll < polls; ++poll) {
        side.endpoint.progress().test([] { return false; });
      }
    }
  }

  std::array<bool, messages> is_cancelled{};
  int received = 0;
  int finished_early = 0;
};

TEST(Endpoint, ASenderThatIsFarAheadCatchesUpWhenCreditReturns) {
  Settings settings;
  settings.unexpected_limit = 0;
  for (std::uint64_t seed = 1; seed <= 18; ++seed) {
    const rig::Job job{.ranks_per_node = 1, .seed = seed, .settings = settings};
    Backlog backlog;
    rig::run(job, [&](Endpoint& endpoint) {
      const Side side{endpoint, rig::rank_of(endpoint)};
      side.rank == 0 ? backlog.send(side) : backlog.receive(side, seed);
      endpoint.flush();
    });
    if (job.network() != rig::NetworkKind::packets && seed > 12) {
      EXPECT_GT(backlog.finished_early, 100) << seed;
    }
  }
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
        const auto plan =
            transport::Rendezvous(peer.connection).plan(transport::Method::kernel_copy, false, {});
        return plan.method == transport::Method::kernel_copy;
      };
      EXPECT_EQ(is_copied(), peer.connection.presence()->has_card);
      side.signal(1 - side.rank);
      side.await_signal(1 - side.rank);
      EXPECT_TRUE(is_copied());
    });
  }
}

TEST(BufferedSends, ReturnAtOnceAndReuseTheBuffer) {
  constexpr Count size = 100'000;
  everywhere(2, [](const Side& side) {
    Bytes memory(3 * size);
    BufferedSends buffered(side.endpoint);
    Bytes bytes(size);
    EXPECT_THROW(buffered.send(side.to(1, 0), whole(bytes)), Error);
    buffered.attach({std::as_writable_bytes(std::span(memory))});
    for (int round = 0; round < 4; ++round) {
      if (side.rank == 1) {
        side.await_signal(0);
        for (int tag = 2; tag >= 0; --tag) {
          side.endpoint.receive(Side::from(0, tag), whole(bytes));
          EXPECT_TRUE(bytes == pattern(size, round + tag));
        }
        continue;
      }
      for (int tag = 0; tag < 3; ++tag) {
        bytes = pattern(size, round + tag);
        buffered.send(side.to(1, tag), whole(bytes));
      }
      EXPECT_THROW(buffered.send(side.to(1, 3), whole(bytes)), Error);
      const Ref<Request> flush = buffered.start_flush();
      EXPECT_FALSE(flush->done());
      side.signal(1);
      side.finish(flush);
    }
    EXPECT_EQ(buffered.detach().memory.size(), memory.size());
  });
}

}  // namespace
}  // namespace tutti::message
