#pragma once

#include <string>

#include "profile/reordering.hpp"
#include "sim/driver/plan.hpp"
#include "sim/scheduler/outcome.hpp"

namespace tutti::sim {

/// As in "12.3 ms".
std::string format_seconds(double seconds);

/// Sentences about what a run of that length has not modelled, as far as it matters.
std::vector<std::string> list_left_out(const Omissions& omissions, Nanoseconds time,
                                       const SimPlan& plan);
/// The lines that say why a simulation failed, if it did.
std::string describe_failure(const Outcome& outcome);
/// The lines that a user at a terminal sees at the end.
std::string describe_result(const Outcome& outcome, const SimPlan& plan, double real_seconds,
                            const std::optional<profile::ReorderingGain>& gain);
std::string summary_json(const Outcome& outcome, const SimPlan& plan, const SimOptions& options,
                         std::uint64_t seed, double real_seconds,
                         const std::optional<profile::ReorderingGain>& gain);

}  // namespace tutti::sim
