#pragma once

#include <span>
#include <vector>

namespace tutti::host {

/// Which host each rank of a job is on. Hosts are numbered from 0, and each has a rank.
///
/// It keeps the runs of ranks on one host up to where the pattern repeats, so blocks and
/// round-robin layouts take a few bytes for each host.
class HostMap {
 public:
  /// All ranks on one host.
  explicit HostMap(int ranks);
  explicit HostMap(std::span<const int> host_by_rank);

  int ranks() const { return ranks_; }
  int host_count() const { return host_count_; }
  int host_of(int rank) const;
  /// In ascending order.
  std::vector<int> ranks_on(int host) const;

 private:
  struct Run {
    int first_rank;
    int host;
  };

  int ranks_;
  int period_;
  int host_count_ = 1;
  std::vector<Run> runs_;
};

}  // namespace tutti::host
