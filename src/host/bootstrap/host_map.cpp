#include "host/bootstrap/host_map.hpp"

#include <algorithm>

namespace tutti::host {
namespace {

/// The shortest shift under which the sequence repeats, by Knuth, Morris and Pratt's borders.
int period_of(std::span<const int> hosts) {
  std::vector<int> borders(hosts.size());
  for (std::size_t index = 1; index < hosts.size(); ++index) {
    int border = borders[index - 1];
    while (border > 0 && hosts[index] != hosts[border]) border = borders[border - 1];
    borders[index] = hosts[index] == hosts[border] ? border + 1 : 0;
  }
  return static_cast<int>(hosts.size()) - borders.back();
}

}  // namespace

HostMap::HostMap(int ranks) : ranks_(ranks), period_(ranks), runs_{{0, 0}} {}

HostMap::HostMap(std::span<const int> host_by_rank)
    : ranks_(static_cast<int>(host_by_rank.size())), period_(period_of(host_by_rank)) {
  for (int rank = 0; rank < period_; ++rank) {
    const int host = host_by_rank[rank];
    if (runs_.empty() || runs_.back().host != host) runs_.push_back({rank, host});
    host_count_ = std::max(host_count_, host + 1);
  }
}

int HostMap::host_of(int rank) const {
  return std::prev(std::ranges::upper_bound(runs_, rank % period_, {}, &Run::first_rank))->host;
}

std::vector<int> HostMap::ranks_on(int host) const {
  std::vector<int> ranks;
  for (int start = 0; start < ranks_; start += period_) {
    for (std::size_t index = 0; index < runs_.size(); ++index) {
      if (runs_[index].host != host) continue;
      const int end = index + 1 < runs_.size() ? runs_[index + 1].first_rank : period_;
      for (int rank = start + runs_[index].first_rank; rank < std::min(start + end, ranks_);
           ++rank) {
        ranks.push_back(rank);
      }
    }
  }
  return ranks;
}

}  // namespace tutti::host
