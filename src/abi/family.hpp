#pragma once

#include "base/leniency.hpp"

namespace tutti::abi {

/// That of the entry points which this library is linked with.
[[gnu::visibility("hidden")]] extern constinit const AbiFamily own_family;

}  // namespace tutti::abi
