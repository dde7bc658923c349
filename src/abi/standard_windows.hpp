#pragma once

#include "abi/standard.hpp"

namespace tutti::abi {

struct Standard::Windows {};

}  // namespace tutti::abi
