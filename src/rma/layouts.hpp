#pragma once

#include <optional>

#include "datatype/buffer.hpp"
#include "rma/control.hpp"

// What one-sided calls need to know about a datatype at the target.

namespace tutti::rma {

using datatype::Datatype;
using datatype::ReceiveBuffer;
using datatype::SendBuffer;

/// From the lowest byte of `count` elements, at least one, to the highest. Nothing on overflow.
inline std::optional<Span> span_of(Count count, const Datatype& type) {
  Span span{type.shape().true_lower, type.shape().true_upper};
  Offset last = 0;
  if (__builtin_mul_overflow(count - 1, type.extent(), &last)) return {};
  Offset& moved = last < 0 ? span.lower : span.upper;
  if (__builtin_add_overflow(moved, last, &moved)) return {};
  return span;
}

}  // namespace tutti::rma
