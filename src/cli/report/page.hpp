#pragma once

#include "cli/report/profile.hpp"
#include "cli/report/result_file.hpp"

namespace tutti::cli::report {

/// One HTML file that needs no other. Its script draws from the figures that it holds as JSON.
void write_page(const Profile& profile, Sink& sink);

}  // namespace tutti::cli::report
