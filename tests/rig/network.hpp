#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <unordered_map>
#include <vector>

#include "platform/link.hpp"
#include "rig/cluster.hpp"
#include "rig/rig.hpp"
#include "rig/scheduler.hpp"

namespace tutti::rig {

/// One rank's end of a network that delays every packet, keeps order only within a pair of ranks,
/// and refuses packets while too many of a pair's are unread.
class NetworkLink final : public platform::Link {
 public:
  /// `links` has every rank's end. `ring` rings a rank's doorbell.
  NetworkLink(Scheduler& scheduler, const Cluster& cluster, const std::vector<NetworkLink*>& links,
              int rank, std::function<void(int)> ring)
      : scheduler_(scheduler),
        cluster_(cluster),
        links_(links),
        rank_(rank),
        ring_(std::move(ring)) {}

  /// An odd size, so that pieces end inside numbers.
  Count max_bulk_bytes() const override { return 9001; }
  platform::Outlet claim(ProcessId to, Count bulk_bytes) override;
  void publish() override;
  platform::Arrival peek() override;
  void consume() override;

  /// What this rank has sent to other hosts.
  const Traffic& traffic() const { return traffic_; }

 private:
  struct Datagram {
    platform::Packet packet;
    std::vector<std::byte> bulk;
    int from;
    int to;
  };
  struct Path {
    int unread = 0;
    Scheduler::Time last_arrival = 0;
  };

  void count(const Datagram& datagram);

  Scheduler& scheduler_;
  const Cluster& cluster_;
  const std::vector<NetworkLink*>& links_;
  int rank_;
  std::function<void(int)> ring_;
  std::shared_ptr<Datagram> claimed_;
  std::unordered_map<int, Path> paths_;
  std::deque<std::shared_ptr<Datagram>> arrived_;
  Traffic traffic_;
};

}  // namespace tutti::rig
