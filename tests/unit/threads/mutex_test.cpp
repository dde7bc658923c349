// The biased lock, and the rank's lock over those of its endpoints.

#include "host/mutex.hpp"

#include <gtest/gtest.h>

#include <deque>
#include <thread>
#include <vector>

#include "base/handle_table.hpp"
#include "message/locks.hpp"

namespace tutti {
namespace {

using host::ThreadMutex;
using message::EndpointLock;

/// False where the kernel has no membarrier.
bool earn_bias(ThreadMutex& mutex) {
  for (int turn = 0; turn < 100'000 && !mutex.is_biased_to_caller(); ++turn) {
    const std::lock_guard guard(mutex);
  }
  return mutex.is_biased_to_caller();
}

bool another_thread_gets(ThreadMutex& mutex) {
  bool got = false;
  std::thread([&] {
    got = mutex.try_lock();
    if (got) mutex.unlock();
  }).join();
  return got;
}

TEST(BiasedMutex, KeepsOthersOutAtEveryDepthUntilItIsSuspended) {
  ThreadMutex mutex(ThreadMutex::Kind::biased);
  if (!earn_bias(mutex)) GTEST_SKIP() << "the kernel has no membarrier";
  mutex.lock();
  mutex.lock();
  EXPECT_TRUE(mutex.is_held_by_caller());
  EXPECT_FALSE(another_thread_gets(mutex));
  const int depth = mutex.suspend();
  EXPECT_FALSE(mutex.is_held_by_caller());
  EXPECT_TRUE(another_thread_gets(mutex));
  EXPECT_FALSE(mutex.is_biased_to_caller());
  mutex.resume(depth);
  mutex.unlock();
  EXPECT_FALSE(another_thread_gets(mutex));
  mutex.unlock();
  EXPECT_TRUE(another_thread_gets(mutex));
  EXPECT_TRUE(earn_bias(mutex));
}

TEST(BiasedMutex, LosesNoUpdateWhileTheBiasIsRevoked) {
  for (int trial = 0; trial < 200; ++trial) {
    ThreadMutex mutex(ThreadMutex::Kind::biased);
    earn_bias(mutex);
    constexpr int updates = 3000;
    volatile int total = 0;
    const auto update = [&] {
      for (int turn = 0; turn < updates; ++turn) {
        const std::lock_guard guard(mutex);
        if (turn % 7 == 0) mutex.resume(mutex.suspend());
        total = total + 1;
      }
    };
    {
      const std::jthread second(update);
      const std::jthread third(update);
      update();
    }
    ASSERT_EQ(total, 3 * updates);
  }
}

class RankLockTest : public testing::Test {
 protected:
  static constexpr int count = 3;

  RankLockTest() {
    for (int index = 0; index < count; ++index) {
      rank.add(endpoints.emplace_back(mutexes.emplace_back(ThreadMutex::Kind::biased)));
    }
  }

  std::deque<ThreadMutex> mutexes;
  std::deque<EndpointLock> endpoints;
  message::RankLock rank;
};

TEST_F(RankLockTest, AnEndpointsLockLeavesTheOthersFreeUnlessItIsPinned) {
  endpoints[1].lock();
  EXPECT_EQ(&rank.held_by_caller(), &endpoints[1]);
  EXPECT_TRUE(another_thread_gets(mutexes[0]) && another_thread_gets(mutexes[2]));
  ASSERT_TRUE(endpoints[1].upgrade());
  EXPECT_FALSE(another_thread_gets(mutexes[0]) || another_thread_gets(mutexes[2]));
  EndpointLock::Pin pin(endpoints[2]);
  endpoints[1].unlock();

  endpoints[2].lock();
  EXPECT_FALSE(another_thread_gets(mutexes[1]));
  {
    const EndpointLock::Suspension suspension(&endpoints[2]);
    for (ThreadMutex& mutex : mutexes) EXPECT_TRUE(another_thread_gets(mutex));
  }
  pin = {};
  endpoints[2].unlock();
  for (ThreadMutex& mutex : mutexes) EXPECT_TRUE(another_thread_gets(mutex));
}

TEST_F(RankLockTest, AnObjectThatDiesOnOneEndpointKeepsItsHandleUntilTheRankIsLocked) {
  struct Thing : Object {};
  HandleTable table(0);
  rank.lock();
  table.share(rank.releases(), true);
  Ref<Thing> thing = make_ref<Thing>();
  const Handle handle = table.publish(*thing);
  HandleTable::withdraw(*thing);
  rank.unlock();

  endpoints[1].lock();
  thing = nullptr;
  EXPECT_NE(table.find(handle), nullptr);
  endpoints[1].unlock();
  rank.lock();
  rank.unlock();
  EXPECT_EQ(table.find(handle), nullptr);
}

}  // namespace
}  // namespace tutti
