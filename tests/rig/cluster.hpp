#pragma once

#include <limits>
#include <memory>
#include <unordered_map>
#include <vector>

#include "platform/bootstrap.hpp"

namespace tutti::rig {

inline constexpr JobId job_id = 0x7e57;

/// One mapping for all ranks of a node, so that ThreadSanitizer sees them share it.
class NodeSegment final : public platform::Segment {
 public:
  explicit NodeSegment(Count bytes);
  NodeSegment(const NodeSegment&) = delete;
  NodeSegment& operator=(const NodeSegment&) = delete;
  ~NodeSegment();

  Count size() const override { return bytes_; }
  Count address_space() const override { return std::numeric_limits<Count>::max(); }
  std::byte* map(Count offset, Count bytes) override;
  void unmap(Count /*offset*/) override {}
  void clear(Count offset, Count bytes) override;
  [[noreturn]] void refuse(Count end) const override;

 private:
  Count bytes_;
  std::byte* start_;
};

/// Hosts and nodes, with the nodes' shared memory, inside this process. A node is the ranks that
/// share memory: those of a host, or a single one.
class Cluster {
 public:
  /// `hosts` has each rank's host.
  Cluster(std::vector<int> hosts, bool hosts_share_memory);
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;
  ~Cluster() = default;

  struct Node {
    int size() const { return static_cast<int>(ranks.size()); }

    std::vector<int> ranks;
    std::unique_ptr<NodeSegment> memory;
  };

  int ranks() const { return static_cast<int>(hosts_.size()); }
  int host_count() const { return host_count_; }
  int host_of(int rank) const { return hosts_[rank]; }
  const Node& node_of(int rank) const {
    return nodes_.at(hosts_share_memory_ ? hosts_[rank] : rank);
  }
  int node_rank_of(int rank) const { return node_ranks_[rank]; }

 private:
  std::vector<int> hosts_;
  bool hosts_share_memory_;
  int host_count_;
  std::unordered_map<int, Node> nodes_;
  std::vector<int> node_ranks_;
};

class ClusterBootstrap final : public platform::Bootstrap {
 public:
  ClusterBootstrap(const Cluster& cluster, int rank);

  const platform::JobInfo& job() const override { return job_; }
  int host_of(ProcessId process) const override { return cluster_.host_of(process.rank); }
  void set_seats(std::span<const platform::Seat> seats) { seats_ = seats; }
  std::optional<platform::Seat> seat_of(ProcessId process) const override {
    return seats_.empty() ? std::nullopt : std::optional(seats_[process.rank]);
  }
  int node_rank_of(ProcessId process) const override;
  ProcessId process_at(int node_rank) const override;
  platform::Segment& node_segment() override { return *node_.memory; }
  void set_active(bool /*active*/) override {}
  [[noreturn]] void abort(int status, std::string_view message) override;

 private:
  const Cluster& cluster_;
  const Cluster::Node& node_;
  platform::JobInfo job_;
  std::span<const platform::Seat> seats_;
};

}  // namespace tutti::rig
