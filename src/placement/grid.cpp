#include "placement/grid.hpp"

namespace tutti::placement {

int Grid::cells() const { return stride(-1); }

int Grid::stride(int axis) const {
  int product = 1;
  for (int inner = axis + 1; inner < dimensions(); ++inner) product *= axes[inner].length;
  return product;
}

void Grid::advance(std::vector<int>& coordinates) const {
  for (int axis = dimensions() - 1; axis >= 0; --axis) {
    if (++coordinates[axis] < axes[axis].length) return;
    coordinates[axis] = 0;
  }
}

Grid Grid::squeezed() const {
  Grid grid = *this;
  std::erase_if(grid.axes, [](const Axis& axis) { return axis.length == 1; });
  return grid;
}

Graph Grid::graph() const {
  Graph graph;
  std::vector<int> at(axes.size());
  for (int cell = 0, count = cells(); cell < count; ++cell, advance(at)) {
    graph.add_vertex();
    for (int index = dimensions() - 1, step = 1; index >= 0; step *= axes[index--].length) {
      const Axis& axis = axes[index];
      const int last = axis.length - 1;
      if (at[index] > 0) graph.add_arc({cell - step, axis.weight});
      if (at[index] < last) graph.add_arc({cell + step, axis.weight});
      if (axis.is_ring() && at[index] == 0) graph.add_arc({cell + last * step, axis.weight});
      if (axis.is_ring() && at[index] == last) graph.add_arc({cell - last * step, axis.weight});
    }
  }
  return graph;
}

std::string spell_sides(const std::vector<int>& sides) {
  std::string text;
  for (const int side : sides) text.append(text.empty() ? "" : "x").append(std::to_string(side));
  return text;
}

}  // namespace tutti::placement
