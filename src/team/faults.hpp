// What a role can find wrong with its own arguments. Each function returns the cause, or nothing.
#pragma once

#include <span>
#include <tutti/team/call.hpp>

namespace tutti::detail {

std::string fault_in(const Call& call, int role, int size);

/// Compares what a `v` form expects with the counts that the senders have announced.
std::string fault_in_expectation(const Call& call, std::span<const Count> announced);

}  // namespace tutti::detail
