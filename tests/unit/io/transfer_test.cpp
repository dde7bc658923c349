// Whole jobs on the rig, against a byte-by-byte model of the file, and with a disk that fails.

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <map>

#include "collective/call.hpp"
#include "collective/operations.hpp"
#include "io/access.hpp"
#include "io/domains.hpp"
#include "rig/rig.hpp"
#include "unit/base/refusal.hpp"
#include "unit/io/fake_disk.hpp"
#include "unit/io/file_types.hpp"

namespace tutti::io {
namespace {

using HintValues = std::map<std::string, std::string>;

struct Member {
  void barrier() const {
    run(file.members().channel(), Kind::barrier,
        [](Peers all) { return collective::barrier(all); });
  }
  void set_view(Offset displacement, const Datatype& filetype) const {
    file.set_view({displacement, *byte, filetype, "native"}, nullptr);
  }
  /// Every `size`-th block of `length` bytes.
  void interleave(Count length) const {
    const Ref<Datatype> tile = make_resized(*make_contiguous(length, *byte), 0, length * size);
    tile->commit();
    set_view(rank * length, *tile);
  }
  Access all_of(Bytes& data, Direction direction, Pointer pointer = Pointer::none) const {
    return {direction, data.data(), std::ssize(data), *byte, pointer};
  }

  File& file;
  message::Endpoint& endpoint;
  int rank = file.members().rank();
  int size = file.members().size();
  Ref<Datatype> byte = datatype::make_basic(datatype::Basic::byte);
};

void with_file(const rig::Job& job, FakeDisk& disk, const HintValues& hints,
               const std::function<void(const Member&)>& body) {
  SCOPED_TRACE(job.describe());
  rig::run_on_platform(job, [&](platform::Platform platform) {
    platform.files = &disk;
    message::Endpoint endpoint(platform, job.settings);
    disk.pause = [&waiting = platform.waiting] {
      platform::Presence unused;
      waiting.give_way(unused, 1);
    };
    collective::Services services(endpoint);
    comm::Factory factory(services);
    const auto handler = make_ref<comm::ErrorHandler>(comm::ErrorHandler::Kind::errors_return);
    const Ref<comm::Communicator> world = factory.make_world(handler);
    const auto defaults = make_ref<Defaults>(handler);
    const auto info = make_ref<comm::Info>();
    for (const auto& [key, value] : hints) info->set(key, value);
    const auto file = make_ref<File>(*world, "ufs:data", Mode{Mode::read_write | Mode::create},
                                     info.get(), *defaults);
    body({*file, endpoint});
    file->close();
    endpoint.flush();
    run(world->channel(), Kind::finalize, [](Peers all) { return collective::barrier(all); });
    endpoint.flush();
  });
}

rig::Job job_of(int ranks, int ranks_per_node = 0, std::uint64_t seed = 1) {
  rig::Job job;
  job.ranks = ranks;
  job.ranks_per_node = ranks_per_node;
  job.seed = seed;
  return job;
}

/// Ranks may overlap, so what they write depends only on where it goes.
std::byte value_at(Offset offset) { return static_cast<std::byte>(1 + offset * 7 % 199); }
constexpr std::byte old_byte{250};
constexpr std::byte untouched{251};

/// What one rank does in a random job.
struct Part {
  explicit Part(Dice& dice)
      : tile(random_file_type(dice, dice(0, 3))),
        element(random_file_type(dice, dice(0, 2))),
        displacement(dice(0, 9) == 0 ? dice(0, 50000) : dice(0, 40)),
        position(dice(0, 100)),
        count(dice(0, 7) == 0 ? 0 : dice(1, 1 + 1500 / element.type->size())) {}

  Count bytes() const { return count * element.type->size(); }
  Offset offset_of(Count index) const { return displacement + tile.offset_of(position + index); }

  /// Memory with the bytes that lie below `limit` in the file, and how many those are.
  template <class Value>
  std::pair<Bytes, Count> memory(Offset limit, Value value) const {
    Bytes memory(static_cast<std::size_t>(element.offset_of(bytes()) + 1), untouched);
    Count index = 0;
    for (; index < bytes() && offset_of(index) < limit; ++index) {
      memory[static_cast<std::size_t>(element.offset_of(index))] = value(offset_of(index));
    }
    return {memory, index};
  }

