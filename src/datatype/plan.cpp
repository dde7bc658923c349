#include "datatype/plan.hpp"

#include <algorithm>
#include <functional>
#include <span>
#include <vector>

#include "datatype/copy_kernels.hpp"
#include "datatype/layout.hpp"
#include "datatype/node_kernels.hpp"

namespace tutti::datatype {
namespace {

/// A longer list is walked part by part, as its passes would take more memory than they save time.
constexpr Count most_passes = 32;

template <class Loop>
Plan::Kernels kernels_of() {
  return {&Loop::template move<Packing, Offset>,   &Loop::template move<Packing, const Offset*>,
          &Loop::template move<Unpacking, Offset>, &Loop::template move<Unpacking, const Offset*>,
          &Loop::template move_one<Packing>,       &Loop::template move_one<Unpacking>};
}

Plan plan_of(const Pattern& pattern) {
  if (pattern.node != nullptr) return pattern.node->plan;
  Plan plan{.run_bytes = pattern.bytes};
  with_run_copier(pattern.bytes, [&]<class Run>(Run) { plan.kernels = kernels_of<Runs<Run>>(); });
  return plan;
}

/// One load and one store.
struct Move {
  Place place;
  Count width;
};

constexpr Count widest_within(Count bytes) {
  return bytes >= 16 ? 16 : bytes >= 8 ? 8 : bytes >= 4 ? 4 : 1;
}

constexpr Count narrowest_over(Count bytes) {
  return bytes > 8 ? 16 : bytes > 4 ? 8 : bytes > 1 ? 4 : 1;
}

bool is_few_moves(Count runs, Count bytes) {
  return runs <= Count{Plan::most_moves} && bytes <= 16 * Count{Plan::most_moves};
}

/// The last move of a run may overlap the one before it.
void append_moves(const Pattern& pattern, Place place, std::vector<Move>& moves) {
  place.user += pattern.offset;
  if (pattern.node != nullptr) {
    for (Count index = 0; index < pattern.node->count; ++index) {
      const Pattern part = pattern.node->part(index);
      append_moves(part, place, moves);
      place.packed += part.bytes;
    }
    return;
  }
  const Count widest = widest_within(pattern.bytes);
  for (Count done = 0; done < pattern.bytes; done += widest) {
    const Count width = std::min(widest, narrowest_over(pattern.bytes - done));
    const Count start = std::min(done, pattern.bytes - width);
    moves.push_back({{place.user + start, place.packed + start}, width});
  }
}

/// The kernels for `Chosen` and then `rest`. Widths never grow, which keeps the kernels few.
template <Count... Chosen>
Plan::Kernels kernels_for(std::span<const Move> rest) {
  if constexpr (sizeof...(Chosen) < Plan::most_moves) {
    constexpr Count last = std::min({Count{16}, Chosen...});
    if (!rest.empty()) {
      const Count width = rest[0].width;
      rest = rest.subspan(1);
      if (width == 16) return kernels_for<Chosen..., last>(rest);
      if (width == 8) return kernels_for<Chosen..., std::min(last, Count{8})>(rest);
      if (width == 4) return kernels_for<Chosen..., std::min(last, Count{4})>(rest);
      return kernels_for<Chosen..., 1>(rest);
    }
  }
  if constexpr (sizeof...(Chosen) > 0) return kernels_of<Moves<Chosen...>>();
  return {};
}

Plan plan_of(std::span<Move> moves) {
  std::ranges::sort(moves, std::greater{}, &Move::width);
  Plan plan{.kernels = kernels_for<>(moves)};
  const Place first = plan.moves[0] = moves[0].place;
  for (std::size_t index = 1; index < moves.size(); ++index) {
    const Place place = moves[index].place;
    plan.moves[index] = {place.user - first.user, place.packed - first.packed};
  }
  return plan;
}

/// The short parts share passes, and each other part has its own.
Plan plan_passes(Node& node) {
  std::vector<Move> moves;
  moves.reserve(2 * static_cast<std::size_t>(node.count));
  Count packed = 0;
  for (Count index = 0; index < node.count; ++index) {
    const Pattern part = node.part(index);
    if (is_few_moves(part.runs(), part.bytes)) {
      append_moves(part, {0, packed}, moves);
    } else {
      node.passes.push_back({{part.offset, packed}, plan_of(part)});
    }
    packed += part.bytes;
  }
  if (node.passes.empty() && moves.size() <= Plan::most_moves) return plan_of(moves);
  for (std::span<Move> rest = moves; !rest.empty();) {
    const std::size_t taken = std::min(rest.size(), Plan::most_moves);
    node.passes.push_back({{}, plan_of(rest.first(taken))});
    rest = rest.subspan(taken);
  }
  return {.kernels = kernels_of<Passes>(), .node = &node};
}

Plan plan_copies(Node& node, Count bytes) {
  const bool is_list = node.kind == Node::Kind::list;
  if (is_list ? node.count <= most_passes : is_few_moves(node.runs, bytes)) {
    return plan_passes(node);
  }
  if (is_list) return {.kernels = kernels_of<LongLists>(), .node = &node};
  if (node.kind == Node::Kind::indexed) {
    return {.kernels = kernels_of<Nests<Node::Kind::indexed>>(), .node = &node};
  }
  Plan plan{.kernels = kernels_of<Nests<Node::Kind::strided>>(), .node = &node};
  if (node.body.node == nullptr && node.count <= prefetch_distance) {
    with_run_copier(node.body.bytes,
                    [&]<class Run>(Run) { plan.kernels = kernels_of<ShortVectors<Run>>(); });
  }
  return plan;
}

}  // namespace

void make_plans(Node& node, Count bytes) {
  node.first_offset = node.offsets.data();
  node.first_part = node.parts.data();
  if (node.kind != Node::Kind::list) node.body_plan = plan_of(node.body);
  node.plan = plan_copies(node, bytes);
}

}  // namespace tutti::datatype
