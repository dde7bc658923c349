#pragma once

#include <functional>

#include "datatype/constructors.hpp"

namespace tutti::datatype {

/// What the constructors of `type` would have made, had each predefined type been `substitute` of
/// it. Displacements that count elements scale with them, and those in bytes stay. `constants` are
/// those that its arrays were described with.
Ref<const Datatype> substituted(
    const Datatype& type, const std::function<Ref<const Datatype>(const Datatype&)>& substitute,
    const ArrayConstants& constants);

}  // namespace tutti::datatype