  FileType tile;
  FileType element;
  Offset displacement;
  Count position;
  Count count;
};

enum Form : Count { independent, blocking, nonblocking, split };

Count carry_out(const Member& self, Count form, const Access& what) {
  if (form == independent) return access(self.file, what);
  if (form == blocking) return access_collectively(self.file, what);
  if (form == split) {
    begin_split_access(self.file, what);
    return end_split_access(self.file, what.direction);
  }
  const Ref<message::Request> request = start_collective_access(self.file, what);
  self.barrier();
  self.endpoint.wait(*request);
  if (request->status().error == ErrorClass::success) return request->status().bytes;
  acknowledge_failure(*request);
  throw Error(request->status().error, request->failure());
}

HintValues random_hints(Dice& dice) {
  const auto choice = [&] {
    return std::array{"enable", "enable", "automatic",
                      "disable"}[static_cast<std::size_t>(dice(0, 3))];
  };
  const auto size = [&] { return std::to_string(dice(0, 2) == 0 ? 1 << 20 : dice(16, 900)); };
  return {{"romio_cb_read", choice()},    {"romio_cb_write", choice()},
          {"romio_ds_read", choice()},    {"romio_ds_write", choice()},
          {"cb_buffer_size", size()},     {"striping_unit", std::to_string(dice(0, 64))},
          {"ind_rd_buffer_size", size()}, {"cb_nodes", std::to_string(dice(0, 7))},
          {"ind_wr_buffer_size", size()}};
}

void run_random_job(std::uint64_t seed) {
  Dice dice{std::mt19937_64(seed)};
  const auto ranks = static_cast<int>(dice(1, 7));
  const rig::Job job = job_of(ranks, static_cast<int>(dice(0, 3)), seed);
  FakeDisk disk;
  disk.bytes.assign(static_cast<std::size_t>(dice(0, 3000)), old_byte);
  disk.cuts_short = dice(0, 1) == 0;
  disk.maps = dice(0, 1) == 0;
  disk.uncached = seed % 3 == 0;
  std::vector<Part> writes;
  std::vector<Part> reads;
  Bytes model = disk.bytes;
  for (int rank = 0; rank < ranks; ++rank) {
    reads.emplace_back(dice);
    const Part& part = writes.emplace_back(dice);
    for (Count index = 0; index < part.bytes(); ++index) {
      const auto offset = static_cast<std::size_t>(part.offset_of(index));
      model.resize(std::max(model.size(), offset + 1));
      model[offset] = value_at(part.offset_of(index));
    }
  }
  const std::array forms{dice(independent, split), dice(independent, split)};
  with_file(job, disk, random_hints(dice), [&](const Member& self) {
    const auto move = [&](const Part& part, Count form, Direction direction, Bytes& memory) {
      self.set_view(part.displacement, *part.tile.type);
      return carry_out(
          self, form,
          {direction, memory.data(), part.count, *part.element.type, Pointer::none, part.position});
    };
    const Part& write = writes[static_cast<std::size_t>(self.rank)];
    Bytes memory = write.memory(largest_file, value_at).first;
    EXPECT_EQ(move(write, forms[0], Direction::write, memory), write.bytes());

    const Part& read = reads[static_cast<std::size_t>(self.rank)];
    const auto [expected, found] = read.memory(
        std::ssize(model), [&](Offset offset) { return model[static_cast<std::size_t>(offset)]; });
    memory.assign(expected.size(), untouched);
    EXPECT_EQ(move(read, forms[1], Direction::read, memory), found);
    EXPECT_TRUE(memory == expected);
  });
  EXPECT_TRUE(disk.bytes == model) << job.describe();
}

TEST(Transfer, RandomJobsMatchTheModel) {
  for (std::uint64_t seed = 1; seed <= 400 && !HasFailure(); ++seed) run_random_job(seed);
}

TEST(Transfer, OnlyFinelyInterleavedDataIsAggregated) {
  const auto transfers = [](Count length, Count blocks) {
    FakeDisk disk;
    with_file(job_of(4), disk, {{"cb_nodes", "1"}, {"cb_buffer_size", "99999999"}},
              [&](const Member& self) {
                self.interleave(length);
                Bytes data(static_cast<std::size_t>(length * blocks));
                access_collectively(self.file, self.all_of(data, Direction::write));
              });
    return disk.transfers;
  };
  EXPECT_EQ(transfers(8, 1000), 1);
  EXPECT_EQ(transfers(100'000, 20), 4 * 20);
}

TEST(Transfer, AggregatorsKeepToTheRealStripes) {
  FakeDisk disk;
  disk.striping = {.unit = 700, .factor = 3};
  const HintValues hints{
      {"striping_unit", "512"}, {"striping_factor", "8"}, {"cb_buffer_size", "800"}};
  with_file(job_of(4, 1), disk, hints, [&](const Member& self) {
    const auto later = make_ref<comm::Info>();
    later->set("striping_unit", "100");
    self.file.set_info(later.get());
    const Ref<comm::Info> info = self.file.info();
    EXPECT_EQ(info->find("striping_unit"), "700");
    EXPECT_EQ(info->find("striping_factor"), "3");
    self.interleave(10);
    Bytes data(1400);
    access_collectively(self.file, self.all_of(data, Direction::write));
  });
  EXPECT_EQ(disk.wanted_striping.unit, 512);
  EXPECT_EQ(disk.wanted_striping.factor, 8);
  EXPECT_EQ(disk.writes.size(), 8U);
  for (const auto& [offset, bytes] : disk.writes) EXPECT_TRUE(offset % 700 == 0 && bytes == 700);
}

TEST(Transfer, NoTwoAggregatorsShareAStripe) {
  Dice dice{std::mt19937_64(1)};
  for (int turn = 0; turn < 2000; ++turn) {
    Hints hints(8, 8);
    hints.aggregators = dice(1, 8);
    hints.block_bytes = dice(1, 300);
    hints.set_striping({.unit = dice(1, 300)});
    const Offset start = dice(0, 1000);
    const Stretch stretch{start, start + dice(1, 3000)};
    const Domains domains(hints, stretch);
    ASSERT_LE(domains.block_bytes(), hints.block_bytes);
    ASSERT_LT(domains.domain_of(stretch.end - 1), hints.aggregators);
    for (Offset offset = start; offset < stretch.end; offset = domains.end_of_block(offset)) {
      const Offset end = domains.end_of_block(offset);
      ASSERT_EQ(domains.end_of_domain(offset) % hints.stripe_bytes, 0);
      ASSERT_EQ(domains.domain_of(end - 1), domains.domain_of(offset));
      ASSERT_LE(end - offset, domains.block_bytes());
      ASSERT_TRUE(hints.block_bytes < hints.stripe_bytes || end % hints.stripe_bytes == 0);
    }
  }
}

TEST(Transfer, SyncWaitsForAWriteWhoseRequestIsGoneAndTellsAllRanks) {
  for (std::uint64_t seed = 1; seed <= 20; ++seed) {
    FakeDisk disk;
    disk.bad_byte = 100;
    const HintValues hints{{"romio_cb_write", seed % 2 == 0 ? "enable" : "disable"}};
    with_file(job_of(4, 2, seed), disk, hints, [&](const Member& self) {
      self.interleave(8);
      Bytes data(800);
      start_collective_access(self.file, self.all_of(data, Direction::write));
      EXPECT_REFUSED(self.file.sync(), no_space, "at byte 100: the disk is full");
      self.file.sync();
    });
  }
}

TEST(Transfer, AFaultReachesEveryRankWhoseDataItAffects) {
  for (std::uint64_t seed = 1; seed <= 60; ++seed) {
    Dice dice{std::mt19937_64(seed)};
    FakeDisk disk;
    disk.bytes.resize(5 * 800);
    disk.bad_byte = dice(0, 5 * 800 - 1);
    disk.fault = {ErrorClass::quota, "over the quota"};
    disk.maps = true;
    disk.uncached = seed % 3 == 0;
    const Count form = dice(independent, split);
    const Direction direction = dice(0, 1) == 0 ? Direction::read : Direction::write;
    const std::string words = fmt::format("'ufs:data' at byte {}: over the quota", disk.bad_byte);
    with_file(job_of(5, 2, seed), disk, {{"cb_buffer_size", "300"}, {"romio_ds_read", "disable"}},
              [&](const Member& self) {
                self.interleave(8);
                Bytes data(800);
                const auto attempt = [&] {
                  return carry_out(self, form, self.all_of(data, direction));
                };
                if (form != independent || disk.bad_byte / 8 % 5 == self.rank) {
                  EXPECT_REFUSED(attempt(), quota, words);
                } else {
                  EXPECT_EQ(attempt(), 800);
                }
              });
  }
}

TEST(Transfer, OneRanksFailureOrMistakeLeavesNobodyWaiting) {
  FakeDisk disk;
  disk.fails_to_flush = true;
  with_file(job_of(3), disk, {{"romio_cb_write", "enable"}}, [&](const Member& self) {
    EXPECT_REFUSED(self.file.sync(), no_space, "cannot flush 'ufs:data': the disk is full");
    EXPECT_REFUSED(self.set_view(self.rank == 1 ? -5 : 0, *self.byte), arg, "disp is -5");
    EXPECT_REFUSED(self.file.set_size(self.rank), not_same, "size differs");
    Bytes data{value_at(self.rank)};
    Access what = self.all_of(data, Direction::write);
    what.offset = self.rank == 0 ? -1 : self.rank;
    for (const Count form : {blocking, split}) {
      if (self.rank == 0) {
        EXPECT_REFUSED(carry_out(self, form, what), arg, "offset is -1");
      } else {
        EXPECT_EQ(carry_out(self, form, what), 1);
      }
    }
  });
  EXPECT_TRUE(disk.bytes == (Bytes{std::byte{}, value_at(1), value_at(2)}));
}

TEST(Transfer, TheSharedPointerGivesOutEachByteOnce) {
  for (std::uint64_t seed = 1; seed <= 12; ++seed) {
    FakeDisk disk;
    with_file(job_of(4, static_cast<int>(seed % 3), seed), disk, {}, [&](const Member& self) {
      Bytes data{value_at(self.rank)};
      const Access what = self.all_of(data, Direction::write, Pointer::shared);
      for (int turn = 0; turn < 10 * self.rank; ++turn) access(self.file, what);
      access_collectively(self.file, what);
    });
    ASSERT_EQ(disk.bytes.size(), 64U);
    for (int rank = 0; rank < 4; ++rank) {
      EXPECT_EQ(std::ranges::count(disk.bytes, value_at(rank)), 10 * rank + 1);
      EXPECT_EQ(disk.bytes[static_cast<std::size_t>(60 + rank)], value_at(rank));
    }
  }
}

TEST(Transfer, AtomicAccessesAreNeverMixed) {
  for (std::uint64_t seed = 1; seed <= 12; ++seed) {
    FakeDisk disk;
    disk.cuts_short = true;
    disk.locking = static_cast<FakeDisk::Locking>(seed % 3);
    with_file(job_of(4, seed % 2 == 0 ? 2 : 0, seed), disk, {{"romio_ds_read", "disable"}},
              [&](const Member& self) {
                const Ref<Datatype> tile = make_resized(*make_contiguous(5, *self.byte), 0, 9);
                tile->commit();
                self.set_view(0, *tile);
                self.file.set_atomic(true);
                for (const Count form : {independent, blocking, nonblocking, independent}) {
                  Bytes data(100, value_at(self.rank));
                  carry_out(self, form, self.all_of(data, Direction::write));
                  EXPECT_EQ(carry_out(self, form, self.all_of(data, Direction::read)), 100);
                  EXPECT_EQ(std::ranges::count(data, data[0]), 100);
                }
              });
  }
}

}  // namespace
}  // namespace tutti::io
