#pragma once

#include "abi/standard.hpp"

namespace tutti::abi {

struct Standard::Processes {
  static constexpr std::size_t max_port_name = MPI_MAX_PORT_NAME;
};

}  // namespace tutti::abi
