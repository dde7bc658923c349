#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <unordered_map>
#include <vector>

#include "platform/transport.hpp"
#include "rig/cluster.hpp"
#include "rig/remote_memory.hpp"
#include "rig/rig.hpp"
#include "rig/scheduler.hpp"

namespace tutti::rig {

/// One rank's end of a network that delays every packet, keeps order only within a pair of ranks,
/// and refuses packets while too many of a pair's are unread. It takes every liberty of its kind.
class Network final : public platform::Transport {
 public:
  /// `ends` has every rank's end. `ring` rings a rank's doorbell.
  Network(Scheduler& scheduler, const Cluster& cluster, NetworkKind kind,
          const std::vector<Network*>& ends, int rank, std::function<void(int)> ring)
      : scheduler_(scheduler),
        cluster_(cluster),
        kind_(kind),
        ends_(ends),
        rank_(rank),
        ring_(std::move(ring)) {}

  Abilities abilities() const override;
  platform::Outlet claim(ProcessId to, Count bulk_bytes) override;
  void publish() override;
  Progress send_in_place(ProcessId to, const platform::Packet& packet, const std::byte* payload,
                         platform::RequestId id) override;
  platform::Arrival peek() override;
  void consume() override;
  void set_destinations(platform::Destinations* destinations) override {
    destinations_ = destinations;
  }
  std::uint64_t expose(ProcessId from, std::span<std::byte> buffer,
                       platform::RequestId receive) override;
  void withdraw(std::uint64_t key) override;
  bool write(ProcessId to, std::uint64_t key, std::span<const std::byte> data,
             platform::RequestId send) override;
  platform::RemoteMemory* remote_memory() override { return remote_memory_; }
  void set_remote_memory(FakeRemoteMemory& memory) { remote_memory_ = &memory; }

  /// Drops all that is under way between the two ranks, and tells both.
  void cut_off(int rank);

  /// What this rank has sent to other hosts.
  const Traffic& traffic() const { return traffic_; }

 private:
  struct Datagram {
    platform::Packet packet;
    std::vector<std::byte> bulk;
    int from;
    int to;
    bool takes_room = true;
  };
  struct Path {
    int unread = 0;
    Scheduler::Time last_arrival = 0;
    bool is_cut = false;
  };
  struct Exposed {
    std::span<std::byte> buffer;
    platform::RequestId receive;
  };

  Network& end_of(int rank) const { return *ends_[static_cast<std::size_t>(rank)]; }
  void count(int to, Count messages, Count bytes);
  void send(const std::shared_ptr<Datagram>& datagram, const std::function<void()>& on_departure);
  void arrive(const std::shared_ptr<Datagram>& datagram);
  void add_event(int from, const platform::Packet& event);

  Scheduler& scheduler_;
  const Cluster& cluster_;
  NetworkKind kind_;
  const std::vector<Network*>& ends_;
  int rank_;
  std::function<void(int)> ring_;
  platform::Destinations* destinations_ = nullptr;
  FakeRemoteMemory* remote_memory_ = nullptr;
  std::shared_ptr<Datagram> claimed_;
  std::unordered_map<int, Path> paths_;
  std::deque<std::shared_ptr<Datagram>> arrived_;
  std::map<std::uint64_t, Exposed> exposed_;
  std::uint64_t last_key_ = 0;
  Traffic traffic_;
};

}  // namespace tutti::rig
