#pragma once

#include <algorithm>

#include "datatype/buffer.hpp"

namespace tutti::check {

/// A buffer as the program gave it, with its type alive. It has none if it is empty.
struct Region {
  const void* origin = nullptr;
  Count count = 0;
  Ref<const datatype::Datatype> type;

  Count bytes() const { return type ? count * type->size() : 0; }
  /// About how far its bytes are spread.
  Count span() const { return type ? std::max(bytes(), type->true_extent()) : 0; }
  datatype::SendBuffer buffer() const {
    return type ? datatype::SendBuffer::of(origin, count, *type) : datatype::SendBuffer();
  }
};

}  // namespace tutti::check
