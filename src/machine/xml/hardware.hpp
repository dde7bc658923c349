#pragma once

#include "machine/cluster.hpp"
#include "machine/xml/element.hpp"

// Reads the attributes that describe hosts and clusters.

namespace tutti::machine::xml {

/// From `speed`, `pstate` and `core`.
Host read_host(const Element& element);
/// Reads a <disk>.
Disk read_disk(const Element& disk);
/// From `prefix`, `radical` and `suffix`.
HostNames read_host_names(const Element& element);
/// Reads a <cluster>. See make_fat_tree for the count.
ClusterPlan read_cluster(const Element& cluster, int earlier_fat_tree_hosts);

}  // namespace tutti::machine::xml
