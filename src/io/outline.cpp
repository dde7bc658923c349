#include "io/outline.hpp"

#include <utility>

namespace tutti::io {
namespace {

using datatype::Node;
using datatype::Pattern;

/// An outline is one of these, followed by the numbers and outlines that its comment names.
enum Mark : Count {
  run,      ///< offset, bytes
  strided,  ///< count, stride, the first copy
  indexed,  ///< count, the copy at offset 0, `count` offsets
  list,     ///< count, `count` parts
};

void append(std::vector<Count>& outline, const Copies& copies);

void append(std::vector<Count>& outline, const Pattern& pattern) {
  if (pattern.node == nullptr) {
    outline.insert(outline.end(), {run, pattern.offset, pattern.bytes});
  } else if (pattern.node->kind != Node::Kind::list) {
    append(outline, Copies::of(*pattern.node, pattern.offset));
  } else {
    outline.insert(outline.end(), {list, pattern.node->count});
    for (const Pattern& part : pattern.node->parts) {
      append(outline, Pattern{pattern.offset + part.offset, part.bytes, part.node});
    }
  }
}

void append(std::vector<Count>& outline, const Copies& copies) {
  if (copies.offsets != nullptr) {
    outline.insert(outline.end(), {indexed, copies.count});
    append(outline, copies.body);
    outline.insert(outline.end(), copies.offsets, copies.offsets + copies.count);
    return;
  }
  if (copies.count > 1) outline.insert(outline.end(), {strided, copies.count, copies.stride});
  append(outline, copies.body);
}

struct Reader {
  Pattern pattern() {
    const Count mark = number();
    const Count first = number();
    if (mark == run) return {first, number()};
    if (mark == strided) {
      const Offset stride = number();
      return layout.repeat(pattern(), first, stride);
    }
    const Pattern body = mark == indexed ? pattern() : Pattern{};
    std::vector<Pattern> parts(static_cast<std::size_t>(first), body);
    for (Pattern& part : parts) {
      if (mark == indexed) {
        part.offset += number();
      } else {
        part = pattern();
      }
    }
    return layout.concatenate(std::move(parts));
  }

  Count number() { return *next++; }

  const Count* next;
  datatype::Layout layout{};
};

}  // namespace

std::vector<Count> outline_of(const Region& region) {
  if (region.is_one_run()) return {run, region.start(), region.bytes()};
  std::vector<Count> outline{list, 0};
  region.for_each_loop([&](const Copies& copies) {
    ++outline[1];
    append(outline, copies);
  });
  return outline;
}

OutlinedRegion::OutlinedRegion(std::span<const Count> outline) {
  Reader reader{outline.data()};
  const Pattern pattern = reader.pattern();
  if (pattern.node == nullptr) {
    region_ = {pattern.offset, pattern.bytes};
    return;
  }
  // The type is only ever packed, and only its first copy, so it needs no bounds or contents.
  tile_ = make_ref<Datatype>(datatype::Shape{.size = pattern.bytes}, pattern,
                             std::move(reader.layout), datatype::Contents{});
  region_ = {*tile_, 0, 0, pattern.bytes, true};
}

}  // namespace tutti::io
