#include "unit/message/side.hpp"

namespace tutti::message {
namespace {

TEST(Endpoint, AFloodStopsAtTheLimitAndCanBeReceivedLastFirst) {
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
          EXPECT_LE(held, mebibyte);
          EXPECT_GE(held, mebibyte / 4) << "credit did not come back";
          side.signal(1);
          for (const Ref<Request>& send : sends) side.finish(send);
          side.await_signal(1);
        }
      },
      settings);
}

/// Each sends before it receives, and so many bytes that they are several shares.
void send_then_receive(const Side& side, int other, Count bytes, bool blocking) {
  const Count messages = 3 * mebibyte / charge_for(bytes);
  std::deque<Bytes> data;
  std::vector<Ref<Request>> sends;
  for (Count number = 0; number < messages; ++number) {
    data.push_back(pattern(bytes, number));
    if (blocking) side.endpoint.send(side.to(other, 1), whole(data.back()));
    if (!blocking) sends.push_back(side.endpoint.start_send(side.to(other, 1), whole(data.back())));
  }
  for (const Ref<Request>& send : sends) side.finish(send);
  for (const Bytes& expected : data) {
    Bytes got(expected.size());
    side.endpoint.receive(Side::from(other, 1), whole(got));
    ASSERT_EQ(got, expected);
  }
}

TEST(Endpoint, APairOfALargeJobMayUseTheWholeLimit) {
  Settings settings;
  settings.unexpected_limit = 4 * mebibyte;
  for (std::uint64_t seed = 1; seed <= 8; ++seed) {
    const rig::Job job{40, seed % 4 == 0 ? 0 : 1, seed, settings};
    SCOPED_TRACE(job.describe());
    const bool is_real = job.ranks_per_node == 0 || job.network() != rig::NetworkKind::packets;
    rig::run(job, [&](Endpoint& endpoint) {
      const Side side{endpoint, rig::rank_of(endpoint)};
      // With one partner after another, so the room must have come back each time.
      for (int other = 1; other <= 4; ++other) {
        if (side.rank != 0 && side.rank != other) continue;
        side.signal(other - side.rank);
        side.await_signal(other - side.rank);
        send_then_receive(side, other - side.rank, other <= 2 ? 300 : 60'000,
                          other % 2 == 0 || !is_real);
      }
    });
  }
}

TEST(Endpoint, ManySendersTogetherStopNearTheLimit) {
  constexpr int ranks = 5;
  Settings settings;
  settings.unexpected_limit = 2 * mebibyte;
  everywhere(
      ranks,
      [&](const Side& side) {
        Bytes bytes(8000);
        std::vector<Ref<Request>> sends;
        for (int number = 0; side.rank > 0 && number < 300; ++number) {
          sends.push_back(side.endpoint.start_send(side.to(0, 1), whole(bytes)));
        }
        if (side.rank > 0) side.signal(0);
        for (const Ref<Request>& send : sends) side.finish(send);
        if (side.rank > 0) return;
        for (int other = 1; other < ranks; ++other) side.await_signal(other);
        // One may borrow all the room before the others have used their own shares.
        EXPECT_LE(side.endpoint.measure(Figure::unexpected_bytes),
                  settings.unexpected_limit / ranks * (ranks + ranks - 2));
        for (int number = 0; number < 300 * (ranks - 1); ++number) {
          side.endpoint.receive(Side::from(1 + number % (ranks - 1), 1), whole(bytes));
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

}  // namespace
}  // namespace tutti::message
