#pragma once

#include <span>
#include <vector>

#include "platform/bootstrap.hpp"

namespace tutti::rig {

inline constexpr JobId job_id = 0x7e57;

/// Nodes of consecutive ranks, with their shared memory, inside this process.
class Cluster {
 public:
  Cluster(int ranks, int ranks_per_node);
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;
  ~Cluster();

  int ranks() const { return ranks_; }
  int node_of(int rank) const { return rank / ranks_per_node_; }
  int first_rank(int node) const { return node * ranks_per_node_; }
  int node_size(int node) const;
  std::span<std::byte> memory(int node) const { return memories_[static_cast<std::size_t>(node)]; }

 private:
  int ranks_;
  int ranks_per_node_;
  std::vector<std::span<std::byte>> memories_;
};

class ClusterBootstrap final : public platform::Bootstrap {
 public:
  ClusterBootstrap(const Cluster& cluster, int rank);

  const platform::JobInfo& job() const override { return job_; }
  int host_of(ProcessId process) const override { return cluster_.node_of(process.rank); }
  int node_rank_of(ProcessId process) const override;
  ProcessId process_at(int node_rank) const override;
  std::span<std::byte> map_node_memory(std::size_t bytes) override;
  void set_active(bool /*active*/) override {}
  [[noreturn]] void abort(int status, std::string_view message) override;

 private:
  const Cluster& cluster_;
  int node_;
  platform::JobInfo job_;
};

}  // namespace tutti::rig
