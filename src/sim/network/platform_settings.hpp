#pragma once

#include "sim/network/model.hpp"

namespace tutti::sim {

/// Applies a <prop> of a platform's <config>, other than the model's name. One of SimGrid's that
/// has no counterpart here adds to the model's `left_out`. Throws an Error for any other.
void apply_setting(std::string_view name, std::string_view value, Model& model);

/// Throws an Error unless the text is a number from 0 to 1e15.
double parse_amount(std::string_view text);

}  // namespace tutti::sim
