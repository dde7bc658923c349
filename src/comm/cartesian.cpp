#include "comm/cartesian.hpp"

#include <algorithm>
#include <ranges>

#include "comm/arrangement.hpp"
#include "comm/derivation.hpp"

namespace tutti::comm {
namespace {

using Axis = Cartesian::Axis;

Count wrapped(Count coordinate, int length) { return (coordinate % length + length) % length; }

int checked_size(const Communicator& parent, Grid grid) {
  for (std::size_t index = 0; index < grid.lengths.size(); ++index) {
    if (grid.lengths[index] <= 0) {
      fail(ErrorClass::dims, "dims[{}] is {}, but must be at least 1", index, grid.lengths[index]);
    }
  }
  Count size = 1;
  for (const int length : grid.lengths) {
    size *= length;
    if (size > parent.size()) {
      fail(ErrorClass::arg, "dims makes a grid of at least {} ranks, but the communicator has {}",
           size, parent.size());
    }
  }
  return static_cast<int>(size);
}

Order order_for(const Communicator& parent, Grid grid) {
  placement::Grid shape;
  for (std::size_t index = 0; index < grid.lengths.size(); ++index) {
    shape.axes.push_back({grid.lengths[index], grid.periods[index] != 0});
  }
  return find_order(parent, shape);
}

platform::TopologyPart part_of(Grid grid, int size) {
  return {.vertices = size,
          .lengths = {grid.lengths.begin(), grid.lengths.end()},
          .periods = {grid.periods.begin(), grid.periods.end()}};
}

/// Adds the processes that differ from rank `corner` only along `axes`, in row-major order.
void add_subgrid(group::Builder& builder, const group::Group& grid, std::span<const Axis> axes,
                 int corner) {
  int size = 1;
  for (const Axis& axis : axes) size *= axis.length;
  for (int member = 0; member < size; ++member) {
    int rank = corner;
    int rest = member;
    for (const Axis& axis : std::views::reverse(axes)) {
      rank += rest % axis.length * axis.stride;
      rest /= axis.length;
    }
    builder.add(grid.at(rank));
  }
}

}  // namespace

Cartesian::Cartesian(std::vector<Axis> axes, int rank) : axes_(std::move(axes)), rank_(rank) {
  for (Axis& axis : std::views::reverse(axes_)) {
    axis.stride = size_;
    axis.coordinate = rank / size_ % axis.length;
    size_ *= axis.length;
  }
  neighbours_.reserve(2 * axes_.size());
  for (const Axis& axis : axes_) {
    neighbours_.push_back(rank_along(axis, -1));
    neighbours_.push_back(rank_along(axis, 1));
  }
}

void Cartesian::get(std::span<int> lengths, std::span<int> periods,
                    std::span<int> coordinates) const {
  const std::size_t count =
      std::min({axes_.size(), lengths.size(), periods.size(), coordinates.size()});
  for (std::size_t index = 0; index < count; ++index) {
    lengths[index] = axes_[index].length;
    periods[index] = axes_[index].periodic ? 1 : 0;
    coordinates[index] = axes_[index].coordinate;
  }
}

void Cartesian::coordinates_of(int rank, std::span<int> coordinates) const {
  if (rank < 0 || rank >= size_) {
    fail(ErrorClass::rank, "rank is {}, but the grid has {} ranks", rank, size_);
  }
  for (std::size_t index = 0; index < std::min(axes_.size(), coordinates.size()); ++index) {
    coordinates[index] = rank / axes_[index].stride % axes_[index].length;
  }
}

int Cartesian::rank_at(std::span<const int> coordinates) const {
  TUTTI_ASSERT(coordinates.size() == axes_.size());
  int rank = 0;
  for (std::size_t index = 0; index < axes_.size(); ++index) {
    const Axis& axis = axes_[index];
    const auto coordinate = static_cast<int>(wrapped(coordinates[index], axis.length));
    if (!axis.periodic && coordinate != coordinates[index]) {
      fail(ErrorClass::arg,
           "coords[{}] is {}, but that dimension has length {} and is not periodic", index,
           coordinates[index], axis.length);
    }
    rank += coordinate * axis.stride;
  }
  return rank;
}

Cartesian::Shift Cartesian::shift(int direction, int displacement) const {
  if (direction < 0 || direction >= dimensions()) {
    fail(ErrorClass::arg, "direction is {}, but the grid has {} dimensions", direction,
         dimensions());
  }
  const Axis& axis = axes_[static_cast<std::size_t>(direction)];
  return {rank_along(axis, -Count{displacement}), rank_along(axis, displacement)};
}

int Cartesian::rank_along(const Axis& axis, Count displacement) const {
  const Count target = axis.coordinate + displacement;
  const Count coordinate = wrapped(target, axis.length);
  if (!axis.periodic && coordinate != target) return no_process;
  return rank_ + (static_cast<int>(coordinate) - axis.coordinate) * axis.stride;
}

const Cartesian& cartesian_of(const Communicator& communicator) {
  const Topology* topology = communicator.topology();
  if (topology == nullptr || topology->kind() != Topology::Kind::cartesian) {
    fail(ErrorClass::topology, "comm has no Cartesian topology");
  }
  return static_cast<const Cartesian&>(*topology);
}

Ref<Communicator> create_cartesian(Communicator& parent, Grid grid, bool reorder) {
  const int size = checked_size(parent, grid);
  Ref<Communicator> child = derive_arranged(
      parent, collective::Kind::cart_create, size, reorder, [&] { return order_for(parent, grid); },
      [&] { return part_of(grid, size); });
  if (!child) return {};
  std::vector<Axis> axes(grid.lengths.size());
  for (std::size_t index = 0; index < axes.size(); ++index) {
    axes[index] = {grid.lengths[index], grid.periods[index] != 0};
  }
  child->set_topology(make_ref<Cartesian>(std::move(axes), child->rank()));
  return child;
}

int map_cartesian(const Communicator& communicator, Grid grid) {
  // The standard wants positive lengths, but programs ask where they would be on an empty grid.
  if (!grid.lengths.empty() && std::ranges::min(grid.lengths) == 0) return undefined;
  const int size = checked_size(communicator, grid);
  Order order = can_place(communicator) ? order_for(communicator, grid) : Order();
  return arrange(communicator, size, std::move(order))->rank_of(communicator.factory().self());
}

Ref<Communicator> create_subgrid(Communicator& parent, std::span<const int> remain) {
  const std::span<const Axis> axes = cartesian_of(parent).axes();
  TUTTI_ASSERT(remain.size() == axes.size());
  std::vector<Axis> kept;
  int corner = parent.rank();
  for (std::size_t index = 0; index < axes.size(); ++index) {
    if (remain[index] == 0) continue;
    kept.push_back(axes[index]);
    corner -= axes[index].coordinate * axes[index].stride;
  }
  // Each rank can work out its own subgrid, so there is no need for a split.
  group::Builder members;
  add_subgrid(members, parent.group(), kept, corner);
  Ref<Communicator> child = derive_subset(parent, collective::Kind::cart_sub, *members.finish());
  child->set_topology(make_ref<Cartesian>(std::move(kept), child->rank()));
  return child;
}

}  // namespace tutti::comm
