#include "rig/cluster.hpp"

#include <fmt/core.h>
#include <sys/mman.h>

#include <cstdlib>
#include <cstring>
#include <new>
#include <set>
#include <utility>

#include "base/error.hpp"

namespace tutti::rig {

NodeSegment::NodeSegment(Count bytes)
    : bytes_(bytes),
      start_(static_cast<std::byte*>(mmap(nullptr, static_cast<std::size_t>(bytes),
                                          PROT_READ | PROT_WRITE,
                                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0))) {
  if (start_ == MAP_FAILED) throw std::bad_alloc();
}

NodeSegment::~NodeSegment() { munmap(start_, static_cast<std::size_t>(bytes_)); }

std::byte* NodeSegment::map(Count offset, Count bytes) {
  if (offset + bytes > bytes_) refuse(offset + bytes);
  return start_ + offset;
}

void NodeSegment::clear(Count offset, Count bytes) {
  std::memset(start_ + offset, 0, static_cast<std::size_t>(bytes));
}

void NodeSegment::refuse(Count end) const {
  fail(ErrorClass::no_mem, "the node needs {} bytes, but has only {}", end, bytes_);
}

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
    node.memory = std::make_unique<NodeSegment>((node.size() + 1) * 64 * mebibyte);
  }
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

void ClusterBootstrap::abort(int status, std::string_view message) {
  fmt::print(stderr, "tutti: {}\n", message);
  std::_Exit(status);
}

}  // namespace tutti::rig
