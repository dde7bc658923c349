#include "rig/cluster.hpp"

#include <fmt/core.h>
#include <sys/mman.h>

#include <cstdlib>
#include <new>
#include <set>
#include <utility>

#include "shm/node_memory.hpp"

namespace tutti::rig {

Cluster::Cluster(std::vector<int> hosts, bool hosts_share_memory)
    : hosts_(std::move(hosts)),
      hosts_share_memory_(hosts_share_memory),
      host_count_(static_cast<int>(std::set(hosts_.begin(), hosts_.end()).size())) {
  for (int rank = 0; rank < ranks(); ++rank) {
    Node& node = nodes_[hosts_share_memory ? host_of(rank) : rank];
    node_ranks_.push_back(node.size());
    node.ranks.push_back(rank);
  }
  for (auto& [id, node] : nodes_) {
    const std::size_t bytes = shm::NodeMemory::bytes_for(node.size());
    void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED) throw std::bad_alloc();
    node.memory = {static_cast<std::byte*>(start), bytes};
  }
}

Cluster::~Cluster() {
  for (const auto& [id, node] : nodes_) munmap(node.memory.data(), node.memory.size());
}

ClusterBootstrap::ClusterBootstrap(const Cluster& cluster, int rank)
    : cluster_(cluster),
      node_(cluster.node_of(rank)),
      job_{.self = {job_id, rank},
           .size = cluster.ranks(),
           .universe_size = cluster.ranks(),
           .node_rank = cluster.node_rank_of(rank),
           .node_size = node_.size(),
           .host_name = fmt::format("node{}", cluster.host_of(rank)),
           .host_count = cluster.host_count()} {}

int ClusterBootstrap::node_rank_of(ProcessId process) const {
  return &cluster_.node_of(process.rank) == &node_ ? cluster_.node_rank_of(process.rank)
                                                   : undefined;
}

ProcessId ClusterBootstrap::process_at(int node_rank) const {
  return {job_id, node_.ranks[node_rank]};
}

std::span<std::byte> ClusterBootstrap::map_node_memory(std::size_t bytes) {
  return node_.memory.first(bytes);
}

void ClusterBootstrap::abort(int status, std::string_view message) {
  fmt::print(stderr, "tutti: {}\n", message);
  std::_Exit(status);
}

}  // namespace tutti::rig
