#include "unit/message/side.hpp"

namespace tutti::message {
namespace {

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

}  // namespace
}  // namespace tutti::message
