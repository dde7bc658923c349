#pragma once

#include <optional>
#include <span>
#include <vector>

#include "datatype/buffer.hpp"
#include "rma/control.hpp"

// What one-sided calls need to know about a datatype at the target.

namespace tutti::rma {

using datatype::Datatype;
using datatype::ReceiveBuffer;
using datatype::SendBuffer;

/// A type's layout in a form that can be sent. Its size follows the normalised description, and not
/// the number of runs.
std::vector<Count> encode_layout(const Datatype& type);
/// A type that packs as the encoded one does, and has no other use.
Ref<const Datatype> decode_layout(std::span<const std::byte> encoded);

/// From the lowest byte of `count` elements, at least one, to the highest. Nothing on overflow.
std::optional<Span> span_of(Count count, const Datatype& type);

/// The bytes of `buffer` that are contiguous from the packed position `first` on.
std::span<std::byte> run_at(const ReceiveBuffer& buffer, Count first);

}  // namespace tutti::rma
