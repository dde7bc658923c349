#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "host/bootstrap/foreign/client.hpp"
#include "host/bootstrap/host_map.hpp"

namespace tutti::host::foreign {

/// The host of each of `ranks` ranks, from PMI_process_mapping, or nothing if it cannot be read.
///
/// In "(vector,(0,2,4),(2,1,3))", a triple is the first host, a number of hosts, and the ranks that
/// each takes in turn. Newer Hydras also write a lone host's number, and "[...]x3" for repeats. The
/// whole repeats until every rank has a host. Hosts with no rank are left out of the numbering.
std::optional<std::vector<int>> parse_mapping(std::string_view text, int ranks);
std::string format_mapping(std::span<const int> host_by_rank);

/// By the launcher's mapping. If it has none, rank 0 asks all ranks where they are and tells them
/// the result, so all must call this.
HostMap find_hosts(Client& client);

}  // namespace tutti::host::foreign
