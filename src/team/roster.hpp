#pragma once

#include <tutti/team/roster.hpp>

namespace tutti::detail {

/// What the places that join a roster meet under.
std::string tag_of(const Roster& roster);

}  // namespace tutti::detail
