#include <gtest/gtest.h>
#include <poll.h>

#include <map>
#include <random>

#include "unit/base/refusal.hpp"
#include "unit/fabric/mock_job.hpp"

namespace tutti::test {
namespace {

using platform::RequestId;

std::uint64_t expose(MockJob& job, std::span<std::byte> buffer, int request) {
  std::uint64_t key = 0;
  for (int attempt = 0; key == 0 && attempt < 100; ++attempt) {
    key = job[1].expose({1, 0}, buffer, RequestId(request));
  }
  return key;
}

TEST(FabricTransport, KeepsOrderOnAProviderThatKeepsNone) {
  constexpr int ranks = 3;
  constexpr int packets = 300;
  for (unsigned seed = 0; seed < 10; ++seed) {
    MockJob job(ranks, seed);
    const Count largest = job[0].abilities().largest_bulk;
    const auto size_of = [&](int number) {
      return std::size_t(number % 3 != 0 ? number % 111 : number * 997 % (largest + 1));
    };
    std::mt19937 random(seed);
    std::map<std::pair<int, int>, int> sent;
    std::map<std::pair<int, int>, int> received;
    for (int missing = ranks * (ranks - 1) * packets, steps = 0; missing > 0; ++steps) {
      ASSERT_LT(steps, 1'000'000);
      const int rank = int(random() % ranks);
      const int to = (rank + 1 + int(random() % (ranks - 1))) % ranks;
      int& count = sent[{rank, to}];
      while (count < packets && random() % 4 != 0 &&
             job.try_send(rank, to, count, size_of(count))) {
        ++count;
      }
      if (random() % 2 == 0) job[rank].flush();
      const platform::Arrival arrival = job[rank].peek();
      for (unsigned turns = random() % 3; turns > 0; --turns) job[rank].serve(turns == 2, false);
      if (arrival.packet == nullptr) continue;
      const int number = received[{arrival.from.rank, rank}]++;
      ASSERT_EQ(arrival.packet->envelope.tag, number);
      ASSERT_EQ(std::vector(arrival.bulk, arrival.bulk + arrival.packet->length),
                pattern(size_of(number), number));
      job[rank].consume();
      --missing;
    }
  }
}

TEST(FabricTransport, SendsCorkedPacketsInOneFrame) {
  MockJob job(2, 0);
  job[0].cork();
  for (int number = 0; number < 6; ++number) ASSERT_TRUE(job.try_send(0, 1, number, 200));
  EXPECT_EQ(job.provider.frames_sent(), 0);
  job[0].flush();
  for (int steps = 0; steps < 100; ++steps) job[0].peek();
  EXPECT_EQ(job.provider.frames_sent(), 1);
  job.compute(1);
  EXPECT_EQ(job.take_arrivals(1).size(), 6);
}

TEST(FabricTransport, SendsWhatIsHeldOrRefusedWithNoFurtherCall) {
  for (unsigned seed = 0; seed < 10; ++seed) {
    MockJob job(2, seed);
    for (int number = 0; number < 20; ++number) ASSERT_TRUE(job.try_send(0, 1, number, 8));
    job[0].serve(true, false);
    job.compute(1);
    EXPECT_EQ(job.take_arrivals(1).size(), 20);
  }
}

TEST(FabricTransport, PollsOftenForARankThatSleepsWithNoDescriptor) {
  MockJob job(2, 0);
  job.compute(5);
  EXPECT_EQ(job[0].serve(false, false).time, 1'000'000);
  ASSERT_TRUE(job[0].may_sleep());
  EXPECT_EQ(job[0].serve(false, false).time, 100'000);

  pollfd alarm{job[0].signal().descriptor, POLLIN, 0};
  EXPECT_EQ(poll(&alarm, 1, 0), 0);
  ASSERT_TRUE(job.try_send(1, 0, 7, 8));
  job.compute(1);
  EXPECT_EQ(poll(&alarm, 1, 0), 1);
  EXPECT_FALSE(job[0].may_sleep());
}

TEST(FabricTransport, BoundsWhatARankThatComputesIsSent) {
  constexpr std::size_t bytes = 16'000;
  MockJob job(2, 0);
  std::size_t taken = 0;
  const auto flood = [&] {
    for (int second = 0; second < 30; ++second) {
      while (job.try_send(0, 1, 0, bytes)) ++taken;
      job.compute(1);
    }
  };
  flood();
  EXPECT_EQ(taken, fabric::Peer::window / bytes + 1);
  EXPECT_EQ(job.take_arrivals(1).size(), std::exchange(taken, 0));
  flood();
  EXPECT_GT(taken * bytes, fabric::Peer::window / 2);
}

TEST(FabricTransport, WritesMoreThanTheLargestMessage) {
  for (unsigned seed = 0; seed < 10; ++seed) {
    MockJob job(2, seed);
    const std::array<std::size_t, 3> sizes{40'000, 40'001, 333'333};
    std::vector<std::vector<std::byte>> data;
    std::vector<std::vector<std::byte>> buffers;
    for (int index = 0; index < std::ssize(sizes); ++index) {
      buffers.emplace_back(sizes[index]);
      data.push_back(pattern(sizes[index], index));
      const std::uint64_t key = expose(job, buffers.back(), index);
      ASSERT_TRUE(job[0].write({1, 1}, key, data.back(), RequestId(index)));
    }
    job.compute(2);
    EXPECT_EQ(buffers, data);
    const std::vector sent = job.take_arrivals(0);
    const std::vector written = job.take_arrivals(1);
    ASSERT_TRUE(sent.size() == sizes.size() && written.size() == sizes.size());
    for (std::size_t index = 0; index < sizes.size(); ++index) {
      const auto send = sent[index].as<platform::header::Sent>();
      const auto receive = written[index].as<platform::header::Written>();
      EXPECT_EQ(send.bytes, sizes.at(std::size_t(send.send)));
      EXPECT_EQ(receive.bytes, sizes.at(std::size_t(receive.receive)));
    }
  }
}

TEST(FabricTransport, DeclinesMemoryThatCannotBeRegistered) {
  MockJob job(2, 0);
  std::vector<std::byte> refused(50'000);
  std::vector<std::byte> buffer(50'000);
  job.provider.refuse_memory(refused);
  EXPECT_EQ(expose(job, refused, 1), 0);
  // More often than the provider has room for, unless a withdrawal frees it.
  for (int round = 0; round < 10; ++round) {
    const std::uint64_t key = expose(job, buffer, 1);
    ASSERT_NE(key, 0);
    EXPECT_FALSE(job[0].write({1, 1}, key, refused, RequestId(2)));
    job[1].withdraw(key);
    job.compute(1);
    EXPECT_TRUE(job.take_arrivals(0).empty() && job.take_arrivals(1).empty());
  }
}

TEST(FabricTransport, DropsWhatBearsNoKey) {
  MockJob job(2, 0);
  for (const std::size_t bytes : {0, 1, 32, 96, 200, 16'384, 20'000}) {
    for (int repeat = 0; repeat < 20; ++repeat) {
      job.provider.intrude(1, repeat == 0 ? std::vector<std::byte>(bytes) : pattern(bytes, repeat));
    }
  }
  ASSERT_TRUE(job.try_send(0, 1, 7, 100));
  job.compute(3);
  const std::vector arrivals = job.take_arrivals(1);
  ASSERT_EQ(arrivals.size(), 1);
  EXPECT_EQ(arrivals[0].envelope.tag, 7);
}

TEST(FabricFaults, NamesThePeerOfAFailedSend) {
  MockJob job(3, 0);
  job.provider.fail_sends(ECONNRESET);
  ASSERT_TRUE(job.try_send(0, 2, 0, 0));
  EXPECT_REFUSED(job.compute(1), other, "rank 2: Connection reset");
}

TEST(FabricFaults, NoticesTheLossOfTheLastPacket) {
  for (const bool losses_go_on : {false, true}) {
    MockJob job(2, 0);
    ASSERT_TRUE(job.try_send(0, 1, 0, 100));
    job[0].flush();
    job.compute(20);
    job.provider.lose_sends(true);
    ASSERT_TRUE(job.try_send(0, 1, 1, 100));
    job.compute(2);
    job.provider.lose_sends(losses_go_on);
    EXPECT_REFUSED(job.compute(6), other, "rank 1: it runs, but messages to it are lost");
  }
}

TEST(FabricFaults, NoticesAWriteThatIsLostOrStuck) {
  for (const auto fault : {&StrictProvider::lose_sends, &StrictProvider::stall_sends}) {
    MockJob job(2, 0);
    std::vector<std::byte> buffer(50'000);
    const std::vector data = pattern(buffer.size(), 0);
    (job.provider.*fault)(true);
    ASSERT_TRUE(job[0].write({1, 1}, expose(job, buffer, 1), data, RequestId(2)));
    job.compute(2);
    job.provider.lose_sends(false);
    EXPECT_REFUSED(job.compute(6), other, "rank 1: it runs, but messages to it are lost");
  }
}

TEST(FabricFaults, WaitsForAStoppedProcess) {
  MockJob job(2, 0);
  job.stopped = {1};
  int sent = 0;
  while (job.try_send(0, 1, sent, 3000)) ++sent;
  job[0].flush();
  job.compute(60);
  job.stopped = {};
  job.compute(20);
  EXPECT_EQ(job.take_arrivals(1).size(), sent);
}

TEST(FabricFaults, WaitsForAServerThatHasNotMetItsClient) {
  MockJob job(2, 0);
  job.strangers = {0};
  ASSERT_TRUE(job.try_send(0, 1, 7, 100));
  job.compute(20);
  EXPECT_EQ(job.take_arrivals(1).size(), 1);
}

TEST(FabricParting, LeavesOnlyWhenThePeerHasEverything) {
  for (unsigned seed = 0; seed < 6; ++seed) {
    MockJob job(2, seed);
    job.stopped = {1};
    ASSERT_TRUE(job.try_send(0, 1, 7, 1000));
    job[0].take_leave();
    job.compute(10);
    EXPECT_FALSE(job[0].settled());
    if (seed % 2 == 0) job[1].take_leave();
    job.stopped = {};
    job.compute(1);
    EXPECT_TRUE(job[0].settled());
    EXPECT_EQ(job.take_arrivals(1).size(), 1);
  }
}

TEST(FabricParting, LeavesAStoppedPeerThatLacksNothing) {
  MockJob job(2, 0);
  ASSERT_TRUE(job.try_send(0, 1, 7, 0));
  job.compute(3);
  job.stopped = {1};
  job[0].take_leave();
  job.compute(3);
  EXPECT_TRUE(job[0].settled());
}

}  // namespace
}  // namespace tutti::test
