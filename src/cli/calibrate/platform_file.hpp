#pragma once

#include "cli/calibrate/fit.hpp"

namespace tutti::calibration {

/// What was measured and how well the platform gives it back, in indented lines.
std::string describe(const Measurements& measurements, const Fit& fitted);

/// In SimGrid's XML: one host or, if the network was measured, a cluster of `hosts`. Computing
/// takes as long on them as it does where it is measured.
std::string platform_for(const Measurements& measurements, const Fit& fitted, int hosts);

}  // namespace tutti::calibration
