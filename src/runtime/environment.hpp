#pragma once

#include <span>
#include <string>

#include "runtime/rank.hpp"

// What a program can learn about its process and its job.

namespace tutti::runtime {

/// The contents of MPI_INFO_ENV. The keys about the job are there only after MPI_Init.
Ref<comm::Info> describe_environment(Rank& rank, std::span<const std::string> command_line);
void describe_job(Rank& rank, comm::Info& info);

/// The value of a predefined attribute, in the core's sentinels and error codes.
int predefined_attribute(Rank& rank, Key key);

}  // namespace tutti::runtime
