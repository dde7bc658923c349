#pragma once

#include <span>

#include "collective/cost_model.hpp"
#include "sim/network/model.hpp"

namespace tutti::sim {

/// What the choice of collective algorithms needs to know of a machine. It follows the routes among
/// `hosts`, which has the host of each rank, and leaves out any route that is missing.
collective::CostModel calibrate(const machine::Machine& machine, const Model& model,
                                std::span<const machine::HostId> hosts);

}  // namespace tutti::sim
