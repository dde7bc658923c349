#pragma once

#include "profile/profile.hpp"

namespace tutti::profile {

/// The page's section on the timed region. Empty if no rank entered one.
std::string region_html(const Profile& profile);

}  // namespace tutti::profile
