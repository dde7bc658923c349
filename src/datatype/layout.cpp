#include "datatype/layout.hpp"

#include <algorithm>
#include <utility>

#include "base/assertion.hpp"

namespace tutti::datatype {
namespace {

/// Nested lists are flattened up to this length, so that runs merge across a struct's members.
constexpr Count short_list = 32;

bool is_kind(const Pattern& pattern, Node::Kind kind) {
  return pattern.node != nullptr && pattern.node->kind == kind;
}

bool adjoin(const Pattern& first, const Pattern& second) {
  return first.node == nullptr && second.node == nullptr &&
         first.offset + first.bytes == second.offset;
}

/// Whether two patterns differ only in where they lie.
bool alike(const Pattern& first, const Pattern& second) {
  return first.bytes == second.bytes && first.node == second.node;
}

bool all_alike(const std::vector<Pattern>& parts) {
  return std::ranges::all_of(parts, [&](const Pattern& part) { return alike(part, parts[0]); });
}

void flatten_if_short(std::vector<Pattern>& parts) {
  Count length = 0;
  for (const Pattern& part : parts) {
    length += is_kind(part, Node::Kind::list) ? part.node->count : 1;
    if (length > short_list) return;
  }
  if (length == std::ssize(parts)) return;
  std::vector<Pattern> flat;
  flat.reserve(static_cast<std::size_t>(length));
  for (const Pattern& part : parts) {
    if (!is_kind(part, Node::Kind::list)) {
      flat.push_back(part);
      continue;
    }
    for (const Pattern& inner : part.node->parts) {
      flat.push_back({part.offset + inner.offset, inner.bytes, inner.node});
    }
  }
  parts = std::move(flat);
}

void merge_runs(std::vector<Pattern>& parts) {
  std::size_t last = 0;
  for (std::size_t index = 1; index < parts.size(); ++index) {
    if (adjoin(parts[last], parts[index])) {
      parts[last].bytes += parts[index].bytes;
    } else {
      parts[++last] = parts[index];
    }
  }
  parts.resize(last + 1);
}

// A run of unpredictable length costs about as much as eight short ones of a fixed length.
bool merging_pays(const std::vector<Pattern>& equal_parts) {
  if (std::ssize(equal_parts) <= short_list) return equal_parts[0].node == nullptr;
  std::size_t merged = 1;
  for (std::size_t index = 1; index < equal_parts.size(); ++index) {
    if (!adjoin(equal_parts[index - 1], equal_parts[index])) ++merged;
  }
  return merged * std::max<std::size_t>(1, 64 / static_cast<std::size_t>(equal_parts[0].bytes)) <
         equal_parts.size();
}

}  // namespace

Pattern Layout::repeat(const Pattern& body, Count count, Offset stride) {
  if (count == 0 || body.bytes == 0) return {};
  if (count == 1) return body;
  const Count bytes = count * body.bytes;
  if (body.node == nullptr && stride == body.bytes) return {body.offset, bytes};

  Node& node = nodes_.emplace_front();
  node.runs = count * body.runs();
  Offset inner_span = 0;
  if (is_kind(body, Node::Kind::strided) &&
      !__builtin_mul_overflow(body.node->count, body.node->stride, &inner_span) &&
      inner_span == stride) {
    node.count = count * body.node->count;
    node.stride = body.node->stride;
    node.body = body.node->body;
  } else {
    node.count = count;
    node.stride = stride;
    node.body = {0, body.bytes, body.node};
  }
  make_plans(node, bytes);
  return {body.offset, bytes, &node};
}

Pattern Layout::concatenate(std::vector<Pattern> parts) {
  if (parts.empty()) return {};
  if (!all_alike(parts) || merging_pays(parts)) {
    flatten_if_short(parts);
    merge_runs(parts);
  }
  if (parts.size() == 1) return parts[0];
  return all_alike(parts) ? repeat_at_offsets(parts) : list(std::move(parts));
}

Pattern Layout::repeat_at_offsets(const std::vector<Pattern>& parts) {
  const Pattern& first = parts[0];
  const Count count = std::ssize(parts);
  const Offset stride = parts[1].offset - first.offset;
  const auto uneven = [stride](const Pattern& part, const Pattern& next) {
    return next.offset - part.offset != stride;
  };
  if (std::ranges::adjacent_find(parts, uneven) == parts.end()) return repeat(first, count, stride);

  Node& node = nodes_.emplace_front();
  node.kind = Node::Kind::indexed;
  node.count = count;
  node.runs = count * first.runs();
  node.body = {0, first.bytes, first.node};
  node.offsets.reserve(parts.size());
  for (const Pattern& part : parts) node.offsets.push_back(part.offset - first.offset);
  make_plans(node, count * first.bytes);
  return {first.offset, count * first.bytes, &node};
}

Pattern Layout::list(std::vector<Pattern> parts) {
  Node& node = nodes_.emplace_front();
  Pattern whole{parts[0].offset, 0, &node};
  node.kind = Node::Kind::list;
  node.count = std::ssize(parts);
  node.offsets.reserve(parts.size());
  for (Pattern& part : parts) {
    TUTTI_ASSERT(part.bytes > 0);
    part.offset -= whole.offset;
    node.offsets.push_back(whole.bytes);
    node.runs += part.runs();
    whole.bytes += part.bytes;
  }
  node.parts = std::move(parts);
  make_plans(node, whole.bytes);
  return whole;
}

}  // namespace tutti::datatype
