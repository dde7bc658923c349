#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <deque>
#include <random>
#include <set>
#include <vector>

#include "rig/cluster.hpp"
#include "shm/node_memory.hpp"

namespace tutti::shm {
namespace {

/// One rank's end of a pair of rings.
struct RingEnd {
  RingEnd(const RingBlock& own, const RingBlock& others, bool first)
      : writer(own.ring), reader(others.ring), crates(first) {
    crates.add_own(own.crates, CrateStock::most_per_rank);
    crates.add_others(others.crates);
  }

  void try_write(Count bytes, std::byte filling, bool wants_crate) {
    const bool in_crate = wants_crate && crates.can_carry(bytes);
    const bool is_rewound = !in_crate && writer.try_rewind();
    const platform::Outlet outlet = writer.claim(in_crate ? 0 : bytes);
    if (outlet.packet == nullptr) return;
    const Crate crate = in_crate ? crates.take() : is_rewound ? RingMemory::rewound : Crate::none;
    std::fill_n(in_crate ? crates.at(crate) : outlet.bulk, bytes, filling);
    outlet.packet->kind = platform::PacketKind::eager_next;
    outlet.packet->length = static_cast<std::uint32_t>(bytes);
    writer.publish(crate);
    unread.emplace_back(bytes, filling);
  }

  void read_from(RingEnd& other) {
    ASSERT_EQ(reader.peek() == nullptr, other.unread.empty());
    if (other.unread.empty()) return;
    const auto [bytes, filling] = other.unread.front();
    other.unread.pop_front();
    const std::byte* payload = reader.payload(crates);
    ASSERT_EQ(std::count(payload, payload + reader.peek()->length, filling), bytes);
    reader.consume(crates);
  }

  RingWriter writer;
  RingReader reader;
  CrateStock crates;
  std::deque<std::pair<Count, std::byte>> unread;
};

class RingPair : public testing::Test {
 protected:
  RingBlock ring_to(int rank) const {
    return memory_.take_ring(memory_.inbox(memory_.inboxes(0), rank).header->rings).value();
  }

  const rig::Cluster cluster_{{0, 0}, true};
  rig::ClusterBootstrap bootstrap_{cluster_, 0};
  const NodeMemory memory_{bootstrap_};
  const std::array<RingBlock, 2> rings_{ring_to(1), ring_to(0)};
  std::array<RingEnd, 2> ends_{RingEnd(rings_[0], rings_[1], true),
                               RingEnd(rings_[1], rings_[0], false)};
};

TEST_F(RingPair, AnArenaStaysOnItsFirstPagesIfItIsSeldomUsed) {
  for (int step = 0; step < 5'000 && !HasFailure(); ++step) {
    ends_[0].try_write(5'000, std::byte{1}, step % 10 != 0);
    ends_[1].read_from(ends_[0]);
    ends_[1].try_write(50, std::byte{2}, step % 10 != 0);
    ends_[0].read_from(ends_[1]);
  }
  const std::byte* arena = rings_[0].ring.arena.at(0);
  EXPECT_EQ(std::count(arena + 64 * kibibyte, arena + 256 * kibibyte, std::byte{1}), 0);
}

// Long enough for the stamps to wrap several times.
TEST_F(RingPair, CratesKeepEveryPayloadApartAndAreNeverLost) {
  std::mt19937 random(1);
  for (int step = 0; step < 40'000 && !HasFailure(); ++step) {
    const std::size_t own = random() % 2;
    // In spells, so that the rings both fill up and run empty.
    if (random() % 8 < (step / 2000 % 2 == 0 ? 6U : 2U)) {
      const auto spread = static_cast<Count>(random() % 3);
      ends_[own].try_write(random() % 8 == 0 ? CrateStock::crate_bytes - 1 + spread : 41 + spread,
                           static_cast<std::byte>(step), random() % 4 != 0);
    } else {
      ends_[own].read_from(ends_[1 - own]);
    }
  }
  std::multiset<std::byte*> places;
  for (std::size_t own = 0; own < 2; ++own) {
    while (!ends_[1 - own].unread.empty() && !HasFailure()) ends_[own].read_from(ends_[1 - own]);
    EXPECT_GT(ends_[own].reader.position(), 2 * RingMemory::position_mask);
    CrateStock& crates = ends_[own].crates;
    while (crates.can_carry(1)) places.insert(crates.at(crates.take()));
  }
  EXPECT_EQ(places.size(), 2 * CrateStock::most_per_rank);
  EXPECT_EQ(std::ranges::adjacent_find(places), places.end());
}

}  // namespace
}  // namespace tutti::shm
