#pragma once

#include "base/leniency.hpp"
#include "op/operation.hpp"

namespace tutti::op {

enum class Use : bool { reduction, accumulate };

/// For a predefined operation that has no kernel for `basic`: the type of the same size whose
/// kernel computes what other libraries do. Fails with ErrorClass::op unless that is tolerated.
datatype::Basic substitute_for(datatype::Basic basic, const Operation& operation, Use use,
                               const Leniency& leniency);

}  // namespace tutti::op
