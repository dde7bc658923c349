#pragma once

#include <cstddef>

#include "datatype/datatype.hpp"

// The standard's portable representation: big-endian, IEEE, and of fixed sizes. An integer that is
// wider here (long, wchar_t) keeps its low bytes; a long double travels as a 128-bit IEEE number.

namespace tutti::datatype {

/// The bytes that `count` elements take. The other two functions move exactly so many.
Count external32_size(Count count, const Datatype& type);

void pack_external32(const void* origin, Count count, const Datatype& type, std::byte* to);
void unpack_external32(const std::byte* from, void* origin, Count count, const Datatype& type);
/// Fills only the first `bytes` packed bytes of the elements, which end between two basic ones.
void unpack_external32_prefix(const std::byte* from, void* origin, Count bytes,
                              const Datatype& type);

}  // namespace tutti::datatype
