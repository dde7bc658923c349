#include "rig/cluster.hpp"

#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <new>

#include "shm/node_memory.hpp"

namespace tutti::rig {

Cluster::Cluster(int ranks, int ranks_per_node)
    : ranks_(ranks), ranks_per_node_(ranks_per_node > 0 ? ranks_per_node : ranks) {
  for (int node = 0; first_rank(node) < ranks; ++node) {
    const std::size_t bytes = shm::NodeMemory::bytes_for(node_size(node));
    void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED) throw std::bad_alloc();
    memories_.emplace_back(static_cast<std::byte*>(start), bytes);
  }
}

Cluster::~Cluster() {
  for (const std::span<std::byte> memory : memories_) munmap(memory.data(), memory.size());
}

int Cluster::node_size(int node) const {
  return std::min(ranks_per_node_, ranks_ - first_rank(node));
}

ClusterBootstrap::ClusterBootstrap(const Cluster& cluster, int rank)
    : cluster_(cluster),
      node_(cluster.node_of(rank)),
      job_{.self = {job_id, rank},
           .size = cluster.ranks(),
           .universe_size = cluster.ranks(),
           .node_rank = rank - cluster.first_rank(node_),
           .node_size = cluster.node_size(node_),
           .host_name = fmt::format("node{}", node_),
           .host_count = cluster.node_of(cluster.ranks() - 1) + 1} {}

int ClusterBootstrap::node_rank_of(ProcessId process) const {
  return host_of(process) == node_ ? process.rank - cluster_.first_rank(node_) : undefined;
}

ProcessId ClusterBootstrap::process_at(int node_rank) const {
  return {job_id, cluster_.first_rank(node_) + node_rank};
}

std::span<std::byte> ClusterBootstrap::map_node_memory(std::size_t bytes) {
  return cluster_.memory(node_).first(bytes);
}

void ClusterBootstrap::abort(int status, std::string_view message) {
  fmt::print(stderr, "tutti: {}\n", message);
  std::_Exit(status);
}

}  // namespace tutti::rig
