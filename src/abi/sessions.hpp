#pragma once

#include "abi/constants.hpp"

namespace tutti::abi {

struct Constants::Sessions {
  static constexpr std::size_t max_string_tag = MPI_MAX_STRINGTAG_LEN;
};

}  // namespace tutti::abi
