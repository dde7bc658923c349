#pragma once

#include <deque>
#include <set>

#include "base/error.hpp"
#include "host/network/fabric/transport.hpp"
#include "unit/fabric/strict_provider.hpp"

namespace tutti::test {

inline std::vector<std::byte> pattern(std::size_t bytes, unsigned seed) {
  std::vector<std::byte> data(bytes);
  for (std::byte& byte : data) byte = std::byte((seed = seed * 1103515245 + 12345) >> 16);
  return data;
}

/// Transports on a StrictProvider, with a clock that stands still and no threads: a test gives
/// those their turns. The liveness ports are real ones, on loopback.
class MockJob final : public host::network::Directory, public platform::Clock {
 public:
  static constexpr platform::Nanoseconds patience = 5'000'000'000;

  MockJob(int ranks, unsigned seed) : provider(seed) {
    for (int rank = 0; rank < ranks; ++rank) members_.emplace_back(*this, rank);
  }

  fabric::FabricTransport& operator[](int rank) { return members_[rank].transport; }

  bool try_send(int from, int to, int number, std::size_t bytes) {
    const platform::Outlet outlet = (*this)[from].claim({1, to}, Count(bytes));
    if (outlet.packet == nullptr) return false;
    outlet.packet->set(platform::header::Data{}, {0, 0, number}, Count(bytes));
    std::ranges::copy(pattern(bytes, number), outlet.bulk);
    (*this)[from].publish();
    return true;
  }

  /// Lets time pass while all ranks compute, and the threads of those that are not `stopped` run.
  void compute(int seconds) {
    for (int step = 0; step < 100 * seconds; ++step, time += 10'000'000) {
      for (int rank = 0; rank < std::ssize(members_); ++rank) {
        for (int turn = 0; turn < 4 && !stopped.contains(rank); ++turn) {
          (*this)[rank].serve(false, turn == 0);
        }
      }
    }
  }

  /// The packets and events that a rank finds, if no other runs.
  std::vector<platform::Packet> take_arrivals(int rank) {
    std::vector<platform::Packet> packets;
    for (; const platform::Packet* packet = (*this)[rank].peek().packet; (*this)[rank].consume()) {
      packets.push_back(*packet);
    }
    return packets;
  }

  host::network::Card card_of(ProcessId process) override {
    host::network::Card card{.key = key_of(process.rank)};
    card.fabric.largest_message = StrictProvider::largest_message;
    card.fabric.liveness = (*this)[process.rank].liveness_ports();
    std::ranges::copy(members_[process.rank].port.address(), card.fabric.address.begin());
    return card;
  }
  bool knows(ProcessId process) override { return !strangers.contains(process.rank); }
  void give_up_on(ProcessId process, std::string_view reason) override {
    fail(ErrorClass::other, "rank {}: {}", process.rank, reason);
  }
  void abort(std::string_view message) override { fail(ErrorClass::other, "{}", message); }
  platform::Nanoseconds now() override { return time; }
  platform::Nanoseconds resolution() override { return 1; }

  StrictProvider provider;
  platform::Nanoseconds time = 1'000'000'000;
  std::set<int> stopped;
  std::set<int> strangers;  ///< Whose cards the others do not have.

 private:
  static std::uint64_t key_of(int rank) { return 0x1234'5678'9abc'def0 + rank; }

  struct Member {
    Member(MockJob& job, int rank)
        : port(job.provider.open_port()),
          transport(port, job, job,
                    {{1, rank},
                     key_of(rank),
                     patience,
                     host::network::SocketAddress::parse("127.0.0.1")}) {}
    fabric::Port port;
    fabric::FabricTransport transport;
  };
  std::deque<Member> members_;
};

}  // namespace tutti::test
