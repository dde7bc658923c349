#pragma once

#include <string>

#include "cli/map/outcome.hpp"

namespace tutti::cli {

/// As in "16x16, periodic".
std::string describe_grid(const placement::Grid& grid);
/// As in "torus:8x8x4, 2 slots a node".
std::string describe_target(const placement::Target& target);

std::string text_report(const Outcome& outcome);
std::string json_report(const Outcome& outcome);

}  // namespace tutti::cli
