#pragma once

#include "abi/standard.hpp"

namespace tutti::abi {

struct Standard::Sessions {
  static constexpr std::size_t max_string_tag = MPI_MAX_STRINGTAG_LEN;
};

}  // namespace tutti::abi
