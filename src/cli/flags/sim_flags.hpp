#pragma once

#include "cli/flags/parser.hpp"
#include "sim/driver/options.hpp"

namespace tutti::cli {

/// Those of `tutti sim`, but for the ones of FlagParser::add_job_flags.
std::span<const Flag> sim_flag_table();

/// Nothing if the user asked for the help, which is then printed. Throws a CommandError.
std::optional<sim::SimOptions> parse_sim_flags(Arguments arguments);

}  // namespace tutti::cli
