#pragma once

#include "abi/standard.hpp"

namespace tutti::abi {

struct Standard::Files {};

}  // namespace tutti::abi
