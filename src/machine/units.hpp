#pragma once

#include <string_view>

// Quantities as SimGrid spells them. Each function throws an Error that quotes the text and names
// the fault, also for a figure that no machine could have.

namespace tutti::machine {

/// As in 10GBps or 1Gibps. In bytes/s, and above zero.
double parse_bandwidth(std::string_view text);
/// The same, where zero means that there is no link.
double parse_bandwidth_or_zero(std::string_view text);
/// As in 1us. In seconds, and not below zero.
double parse_time(std::string_view text);
/// The same, and at most an hour.
double parse_latency(std::string_view text);
/// As in 1Gf. In flop/s, and above zero.
double parse_speed(std::string_view text);
/// The same, for a host that may be at rest.
double parse_speed_or_zero(std::string_view text);

}  // namespace tutti::machine
