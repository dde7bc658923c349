#include "rig/rig.hpp"

#include <sys/uio.h>
#include <unistd.h>

#include <fmt/format.h>

#include <bit>
#include <cstdlib>
#include <cstring>
#include <map>
#include <unordered_map>

#include "rig/cluster.hpp"
#include "rig/network.hpp"
#include "rig/regions.hpp"

namespace tutti::rig {
namespace {

using platform::MemoryCard;
using platform::MemoryKey;
using platform::Patience;
using platform::Presence;

std::vector<int> hosts_of(const Job& job) {
  std::vector<int> hosts = job.hosts;
  for (int rank = static_cast<int>(hosts.size()); rank < job.ranks; ++rank) {
    hosts.push_back(job.ranks_per_node > 0 ? rank / job.ranks_per_node : 0);
  }
  return hosts;
}

/// A rank is one fiber, so there is nobody to keep out.
class OpenMutex final : public platform::Mutex {
 public:
  bool is_held_by_caller() const override { return true; }
  std::uintptr_t current_thread() const override { return 1; }
  std::unique_ptr<Mutex> make_another() const override { return std::make_unique<OpenMutex>(); }

 private:
  void acquire() override {}
  bool try_acquire() override { return true; }
  void release() override {}
  int release_all() override { return 1; }
  void reacquire(int /*depth*/) override {}
};

/// The parts of the platform that all ranks share.
class FakeMachine final : public platform::Clock,
                          public platform::Waiting,
                          public platform::ProcessMemory {
 public:
  explicit FakeMachine(const Job& job)
      : scheduler(job.seed),
        cluster(hosts_of(job), job.hosts_share_memory),
        direct_copy_(job.direct_copy),
        mapping_(job.mapping),
        time_per_wait_(job.time_passes ? 400'000 : 0),
        crowded_(scheduler.one_in(2)),
        jitters_(scheduler.one_in(3)) {
    for (int rank = 0; rank < job.ranks; ++rank) {
      ClusterBootstrap bootstrap(cluster, rank);
      presences_.push_back(&shm::NodeMemory(bootstrap).presence(cluster.node_rank_of(rank)));
      ranks_[presences_.back()] = rank;
    }
  }

  Presence& presence(int rank) const { return *presences_[static_cast<std::size_t>(rank)]; }

  // Jitter makes a Copier change its mind; without it, every reader seems near.
  platform::Nanoseconds now() override { return ticks_ += jitters_ ? scheduler.below(9) : 0; }
  platform::Nanoseconds resolution() override { return 1; }

  bool crowded() const override { return crowded_; }
  bool pause(Presence& /*own*/, Patience& /*patience*/) override {
    ticks_ += time_per_wait_;
    if (scheduler.one_in(2)) scheduler.yield();
    return scheduler.one_in(2);
  }
  void sleep(Presence& own, Patience& patience) override {
    if (own.doorbell.word().load() == patience.armed_value) scheduler.block();
  }
  bool give_way(Presence& /*own*/, unsigned /*count*/) override {
    ticks_ += time_per_wait_;
    scheduler.yield();
    return false;
  }
  void rest(platform::Nanoseconds /*time*/) override { scheduler.yield(); }

  OpenMutex mutex;

  MemoryCard own_card() override { return {}; }
  bool can_reach(const MemoryCard& /*other*/) override {
    return direct_copy_ != DirectCopy::denied;
  }
  bool read(const MemoryCard& /*other*/, std::uintptr_t from, std::byte* to, Count bytes) override {
    return copy(std::bit_cast<const std::byte*>(from), to, bytes);
  }
  bool write(const MemoryCard& /*other*/, const std::byte* from, std::uintptr_t to,
             Count bytes) override {
    return copy(from, std::bit_cast<std::byte*>(to), bytes);
  }

  std::byte* allocate(Count bytes, Count alignment) override {
    std::vector<std::byte> room(bytes + alignment, std::byte{0xa5});
    std::byte* block = room.data() + (-std::bit_cast<std::intptr_t>(room.data()) & (alignment - 1));
    blocks_[block] = {bytes, std::move(room)};
    return block;
  }
  void free(std::byte* block, Count /*bytes*/) override { blocks_.erase(block); }
  // A key is not the address, so that mistaking one for the other fails.
  MemoryKey key_of(const std::byte* first, Count bytes) const override {
    const auto block = blocks_.lower_bound(first);
    if (block == blocks_.end() || first - block->first + bytes > block->second.bytes) return {};
    return MemoryKey{~std::bit_cast<std::uint64_t>(first)};
  }
  std::byte* map(const MemoryCard& /*other*/, MemoryKey key) override {
    if (mapping_ == DirectCopy::denied ||
        (mapping_ == DirectCopy::fails_at_random && scheduler.one_in(3))) {
      return nullptr;
    }
    return std::bit_cast<std::byte*>(~static_cast<std::uint64_t>(key));
  }

  Scheduler scheduler;
  Cluster cluster;

 private:
  void wake(Presence& other) override { scheduler.unblock(ranks_.at(&other)); }

  bool copy(const std::byte* from, std::byte* to, Count bytes) {
    if (scheduler.one_in(2)) scheduler.yield();
    const bool fails = direct_copy_ == DirectCopy::fails_at_random && scheduler.one_in(3);
    // By the kernel, as a receiver that takes over may read a buffer that has just been freed.
    const auto length = static_cast<std::size_t>(fails ? bytes / 3 : bytes);
    const iovec source{const_cast<std::byte*>(from), length};
    const iovec target{to, length};
    return process_vm_readv(getpid(), &target, 1, &source, 1, 0) == bytes && !fails;
  }

  struct Block {
    Count bytes = 0;
    std::vector<std::byte> room;
  };

  std::map<const std::byte*, Block, std::greater<>> blocks_;
  DirectCopy direct_copy_;
  DirectCopy mapping_;
  platform::Nanoseconds time_per_wait_;
  bool crowded_;
  bool jitters_;
  platform::Nanoseconds ticks_ = 0;
  std::vector<Presence*> presences_;
  std::unordered_map<const Presence*, int> ranks_;
};

Traffic run_fibers(const Job& job, FakeMachine& machine,
                   const std::function<void(const platform::Platform&)>& body) {
  std::deque<ClusterBootstrap> bootstraps;
  std::deque<Network> link_storage;
  std::vector<Network*> links;
  Exports exports;
  std::deque<FakeRemoteMemory> remote_memories;
  RegionPost post;
  std::deque<FakeRegions> regions;
  const bool one_node = machine.cluster.node_of(0).size() == job.ranks;
  for (int rank = 0; rank < job.ranks; ++rank) {
    links.push_back(
        &link_storage.emplace_back(machine.scheduler, machine.cluster, job.network(), links, rank,
                                   [&](int other) { machine.notify(machine.presence(other)); }));
    if (job.remote_access != RemoteAccess::none) {
      links.back()->set_remote_memory(
          remote_memories.emplace_back(machine.scheduler, exports, job, rank,
                                       [&, rank] { machine.notify(machine.presence(rank)); }));
    }
    platform::Platform platform{bootstraps.emplace_back(machine.cluster, rank),
                                machine,
                                machine,
                                machine.mutex,
                                &machine,
                                one_node ? nullptr : links.back()};
    bootstraps.back().set_seats(job.seats);
    const int unlucky = job.ranks - (job.sharing == Sharing::out_of_memory ? 2 : 1);
    platform.regions = &regions.emplace_back(machine.scheduler, post,
                                             rank == unlucky ? job.sharing : Sharing::works);
    machine.scheduler.spawn([&body, platform] { body(platform); });
  }
  const std::vector<int> stuck = machine.scheduler.run();
  if (!stuck.empty()) {
    fmt::print(stderr, "deadlock of {} ranks, the first being {}, with {}\n", stuck.size(),
               stuck[0], job.describe());
    std::_Exit(EXIT_FAILURE);
  }
  Traffic total;
  for (const Network* link : links) {
    total.messages += link->traffic().messages;
    total.bytes += link->traffic().bytes;
  }
  return total;
}

}  // namespace

std::string Job::describe() const {
  const std::string layout = hosts.empty() ? fmt::format("{} per node", ranks_per_node)
                                           : fmt::format("on hosts {}", fmt::join(hosts, " "));
  return fmt::format("{} ranks, {}{}, seed {}, direct copy {}, remote access {}, algorithms \"{}\"",
                     ranks, layout, hosts_share_memory ? "" : ", no shared memory", seed,
                     static_cast<int>(direct_copy), static_cast<int>(remote_access),
                     settings.algorithms);
}

void run_on_platform(const Job& job, const std::function<void(const platform::Platform&)>& body) {
  FakeMachine machine(job);
  run_fibers(job, machine, body);
}

Traffic run(const Job& job, const std::function<void(message::Endpoint&)>& body) {
  FakeMachine machine(job);
  int running = job.ranks;
  return run_fibers(job, machine, [&](const platform::Platform& platform) {
    message::Endpoint endpoint(platform, job.settings);
    body(endpoint);
    endpoint.flush();
    // As in MPI_Finalize, a rank keeps answering until all are done.
    if (--running == 0) {
      for (int rank = 0; rank < job.ranks; ++rank) machine.notify(machine.presence(rank));
    }
    endpoint.progress().wait_until([&] { return running == 0; });
  });
}

}  // namespace tutti::rig
