#pragma once

#include "abi/constants.hpp"

namespace tutti::abi {

struct Constants::Processes {
  static constexpr std::size_t max_port_name = MPI_MAX_PORT_NAME;
};

}  // namespace tutti::abi
