#pragma once

#include <optional>

#include "host/bootstrap/admission.hpp"

namespace tutti::host {

/// Throws an Error if the environment shows that another launcher started this process as one of
/// several. Each would otherwise compute alone, as rank 0 of 1, and nobody would be told.
std::optional<Admission> join_foreign_launcher();

}  // namespace tutti::host
