#include "host/network/liveness.hpp"

#include <gtest/gtest.h>
#include <poll.h>

#include <deque>

namespace tutti::host::network {
namespace {

using State = platform::Lifeline::State;

constexpr std::uint64_t liveness_key = 0x1234'5678'9abc;
constexpr platform::Nanoseconds minute = 60'000'000'000;

State definite_state(Follower& follower) {
  while (follower.state() == State::unknown) follower.await_answer();
  return follower.state();
}

TEST(LivenessListener, answers_a_crowd_that_is_slow_to_show_the_mark) {
  LivenessListener liveness(SocketAddress::parse("127.0.0.1"), liveness_key);
  liveness.stand();
  std::deque<Follower> crowd;
  for (int count = 0; count < 50; ++count)
    crowd.emplace_back(liveness.address(), liveness_key, minute);
  // Once the last has been answered, the first have been pushed out.
  ASSERT_EQ(definite_state(crowd.back()), State::alive);
  for (Follower& follower : crowd) EXPECT_EQ(definite_state(follower), State::alive);

  liveness.set_left(true);
  for (Follower& follower : crowd) {
    while (follower.state() == State::alive) poll(nullptr, 0, 1);
    EXPECT_FALSE(follower.has_failed());
  }
}

TEST(LivenessListener, of_another_process_on_the_same_port_means_that_the_first_has_gone) {
  LivenessListener liveness(SocketAddress::parse("127.0.0.1"), liveness_key);
  liveness.stand();
  Follower follower(liveness.address(), liveness_key + 1, minute);
  EXPECT_EQ(definite_state(follower), State::gone);
  EXPECT_FALSE(follower.has_failed());
}

}  // namespace
}  // namespace tutti::host::network
