// Long messages inside a node: staging, takeover, and mapped buffers.

#include <cstring>

#include "datatype/constructors.hpp"
#include "unit/message/side.hpp"

namespace tutti::message {
namespace {

void on_one_node(const std::function<void(const Side&)>& body, rig::DirectCopy copy,
                 rig::DirectCopy mapping = rig::DirectCopy::works, std::uint64_t seeds = 4,
                 const Settings& settings = {}) {
  for (std::uint64_t seed = 1; seed <= seeds && !testing::Test::HasFailure(); ++seed) {
    const rig::Job job{.seed = seed,
                       .settings = settings,
                       .direct_copy = copy,
                       .mapping = mapping,
                       .time_passes = true};
    SCOPED_TRACE(job.describe());
    rig::run(job, [&](Endpoint& endpoint) {
      const Side side{endpoint, rig::rank_of(endpoint)};
      side.signal(1 - side.rank);
      side.await_signal(1 - side.rank);
      body(side);
    });
  }
}

/// Lets the other rank run, and makes no progress.
void compute(const Side& side, int steps) {
  for (; steps > 0; --steps) {
    side.endpoint.platform().waiting.rest(1);
  }
}

bool completes_by_polling(const Side& side, const Request& request) {
  for (int polls = 0; polls < 20'000; ++polls) {
    if (side.endpoint.test(request)) return true;
  }
  return false;
}

Ref<datatype::Datatype> every_other_byte_pair(Count bytes) {
  Ref<datatype::Datatype> type =
      datatype::make_vector(bytes / 2, 2, 4, *datatype::make_basic(datatype::Basic::byte));
  type->commit();
  return type;
}

/// Runs of several lengths, which lie close together, far apart, and in descending order.
Ref<datatype::Datatype> uneven_runs(Count bytes) {
  const Ref<datatype::Datatype> byte = datatype::make_basic(datatype::Basic::byte);
  const Ref<datatype::Datatype> element = datatype::make_struct(
      std::array{3, 900, 1, 96}, std::array<Offset, 4>{0, 4, 3'000, 1'500},
      std::array<const datatype::Datatype*, 4>{byte.get(), byte.get(), byte.get(), byte.get()});
  Ref<datatype::Datatype> type = datatype::make_vector(bytes / element->size(), 1, 1, *element);
  type->commit();
  return type;
}

/// Blocks of one length, or of two, at more places than the receiver reads at a time.
template <int variation>
Ref<datatype::Datatype> listed_blocks(Count bytes) {
  std::vector<int> lengths;
  std::vector<Offset> places;
  for (Count index = 0; index < bytes / 20; ++index) {
    lengths.push_back(index % 2 == 0 ? 20 + variation : 20 - variation);
    places.push_back(32 * index + index * index % 7);
  }
  Ref<datatype::Datatype> type =
      datatype::make_hindexed(lengths, places, *datatype::make_basic(datatype::Basic::byte));
  type->commit();
  return type;
}

/// Holds `packed` in the layout of `type`, if there is one.
struct Spread {
  Spread(const Bytes& packed, Ref<datatype::Datatype> layout)
      : type(std::move(layout)),
        room(type ? static_cast<std::size_t>(type->extent()) : packed.size(), gap) {
    datatype::copy(SendBuffer::of(std::span(packed)), buffer());
  }
  ReceiveBuffer buffer() { return type ? ReceiveBuffer::of(room.data(), 1, *type) : whole(room); }

