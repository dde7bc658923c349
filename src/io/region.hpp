#pragma once

#include <functional>

#include "datatype/buffer.hpp"

namespace tutti::io {

using datatype::Datatype;
using datatype::ReceiveBuffer;

/// Whole copies of a pattern: one of a datatype's loops, or a stretch of one.
struct Copies {
  /// `node` is strided or indexed, and its first byte is at `first`.
  static Copies of(const datatype::Node& node, Offset first);

  Offset offset_of(Count index) const {
    return body.offset + (offsets != nullptr ? offsets[index] : index * stride);
  }

  datatype::Pattern body;
  Count count = 1;
  Offset stride = 0;
  const Offset* offsets = nullptr;  ///< In place of a stride.
};

/// The bytes of a file that an access moves, in its order: a window on copies of a datatype. Any
/// part is found by descending the type's loops, so nothing is ever listed. It does not keep the
/// type alive.
class Region {
 public:
  Region() = default;
  /// One run.
  Region(Offset first, Count bytes) : origin_(first), bytes_(bytes) {}
  /// `ascending` says that each byte lies after the one before it.
  Region(const Datatype& tile, Offset origin, Count skipped, Count bytes, bool ascending)
      : tile_(&tile), origin_(origin), skipped_(skipped), bytes_(bytes), ascending_(ascending) {}

  Count bytes() const { return bytes_; }
  bool ascending() const { return ascending_; }
  Region window(Count first, Count length) const;
  Region after(Count first) const { return window(first, bytes_ - first); }

  Offset offset_of(Count index) const;
  /// The next three are for an ascending region, and the first two for one that is not empty.
  Offset start() const { return offset_of(0); }
  Offset end() const { return offset_of(bytes_ - 1) + 1; }
  /// The part that lies below `limit`.
  Region before(Offset limit) const;

  bool is_one_run() const { return tile_ == nullptr || (ascending_ && end() - start() == bytes_); }
  /// May count runs that adjoin apart.
  Count runs() const;

  /// The region's bytes in a copy of the file, whose byte `first` is at `image`.
  ReceiveBuffer inside(std::byte* image, Offset first) const;

  /// Cuts the region into the fewest whole loops.
  void for_each_loop(const std::function<void(const Copies&)>& visit) const;

  /// Calls `visit(offset, bytes)` for each run, in order.
  template <class Visit>
  void for_each_run(Visit visit) const {
    Offset start = 0;
    Offset end = 0;
    auto join = [&](Offset offset, Count bytes) {
      if (offset != end) {
        if (start != end) visit(start, end - start);
        start = offset;
      }
      end = offset + bytes;
    };
    for_each_loop([&](const Copies& copies) { expand(copies, join); });
    if (start != end) visit(start, end - start);
  }

 private:
  template <class Visit>
  static void expand(const Copies& copies, Visit& visit) {
    const datatype::Node* node = copies.body.node;
    for (Count index = 0; index < copies.count; ++index) {
      const Offset first = copies.offset_of(index);
      if (node == nullptr) {
        visit(first, copies.body.bytes);
      } else if (node->kind != datatype::Node::Kind::list) {
        expand(Copies::of(*node, first), visit);
      } else {
        for (const datatype::Pattern& part : node->parts) {
          expand({{first + part.offset, part.bytes, part.node}}, visit);
        }
      }
    }
  }

  const Datatype* tile_ = nullptr;  ///< Null for one run.
  Offset origin_ = 0;
  Count skipped_ = 0;
  Count bytes_ = 0;
  bool ascending_ = true;
};

}  // namespace tutti::io
