#pragma once

#include "cli/report/profile.hpp"
#include "cli/report/result_file.hpp"

namespace tutti::cli::report {

/// In Chrome's trace-event format: a process for each rank, a slice for each call, and a flow for
/// each message.
void write_trace(const Profile& profile, Sink& sink);

}  // namespace tutti::cli::report
