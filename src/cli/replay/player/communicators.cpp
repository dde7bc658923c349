// The constructors of communicators.

#include <algorithm>

#include "cli/replay/player/player.hpp"

namespace tutti::player {
namespace {

/// One direction of a rank's edges: their ranks, and then their weights if the graph has any.
struct Edges {
  Edges(const std::vector<Count>& list, bool has_weights)
      : numbers(to_ints(list)),
        count(to_int(std::ssize(list) / (has_weights ? 2 : 1))),
        is_weighted(has_weights) {
    std::transform(numbers.begin(), numbers.begin() + count, numbers.begin(), to_rank);
  }

  const int* weights() const {
    if (!is_weighted) return MPI_UNWEIGHTED;
    return count > 0 ? numbers.data() + count : MPI_WEIGHTS_EMPTY;
  }

  std::vector<int> numbers;
  int count;
  bool is_weighted;
};

void require_arrays(bool fit) {
  if (!fit) replay::refuse_damage("the arrays of a topology do not fit each other");
}

MPI_Comm make_subgrid(MPI_Comm grid, const Event& event) {
  int dimensions = 0;
  MPI_Cartdim_get(grid, &dimensions);
  require_arrays(std::ssize(event.first) == dimensions);
  MPI_Comm made = MPI_COMM_NULL;
  MPI_Cart_sub(grid, to_ints(event.first).data(), &made);
  return made;
}

MPI_Comm make_subset(MPI_Comm parent, const Event& event) {
  MPI_Group group = MPI_GROUP_NULL;
  MPI_Comm_group(parent, &group);
  group = subgroup(group, event.first);
  MPI_Comm made = MPI_COMM_NULL;
  if (event.verb == Verb::comm_create) {
    MPI_Comm_create(parent, group, &made);
  } else {
    MPI_Comm_create_group(parent, group, to_tag(event.tag), &made);
  }
  MPI_Group_free(&group);
  return made;
}

/// With the ranks that the recorded run's placement gave.
MPI_Comm make_placed_topology(MPI_Comm parent, const Event& event) {
  MPI_Comm placed = MPI_COMM_NULL;
  MPI_Comm_split(parent, 0, to_int(event.peer), &placed);
  MPI_Comm made = make_topology(placed, event, false);
  MPI_Comm_free(&placed);
  return made;
}

}  // namespace

MPI_Group subgroup(MPI_Group whole, const std::vector<Count>& ranks) {
  MPI_Group part = MPI_GROUP_NULL;
  MPI_Group_incl(whole, to_int(std::ssize(ranks)), to_ints(ranks).data(), &part);
  MPI_Group_free(&whole);
  return part;
}

MPI_Comm make_topology(MPI_Comm parent, const Event& event, bool may_reorder) {
  const int reorder = may_reorder ? 1 : 0;
  MPI_Comm made = MPI_COMM_NULL;
  if (event.verb == Verb::dist_graph_create) {
    const Edges in(event.first, (event.flags & flag::weighted) != 0);
    const Edges out(event.second, in.is_weighted);
    MPI_Dist_graph_create_adjacent(parent, in.count, in.numbers.data(), in.weights(), out.count,
                                   out.numbers.data(), out.weights(), MPI_INFO_NULL, reorder,
                                   &made);
    return made;
  }
  const std::vector<int> first = to_ints(event.first);
  const std::vector<int> second = to_ints(event.second);
  const int length = to_int(std::ssize(first));
  if (event.verb == Verb::cart_create) {
    require_arrays(first.size() == second.size());
    MPI_Cart_create(parent, length, first.data(), second.data(), reorder, &made);
  } else {
    require_arrays(first.empty() || first.back() == std::ssize(second));
    MPI_Graph_create(parent, length, first.data(), second.data(), reorder, &made);
  }
  return made;
}

void Player::play_constructor(const Event& event) {
  MPI_Comm& parent = handle<MPI_Comm>(event.object);
  MPI_Comm made = MPI_COMM_NULL;
  switch (event.verb) {
    case Verb::comm_dup:
      event.form == Form::blocking ? MPI_Comm_dup(parent, &made)
                                   : MPI_Comm_idup(parent, &made, &request(event).handle);
      break;
    case Verb::comm_split:
      MPI_Comm_split(parent, event.peer == replay::nobody ? MPI_UNDEFINED : to_int(event.peer),
                     to_int(event.tag), &made);
      break;
    case Verb::comm_create:
    case Verb::comm_create_group: made = make_subset(parent, event); break;
    case Verb::intercomm_create:
      MPI_Intercomm_create(parent, to_int(event.peer), handle<MPI_Comm>(event.source_tag),
                           to_int(event.source), to_int(event.tag), &made);
      break;
    case Verb::intercomm_merge: MPI_Intercomm_merge(parent, to_int(event.peer), &made); break;
    case Verb::cart_sub: made = make_subgrid(parent, event); break;
    case Verb::comm_free: MPI_Comm_free(&parent); break;
    case Verb::comm_disconnect: MPI_Comm_disconnect(&parent); break;
    default:
      // With reordering off, a topology that allows it is still weighed for the advice.
      made = (event.flags & flag::placed) != 0
                 ? make_placed_topology(parent, event)
                 : make_topology(parent, event,
                                 (event.flags & flag::may_reorder) != 0 && !shared_.reorders);
  }
  if (made != MPI_COMM_NULL) keep(event.made, made);
}

}  // namespace tutti::player
