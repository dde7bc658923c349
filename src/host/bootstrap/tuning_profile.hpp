#pragma once

#include <array>
#include <string>
#include <string_view>

#include "base/settings.hpp"

namespace tutti::host {

/// All that a profile may set. Each decides only how a sender moves bytes inside its host, so hosts
/// with different profiles agree on every algorithm, and on every bit of a sum.
inline constexpr std::array<std::string_view, 4> tunable_settings{
    "bypass_cache", "smallest_piece", "largest_piece", "smallest_single_copy"};

/// Where this user keeps the profile for this model of processor, so that the equal nodes of a
/// cluster share one. Empty if there is no home folder.
std::string own_profile_path(const FindVariable& find);

/// The file that `settings` name, or else the user's own if it exists. Empty if there is none.
std::string profile_in_force(const Settings& settings, const FindVariable& find);

/// The defaults, overridden by the profile in force, and that by the variables. Throws an Error
/// that names the file and line if the profile is bad.
Settings tuned_settings(const FindVariable& find);

/// A profile with the tunable ones among `settings`. Defaults are comments, so that those of a
/// later Tutti take their place.
std::string profile_text(const Settings& settings);

}  // namespace tutti::host
