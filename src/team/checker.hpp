// What teams ask of Tutti's library for --check. Under another library, no team is checked.
#pragma once

#include <tutti/team/call.hpp>

namespace tutti::detail {

/// It is the same at all the ranks.
bool is_checked(MPI_Comm comm);

// These two are only for a team that is checked.

/// Where the program has called the team on this thread.
Site call_site();
/// As in "heat.cpp:41".
std::string line_of(const Site& site);

}  // namespace tutti::detail
