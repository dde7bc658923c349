#pragma once

#include <cstdint>
#include <forward_list>
#include <vector>

#include "base/types.hpp"
#include "datatype/plan.hpp"

namespace tutti::datatype {

/// Where some bytes lie in memory, in the order in which they are packed.
struct Pattern {
  Offset offset = 0;  ///< Of the byte that is packed first.
  Count bytes = 0;
  const Node* node = nullptr;  ///< Null for one ascending run.

  Count runs() const;
};

/// The plain data of a Node, which another process may copy in order to follow the layout.
struct NodeHead {
  enum class Kind : std::uint8_t {
    strided,  ///< `count` times `body`, `stride` apart.
    indexed,  ///< `body` at each of `count` `offsets`.
    list,     ///< `count` different `parts`.
  };

  Kind kind = Kind::strided;
  Count count = 0;
  Count runs = 0;  ///< In the whole expansion.
  Offset stride = 0;
  Pattern body;
  // Where the node's two arrays are, once it has its plans.
  const Offset* first_offset = nullptr;
  const Pattern* first_part = nullptr;
};

/// A pattern of two or more parts. Its offsets count from its first byte, so that it can be shared
/// by every type that holds it, wherever they put it.
struct Node : NodeHead {
  /// In memory for an indexed node; for a list, where each part starts in the packed bytes.
  std::vector<Offset> offsets;
  std::vector<Pattern> parts;

  Plan body_plan;  ///< Unless it is a list.
  Plan plan;
  std::vector<Pass> passes;  ///< If `plan` has any.

  Pattern part(Count index) const {
    const auto at = static_cast<std::size_t>(index);
    if (kind == Kind::list) return parts[at];
    return {kind == Kind::strided ? index * stride : offsets[at], body.bytes, body.node};
  }
};

inline Count Pattern::runs() const { return node == nullptr ? 1 : node->runs; }

/// Where the bytes of any number of elements lie. Another process may copy it too.
struct ElementLayout {
  Offset extent = 0;
  Pattern pattern;
};

/// Makes patterns in their simplest form, and owns their nodes. A pattern may also point into the
/// layouts of older types, so time and memory follow the description and not its expansion. Callers
/// have checked, with a Shape, that sizes and distances fit 64 bits.
class Layout {
 public:
  Pattern repeat(const Pattern& body, Count count, Offset stride);
  /// None of the parts is empty.
  Pattern concatenate(std::vector<Pattern> parts);

 private:
  Pattern repeat_at_offsets(const std::vector<Pattern>& parts);
  Pattern list(std::vector<Pattern> parts);

  std::forward_list<Node> nodes_;
};

}  // namespace tutti::datatype
