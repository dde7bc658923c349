#include "transport/remote_layout.hpp"

#include <algorithm>

namespace tutti::transport {

using NodeKind = datatype::NodeHead::Kind;

bool RemoteLayout::walk(const datatype::ElementLayout* remote, Count first, Count length) {
  datatype::ElementLayout element;
  return read_(remote, &element, sizeof element) &&
         repeat(0, element.pattern, element.extent, first, length);
}

RemoteLayout::Copy* RemoteLayout::copy_of(const datatype::NodeHead* node) {
  const auto [entry, is_new] = nodes_.try_emplace(node);
  Copy& copy = entry->second;
  return !is_new || read_(node, &copy.head, sizeof copy.head) ? &copy : nullptr;
}

/// Makes the node's stretch include `index`.
bool RemoteLayout::load(Copy& node, Count index) {
  constexpr Count stretch = 512;
  if (index >= node.first && index < node.first + std::ssize(node.offsets)) return true;
  node.first = index / stretch * stretch;
  const Count count = std::min(stretch, node.head.count - node.first);
  const auto read_array = [&]<class T>(const T* remote, std::vector<T>& copy) {
    copy.resize(static_cast<std::size_t>(count));
    return read_(remote + node.first, copy.data(), count * Count{sizeof(T)});
  };
  return read_array(node.head.first_offset, node.offsets) &&
         (node.head.kind != NodeKind::list || read_array(node.head.first_part, node.parts));
}

/// Turns `first`, a position in a list's packed bytes, into a part and a position in that.
bool RemoteLayout::find_in_list(Copy& node, Count& index, Count& first) {
  Offset start = 0;
  index = 0;
  for (Count end = first > 0 ? node.head.count : 1; end - index > 1;) {
    const Count middle = index + (end - index) / 2;
    if (!load(node, middle)) return false;
    const Offset found = node.offsets[static_cast<std::size_t>(middle - node.first)];
    if (found <= first) start = found;
    (found <= first ? index : end) = middle;
  }
  first -= start;
  return true;
}

/// For copies of `body` that lie `stride` apart.
bool RemoteLayout::repeat(Offset origin, const Pattern& body, Offset stride, Count first,
                          Count length) {
  Count index = first / body.bytes;
  for (first %= body.bytes; length > 0; ++index, first = 0) {
    const Count bytes = std::min(length, body.bytes - first);
    if (!walk(origin + index * stride, body, first, bytes)) return false;
    length -= bytes;
  }
  return true;
}

bool RemoteLayout::walk(Offset origin, const Pattern& pattern, Count first, Count length) {
  origin += pattern.offset;
  if (pattern.node == nullptr) return visit_(origin + first, length);
  Copy* node = copy_of(pattern.node);
  if (node == nullptr) return false;
  const Pattern body{0, node->head.body.bytes, node->head.body.node};
  const NodeKind kind = node->head.kind;
  if (kind == NodeKind::strided) return repeat(origin, body, node->head.stride, first, length);
  Count index = 0;
  if (kind == NodeKind::indexed) {
    index = first / body.bytes;
    first %= body.bytes;
  } else if (!find_in_list(*node, index, first)) {
    return false;
  }
  for (; length > 0; ++index, first = 0) {
    if (!load(*node, index)) return false;
    const auto at = static_cast<std::size_t>(index - node->first);
    const Pattern part = kind == NodeKind::list ? node->parts[at]
                                                : Pattern{node->offsets[at], body.bytes, body.node};
    const Count bytes = std::min(length, part.bytes - first);
    if (!walk(origin, part, first, bytes)) return false;
    length -= bytes;
  }
  return true;
}

}  // namespace tutti::transport
