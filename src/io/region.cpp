#include "io/region.hpp"

#include <algorithm>

namespace tutti::io {
namespace {

using datatype::Node;
using datatype::Pattern;

Pattern placed(const Pattern& pattern, Offset origin) {
  return {origin + pattern.offset, pattern.bytes, pattern.node};
}

/// Which part of a list holds a packed byte.
std::size_t part_with(const Node& list, Count index) {
  return static_cast<std::size_t>(std::ranges::upper_bound(list.offsets, index) -
                                  list.offsets.begin() - 1);
}

Offset locate(Pattern pattern, Count index) {
  while (pattern.node != nullptr) {
    const Node& node = *pattern.node;
    if (node.kind == Node::Kind::list) {
      const std::size_t part = part_with(node, index);
      pattern = placed(node.parts[part], pattern.offset);
      index -= node.offsets[part];
    } else {
      pattern = placed(node.part(index / node.body.bytes), pattern.offset);
      index %= node.body.bytes;
    }
  }
  return pattern.offset + index;
}

/// The last part of a node that starts at or below `offset`, which is not negative.
Count last_part_from(const Node& node, Offset offset) {
  if (node.kind == Node::Kind::strided) {
    return node.stride > 0 ? std::min(offset / node.stride, node.count - 1) : node.count - 1;
  }
  if (node.kind == Node::Kind::indexed) return static_cast<Count>(part_with(node, offset));
  return std::ranges::upper_bound(node.parts, offset, {}, &Pattern::offset) - node.parts.begin() -
         1;
}

Count bytes_below(Pattern pattern, Offset limit) {
  if (limit <= pattern.offset) return 0;
  Count passed = 0;
  while (pattern.node != nullptr) {
    const Node& node = *pattern.node;
    const Count part = last_part_from(node, limit - pattern.offset);
    passed += node.kind == Node::Kind::list ? node.offsets[static_cast<std::size_t>(part)]
                                            : part * node.body.bytes;
    pattern = placed(node.part(part), pattern.offset);
  }
  return passed + std::min(limit - pattern.offset, pattern.bytes);
}

/// Reports packed bytes [skipped, skipped + bytes) of a pattern as whole loops.
struct Cutter {
  void cut(const Pattern& pattern, Count skipped, Count bytes) const {
    if (pattern.node == nullptr) return visit({{pattern.offset + skipped, bytes}});
    if (bytes == pattern.bytes) return visit({pattern});
    const Node& node = *pattern.node;
    if (node.kind != Node::Kind::list) return cut(Copies::of(node, pattern.offset), skipped, bytes);
    std::size_t part = part_with(node, skipped);
    for (skipped -= node.offsets[part]; bytes > 0; skipped = 0, ++part) {
      const Count length = std::min(bytes, node.parts[part].bytes - skipped);
      cut(placed(node.parts[part], pattern.offset), skipped, length);
      bytes -= length;
    }
  }

  void cut(const Copies& copies, Count skipped, Count bytes) const {
    const Count size = copies.body.bytes;
    const auto copy = [&](Count index) {
      return Pattern{copies.offset_of(index), size, copies.body.node};
    };
    Count index = skipped / size;
    if (const Count inside = skipped % size; inside > 0) {
      const Count length = std::min(bytes, size - inside);
      cut(copy(index++), inside, length);
      bytes -= length;
    }
    if (const Count count = bytes / size; count > 0) {
      visit(copies.offsets != nullptr ? Copies{copies.body, count, 0, copies.offsets + index}
                                      : Copies{copy(index), count, copies.stride});
      index += count;
    }
    if (bytes % size > 0) cut(copy(index), 0, bytes % size);
  }

  const std::function<void(const Copies&)>& visit;
};

}  // namespace

Copies Copies::of(const Node& node, Offset first) {
  const bool indexed = node.kind == Node::Kind::indexed;
  return {placed(node.body, first), node.count, node.stride,
          indexed ? node.offsets.data() : nullptr};
}

Region Region::window(Count first, Count length) const {
  TUTTI_ASSERT(first >= 0 && length >= 0 && first + length <= bytes_);
  if (length == 0) return {};
  if (tile_ == nullptr) return {origin_ + first, length};
  return {*tile_, origin_, skipped_ + first, length, ascending_};
}

Offset Region::offset_of(Count index) const {
  if (tile_ == nullptr) return origin_ + index;
  const Count position = skipped_ + index;
  return locate(placed(tile_->pattern(), origin_ + position / tile_->size() * tile_->extent()),
                position % tile_->size());
}

Region Region::before(Offset limit) const {
  if (bytes_ == 0 || limit <= start()) return {};
  if (limit >= end()) return *this;
  if (tile_ == nullptr) return window(0, limit - origin_);
  const Pattern first = placed(tile_->pattern(), origin_);
  const Count last_tile = (skipped_ + bytes_ - 1) / tile_->size();
  const Count tile = tile_->extent() > 0
                         ? std::min((limit - first.offset) / tile_->extent(), last_tile)
                         : last_tile;
  const Count position =
      tile * tile_->size() + bytes_below(placed(first, tile * tile_->extent()), limit);
  return window(0, std::clamp<Count>(position - skipped_, 0, bytes_));
}

Count Region::runs() const {
  if (bytes_ == 0) return 0;
  if (is_one_run()) return 1;
  Count runs = 0;
  for_each_loop([&](const Copies& copies) { runs += copies.count * copies.body.runs(); });
  return runs;
}

ReceiveBuffer Region::inside(std::byte* image, Offset first) const {
  if (is_one_run()) return {displaced(image, start() - first), bytes_};
  return {displaced(image, origin_ - first), bytes_, tile_, skipped_};
}

void Region::for_each_loop(const std::function<void(const Copies&)>& visit) const {
  if (bytes_ == 0) return;
  if (tile_ == nullptr) return visit({{origin_, bytes_}});
  Cutter{visit}.cut(Copies{.body = placed(tile_->pattern(), origin_), .stride = tile_->extent()},
                    skipped_, bytes_);
}

}  // namespace tutti::io
