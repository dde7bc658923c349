#pragma once

#include <string>
#include <vector>

#include "base/types.hpp"

namespace tutti::cli {

/// What was measured on this machine.
struct Measurements {
  struct Message {
    Count bytes = 0;
    double seconds = 0;  ///< One way.
  };

  std::string host_name;
  int cores = 1;
  double flops_per_second = 0;
  std::vector<Message> messages;  ///< At least two, by size.
};

/// A platform file in which a message takes the time that lies on the line between its two
/// neighbours among the measured ones, and computing takes as long as it does here.
std::string platform_for(const Measurements& measurements);

}  // namespace tutti::cli
