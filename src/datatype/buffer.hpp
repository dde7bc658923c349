#pragma once

#include <cstddef>
#include <cstring>
#include <span>
#include <type_traits>

#include "base/assertion.hpp"
#include "base/types.hpp"
#include "datatype/datatype.hpp"

namespace tutti::datatype {

/// User memory, seen as the run of bytes that packing it gives. It does not keep its layout alive.
template <class Byte>
struct BasicBuffer {
  using Void = std::conditional_t<std::is_const_v<Byte>, const void, void>;

  Byte* address = nullptr;  ///< The first byte if contiguous, or else the origin of the elements.
  Count bytes = 0;
  const Datatype* layout = nullptr;  ///< Null if contiguous.
  Count skipped = 0;                 ///< Packed bytes of the elements that precede this buffer.

  static BasicBuffer raw(Void* first, Count bytes) { return {static_cast<Byte*>(first), bytes}; }

  template <class T>
  static BasicBuffer of(std::span<T> values) {
    return raw(values.data(), static_cast<Count>(values.size_bytes()));
  }

  /// `count` elements of a committed type.
  static BasicBuffer of(Void* origin, Count count, const Datatype& type) {
    auto* start = static_cast<Byte*>(origin);
    if (type.is_contiguous(count)) [[likely]] {
      return {displaced(start, type.true_lower_bound()), count * type.size()};
    }
    return {start, count * type.size(), &type};
  }

  bool contiguous() const { return layout == nullptr; }

  /// Packed bytes [first, first + length). The cut may fall anywhere, even inside a number.
  BasicBuffer window(Count first, Count length) const {
    TUTTI_ASSERT(first >= 0 && length >= 0 && first + length <= bytes);
    if (contiguous()) return {displaced(address, first), length};
    return {address, length, layout, skipped + first};
  }

  operator BasicBuffer<const std::byte>() const
    requires(!std::is_const_v<Byte>)
  {
    return {address, bytes, layout, skipped};
  }
};

using SendBuffer = BasicBuffer<const std::byte>;
using ReceiveBuffer = BasicBuffer<std::byte>;

/// The out-of-line halves of the functions below. They take a buffer's fields, which can then stay
/// in their caller's registers.
void pack_elements(const std::byte* origin, std::byte* to, const Datatype& type, Count skipped,
                   Count bytes);
void unpack_elements(std::byte* origin, const std::byte* from, const Datatype& type, Count skipped,
                     Count bytes);
void copy_scattered(const SendBuffer& from, const ReceiveBuffer& to);

/// The node of a buffer that is just one element of its layout, as most short ones are, or null.
template <class Byte>
[[gnu::always_inline]] inline const Node* sole_node(const BasicBuffer<Byte>& buffer) {
  const Pattern& pattern = buffer.layout->pattern();
  return buffer.skipped == 0 && buffer.bytes == pattern.bytes ? pattern.node : nullptr;
}

/// `pack` and `unpack` for a buffer that has a layout, with more inline.
[[gnu::always_inline]] inline void pack_scattered(const SendBuffer& from, std::byte* to) {
  if (const Node* node = sole_node(from)) {
    node->plan.move_one<Packing>(displaced(from.address, from.layout->pattern().offset), to);
  } else {
    pack_elements(from.address, to, *from.layout, from.skipped, from.bytes);
  }
}

[[gnu::always_inline]] inline void unpack_scattered(const std::byte* from,
                                                    const ReceiveBuffer& to) {
  if (const Node* node = sole_node(to)) {
    node->plan.move_one<Unpacking>(displaced(to.address, to.layout->pattern().offset), from);
  } else {
    unpack_elements(to.address, from, *to.layout, to.skipped, to.bytes);
  }
}

/// Writes all `from.bytes` packed bytes to `to`.
inline void pack(const SendBuffer& from, std::byte* to) {
  if (from.bytes == 0) return;
  if (from.contiguous()) {
    std::memcpy(to, from.address, static_cast<std::size_t>(from.bytes));
  } else {
    pack_elements(from.address, to, *from.layout, from.skipped, from.bytes);
  }
}

/// Fills `to` from `to.bytes` packed bytes, and writes none of its gaps.
inline void unpack(const std::byte* from, const ReceiveBuffer& to) {
  if (to.bytes == 0) return;
  if (to.contiguous()) {
    std::memcpy(to.address, from, static_cast<std::size_t>(to.bytes));
  } else {
    unpack_elements(to.address, from, *to.layout, to.skipped, to.bytes);
  }
}

/// Copies between buffers of equal `bytes` and any two layouts.
inline void copy(const SendBuffer& from, const ReceiveBuffer& to) {
  TUTTI_ASSERT(from.bytes == to.bytes);
  if (from.contiguous()) {
    unpack(from.address, to);
  } else if (to.contiguous()) {
    pack(from, to.address);
  } else {
    copy_scattered(from, to);
  }
}

}  // namespace tutti::datatype