  Ref<datatype::Datatype> type;
  Bytes room;
};

using MakeType = Ref<datatype::Datatype> (*)(Count bytes);

/// Rank 0 starts the sends, polls so many times, and then computes until rank 1 has them all.
void check_busy_sender(int messages, Count bytes, int polls, bool scatters,
                       const Settings& settings = {}, MakeType gathers = nullptr) {
  int finished = 0;
  on_one_node(
      [&](const Side& side) {
        const Bytes sent = pattern(bytes, 1);
        if (side.rank == 0) {
          const int goal = finished + 1;
          std::vector<Ref<Request>> sends;
          Spread source(sent, gathers != nullptr ? gathers(bytes) : nullptr);
          for (int tag = 0; tag < messages; ++tag) {
            sends.push_back(side.endpoint.start_send(side.to(1, tag), source.buffer()));
          }
          for (int poll = 0; poll < polls; ++poll) side.endpoint.test(*sends.back());
          while (finished < goal) compute(side, 1);
          for (const Ref<Request>& send : sends) side.finish(send);
          return;
        }
        compute(side, 3);
        const Ref<datatype::Datatype> type = every_other_byte_pair(bytes);
        for (int tag = messages; tag-- > 0;) {
          Bytes room(static_cast<std::size_t>(scatters ? 2 * bytes : bytes), gap);
          const ReceiveBuffer buffer =
              scatters ? ReceiveBuffer::of(room.data(), 1, *type) : whole(room);
          const Ref<Request> receive = side.endpoint.start_receive(Side::from(0, tag), buffer);
          if (!completes_by_polling(side, *receive)) {
            ADD_FAILURE() << "message " << tag << " waits for its sender";
            ++finished;
            side.finish(receive);
          }
          Bytes got(sent.size());
          datatype::pack(buffer, whole(got).address);
          EXPECT_TRUE(got == sent) << tag;
        }
        ++finished;
      },
      rig::DirectCopy::works, rig::DirectCopy::works, 4, settings);
}

TEST(BusySender, ALongMessageArrives) { check_busy_sender(1, 3'000'000, 0, false); }
TEST(BusySender, ALongMessageArrivesInABufferWithGaps) { check_busy_sender(1, 3'000'000, 0, true); }
TEST(BusySender, ItMayLeaveInTheMiddle) { check_busy_sender(2, 3'000'000, 9, false); }
TEST(BusySender, MessagesThatFoundNoRoomArrive) { check_busy_sender(100, 60'000, 0, false); }

TEST(BusySender, MessagesWithGapsArrive) {
  for (const MakeType type :
       {every_other_byte_pair, uneven_runs, listed_blocks<0>, listed_blocks<3>}) {
    check_busy_sender(1, 2'500'000, 0, type == uneven_runs, {}, type);
    check_busy_sender(50, 60'000, 0, false, {}, type);
  }
}

TEST(BusySender, ManyLongMessagesWithGapsArrive) {
  check_busy_sender(20, 1'000'000, 0, false, {}, uneven_runs);
}

TEST(BusySender, MessagesThatFoundNoCreditArrive) {
  Settings settings;
  settings.unexpected_limit = 0;
  check_busy_sender(30, 30'000, 0, false, settings);
}

TEST(BusySender, AStagedMessageWithGapsNeedsNoKernelCopy) {
  constexpr Count bytes = 1'000'000;
  int finished = 0;
  on_one_node(
      [&](const Side& side) {
        const Bytes spread = pattern(2 * bytes, 2);
        const Ref<datatype::Datatype> type = every_other_byte_pair(bytes);
        const SendBuffer data = SendBuffer::of(spread.data(), 1, *type);
        if (side.rank == 0) {
          const int goal = finished + 1;
          const Ref<Request> send = side.endpoint.start_send(side.to(1, 0), data);
          while (finished < goal) compute(side, 1);
          side.finish(send);
          return;
        }
        Bytes got(bytes);
        Bytes wanted(bytes);
        datatype::pack(data, whole(wanted).address);
        const Ref<Request> receive = side.endpoint.start_receive(Side::from(0, 0), whole(got));
        EXPECT_TRUE(completes_by_polling(side, *receive));
        ++finished;
        side.finish(receive);
        EXPECT_TRUE(got == wanted);
      },
      rig::DirectCopy::denied);
}

TEST(Takeover, LeavesTheSenderNothingToSend) {
  int finished = 0;
  on_one_node(
      [&](const Side& side) {
        Bytes data(4'000'000);
        if (side.rank == 1) {
          EXPECT_TRUE(completes_by_polling(
              side, *side.endpoint.start_receive(Side::from(0, 0), whole(data))));
          ++finished;
          return;
        }
        const int goal = finished + 1;
        const Ref<Request> send = side.endpoint.start_send(side.to(1, 0), whole(data));
        while (finished < goal) compute(side, 1);
        const Count before = side.endpoint.measure(Figure::ring_packets_sent);
        side.finish(send);
        EXPECT_EQ(side.endpoint.measure(Figure::ring_packets_sent), before);
      },
      rig::DirectCopy::works);
}

// The sender comes and goes, and spoils its buffer the moment that it may.
TEST(Takeover, NeverKeepsWhatItReadTooLate) {
  const auto race = [](const Side& side) {
    std::mt19937 random(7);
    for (int round = 0; round < 15; ++round) {
      const auto bytes = static_cast<Count>(70'000 + random() % 900'000);
      const Count room = round % 5 == 4 ? bytes / 2 : bytes;
      const auto absence = static_cast<int>(random() % 12);
      Bytes data = side.rank == 0 ? pattern(bytes, round) : Bytes(room, gap);
      if (side.rank == 0) {
        const Ref<Request> send = side.endpoint.start_send(side.to(1, 0), whole(data));
        while (!send->done()) {
          compute(side, absence);
          side.endpoint.test(*send);
        }
        std::ranges::fill(data, 0);
        side.await_signal(1);
      } else {
        side.finish(side.endpoint.start_receive(Side::from(0, 0), whole(data)));
        EXPECT_TRUE(data == pattern(room, round)) << round;
        side.signal(0);
      }
    }
  };
  on_one_node(race, rig::DirectCopy::works, rig::DirectCopy::works, 10);
  on_one_node(race, rig::DirectCopy::fails_at_random);
}

// The same with more than can be staged, and a type that dies with the send.
TEST(Takeover, NeverUsesALayoutThatItReadTooLate) {
  const auto race = [](const Side& side) {
    for (int round = 0; round < 8; ++round) {
      const Count bytes = 2'100'000 + round * 20'000;
      if (side.rank == 0) {
        Spread source(pattern(bytes, round), uneven_runs(bytes));
        const Ref<Request> send = side.endpoint.start_send(side.to(1, 0), source.buffer());
        while (!send->done()) {
          compute(side, round);
          side.endpoint.test(*send);
        }
        std::ranges::fill(source.room, 0);
        const_cast<datatype::ElementLayout&>(source.type->element()).pattern = {};
        side.await_signal(1);
      } else {
        Bytes got(bytes);
        side.finish(side.endpoint.start_receive(Side::from(0, 0), whole(got)));
        EXPECT_TRUE(got == pattern(bytes, round)) << round;
        side.signal(0);
      }
    }
  };
  on_one_node(race, rig::DirectCopy::works);
  on_one_node(race, rig::DirectCopy::fails_at_random, rig::DirectCopy::works, 2);
}

/// Sends from and into each kind of memory, blocking and not.
void exchange_between_memories(const Side& side) {
  constexpr Count bytes = 4'700 * cache_line;
  platform::ProcessMemory& memory = *side.endpoint.platform().process_memory;
  std::byte* block = memory.allocate(bytes, cache_line);
  Bytes ordinary(bytes);
  for (int way = 0; way < 8; ++way) {
    const Bytes wanted = pattern(bytes - 3, way);
    const bool is_mappable = (way >> side.rank & 1) != 0;
    const auto buffer =
        ReceiveBuffer::raw((is_mappable ? block : whole(ordinary).address) + 3, bytes - 3);
    if (side.rank == 1) {
      side.endpoint.receive(Side::from(0, 0), buffer);
      EXPECT_EQ(std::memcmp(buffer.address, wanted.data(), wanted.size()), 0) << way;
      continue;
    }
    std::memcpy(buffer.address, wanted.data(), wanted.size());
    if (way < 4) {
      side.endpoint.send(side.to(1, 0), buffer);
    } else {
      side.finish(side.endpoint.start_send(side.to(1, 0), buffer));
    }
  }
  memory.free(block, bytes);
}

TEST(MappedBuffers, ArriveWhateverTheKernelAllows) {
  using enum rig::DirectCopy;
  for (const rig::DirectCopy copy : {works, denied}) {
    for (const rig::DirectCopy mapping : {works, denied, fails_at_random}) {
      on_one_node(exchange_between_memories, copy, mapping, 4);
    }
  }
}

TEST(MappedBuffers, TakeOnePacketFromTheSender) {
  on_one_node(
      [](const Side& side) {
        platform::ProcessMemory& memory = *side.endpoint.platform().process_memory;
        std::byte* block = memory.allocate(mebibyte, cache_line);
        const auto buffer = ReceiveBuffer::raw(block, mebibyte);
        const Count before = side.endpoint.measure(Figure::ring_packets_sent);
        side.endpoint.exchange(side.to(1 - side.rank, 0), buffer.window(0, mebibyte / 2),
                               Side::from(1 - side.rank, 0),
                               buffer.window(mebibyte / 2, mebibyte / 2));
        EXPECT_EQ(side.endpoint.measure(Figure::ring_packets_sent) - before, 2)
            << "a request to send, and the reply to the other's";
        memory.free(block, mebibyte);
      },
      rig::DirectCopy::denied);
}

TEST(LargeCrates, HoldAFullPieceThatStartsAnywhereInALine) {
  on_one_node(
      [](const Side& side) {
        constexpr Count bytes = 3 * shm::LargeCrates::crate_bytes;
        const int other = 1 - side.rank;
        Bytes sent = pattern(bytes + cache_line, 0);
        Bytes got(bytes);
        for (Count start = 0; start < cache_line; start += 9) {
          side.endpoint.exchange(side.to(other, 0), whole(sent).window(start, bytes),
                                 Side::from(other, 0), whole(got));
          EXPECT_TRUE(std::equal(got.begin(), got.end(), sent.begin() + start)) << start;
        }
      },
      rig::DirectCopy::denied);
}

// Crates go round the ring of ranks, lie in unexpected messages, and come back from cancelled ones.
TEST(LargeCrates, AreNeverLostOrShared) {
  constexpr int ranks = 3;
  for (std::uint64_t seed = 1; seed <= 4; ++seed) {
    rig::run({.ranks = ranks, .seed = seed}, [](Endpoint& endpoint) {
      const Side side{endpoint, rig::rank_of(endpoint)};
      const int next = (side.rank + 1) % ranks;
      const int previous = (side.rank + ranks - 1) % ranks;
      for (int round = 0; round < 30; ++round) {
        const Count bytes = 9'000 + round * 14'001;
        Bytes sent = pattern(bytes, round + side.rank);
        Bytes unwanted(300'000);
        const Ref<Request> send = endpoint.start_send(side.to(next, 0), whole(sent));
        const Ref<Request> doomed = endpoint.start_send(side.to(next, 1), whole(unwanted));
        side.signal(next);
        side.await_signal(previous);
        doomed->cancel();
        Bytes got(sent.size());
        endpoint.receive(Side::from(previous, 0), whole(got));
        EXPECT_TRUE(got == pattern(bytes, round + previous)) << round;
        side.finish(send);
        EXPECT_TRUE(side.finish(doomed).cancelled);
      }
      side.signal(next);
      side.await_signal(previous);
      shm::LargeCrates& crates = endpoint.peers()[side.to(next, 0).peer].connection.large_crates();
      EXPECT_EQ(crates.gather(16, shm::LargeCrates::Need::insists), 16);
    });
  }
}

}  // namespace
}  // namespace tutti::message
