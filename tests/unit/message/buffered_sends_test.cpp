#include "message/buffered_sends.hpp"
#include "unit/message/side.hpp"

namespace tutti::message {
namespace {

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
