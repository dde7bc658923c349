#pragma once

#include <string>

#include "cli/report/reordering.hpp"
#include "cli/sim/plan.hpp"
#include "sim/scheduler/outcome.hpp"

namespace tutti::cli {

/// As in "12.3 ms".
std::string format_seconds(double seconds);

/// The lines that say why a simulation failed, if it did.
std::string describe_failure(const sim::Outcome& outcome);
/// The lines that a user at a terminal sees at the end.
std::string describe_result(const sim::Outcome& outcome, const SimPlan& plan, double real_seconds,
                            const std::optional<report::ReorderingGain>& gain);
std::string summary_json(const sim::Outcome& outcome, const SimPlan& plan,
                         const SimOptions& options, std::uint64_t seed, double real_seconds,
                         const std::optional<report::ReorderingGain>& gain);

}  // namespace tutti::cli
