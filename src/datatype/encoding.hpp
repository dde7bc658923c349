#pragma once

#include <span>
#include <vector>

#include "datatype/datatype.hpp"

namespace tutti::datatype {

/// A type's layout in a form that another process can read. The first word counts all words. Their
/// number follows the normalised description, and not the number of runs.
std::vector<Count> encode_layout(const Datatype& type);
/// A type that packs as the encoded one does, and has no other use.
Ref<const Datatype> decode_layout(std::span<const std::byte> encoded);

}  // namespace tutti::datatype
