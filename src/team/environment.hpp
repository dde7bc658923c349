#pragma once

#include <tutti/team/call.hpp>

namespace tutti::detail {

/// Whether several threads may be in MPI at once.
bool allows_threads();

/// True only if it is certain that the process has no other thread.
bool is_only_thread();

/// A request that completes when some thread gives it to MPI_Grequest_complete.
MPI_Request start_signal();

/// For a fault that the other roles cannot be told of.
[[noreturn]] void end_job(const std::string& cause);

std::string message_of(const std::exception_ptr& error);

}  // namespace tutti::detail
