#include "rma/layouts.hpp"

#include <algorithm>
#include <cstring>
#include <type_traits>
#include <unordered_map>

namespace tutti::rma {
namespace {

using datatype::Node;
using datatype::Pattern;
using datatype::Shape;

static_assert(std::is_trivially_copyable_v<Shape>);
constexpr std::size_t shape_words = divide_up(sizeof(Shape), sizeof(Count));

/// The form is the shape, the number of nodes, the type's pattern, and the nodes. A pattern names
/// its node by number, from 1, so a node that many share is sent once.
class Encoder {
 public:
  std::vector<Count> encode(const Datatype& type) {
    std::memcpy(words_.data(), &type.shape(), sizeof(Shape));
    write(type.pattern());
    // NOLINTNEXTLINE(modernize-loop-convert): the list grows meanwhile.
    for (std::size_t index = 0; index < nodes_.size(); ++index) write(*nodes_[index]);
    words_[shape_words] = std::ssize(nodes_);
    return std::move(words_);
  }

 private:
  void write(const Pattern& pattern) {
    Count number = 0;
    if (pattern.node != nullptr) {
      const auto [entry, is_new] = numbers_.try_emplace(pattern.node, std::ssize(nodes_) + 1);
      if (is_new) nodes_.push_back(pattern.node);
      number = entry->second;
    }
    words_.insert(words_.end(), {pattern.offset, pattern.bytes, number});
  }

  void write(const Node& node) {
    words_.insert(words_.end(), {static_cast<Count>(node.kind), node.count, node.runs, node.stride,
                                 std::ssize(node.offsets), std::ssize(node.parts)});
    write(node.body);
    words_.insert(words_.end(), node.offsets.begin(), node.offsets.end());
    for (const Pattern& part : node.parts) write(part);
  }

  std::vector<Count> words_ = std::vector<Count>(shape_words + 1);
  std::vector<const Node*> nodes_;
  std::unordered_map<const Node*, Count> numbers_;
};

class DecodedType final : public Datatype {
 public:
  DecodedType(const Shape& shape, const Pattern& pattern, std::vector<Node> nodes)
      : Datatype(shape, pattern, {}, {.combiner = datatype::Combiner::structure}),
        nodes_(std::move(nodes)) {}

 private:
  std::vector<Node> nodes_;
};

class Decoder {
 public:
  explicit Decoder(const std::byte* next) : next_(next) {}

  Ref<const Datatype> decode() {
    Shape shape;
    std::memcpy(static_cast<void*>(&shape), next_, sizeof shape);
    next_ += shape_words * sizeof(Count);
    nodes_.resize(read_length());
    const Pattern pattern = read_pattern();
    for (Node& node : nodes_) read_node(node);
    is_planned_.resize(nodes_.size());
    plan(pattern);
    return make_ref<DecodedType>(shape, pattern, std::move(nodes_));
  }

 private:
  Count read() {
    Count word = 0;
    std::memcpy(&word, next_, sizeof word);
    next_ += sizeof word;
    return word;
  }
  std::size_t read_length() { return static_cast<std::size_t>(read()); }

  Pattern read_pattern() {
    Pattern pattern;
    pattern.offset = read();
    pattern.bytes = read();
    if (const std::size_t number = read_length()) pattern.node = &nodes_[number - 1];
    return pattern;
  }

  void read_node(Node& node) {
    node.kind = static_cast<Node::Kind>(read());
    node.count = read();
    node.runs = read();
    node.stride = read();
    node.offsets.resize(read_length());
    node.parts.resize(read_length());
    node.body = read_pattern();
    for (Offset& offset : node.offsets) offset = read();
    for (Pattern& part : node.parts) part = read_pattern();
  }

  // A node's plans rest on those of its parts.
  void plan(const Pattern& pattern) {
    if (pattern.node == nullptr) return;
    const auto index = static_cast<std::size_t>(pattern.node - nodes_.data());
    if (is_planned_[index]) return;
    is_planned_[index] = true;
    Node& node = nodes_[index];
    plan(node.body);
    for (const Pattern& part : node.parts) plan(part);
    datatype::make_plans(node, pattern.bytes);
  }

  const std::byte* next_;
  std::vector<Node> nodes_;
  std::vector<bool> is_planned_;
};

}  // namespace

std::vector<Count> encode_layout(const Datatype& type) { return Encoder().encode(type); }

Ref<const Datatype> decode_layout(std::span<const std::byte> encoded) {
  return Decoder(encoded.data()).decode();
}

std::optional<Span> span_of(Count count, const Datatype& type) {
  Span span{type.shape().true_lower, type.shape().true_upper};
  Offset last = 0;
  if (__builtin_mul_overflow(count - 1, type.extent(), &last)) return {};
  Offset& moved = last < 0 ? span.lower : span.upper;
  if (__builtin_add_overflow(moved, last, &moved)) return {};
  return span;
}

std::span<std::byte> run_at(const ReceiveBuffer& buffer, Count first) {
  const Count rest = buffer.bytes - first;
  if (buffer.contiguous()) {
    return {displaced(buffer.address, first), static_cast<std::size_t>(rest)};
  }
  Pattern pattern = buffer.layout->pattern();
  Count position = buffer.skipped + first;
  Offset offset = position / pattern.bytes * buffer.layout->extent() + pattern.offset;
  position %= pattern.bytes;
  while (const Node* node = pattern.node) {
    Count index = 0;
    if (node->kind == Node::Kind::list) {
      index = std::ranges::upper_bound(node->offsets, position) - node->offsets.begin() - 1;
      position -= node->offsets[static_cast<std::size_t>(index)];
    } else {
      index = position / node->body.bytes;
      position %= node->body.bytes;
    }
    pattern = node->part(index);
    offset += pattern.offset;
  }
  return {displaced(buffer.address, offset + position),
          static_cast<std::size_t>(std::min(rest, pattern.bytes - position))};
}

}  // namespace tutti::rma
