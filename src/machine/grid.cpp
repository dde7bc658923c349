#include <ranges>
#include <utility>

#include "machine/topology.hpp"

namespace tutti::machine {
namespace {

/// Each host has a cable up to the next host along each axis.
class Grid final : public Topology {
 public:
  explicit Grid(Shape shape) : shape_(std::move(shape)) {
    int stride = 1;
    for (const int side : std::views::reverse(shape_.sides)) {
      axes_.push_back({side, stride, number_bound_});
      stride *= side;
      number_bound_ += shape_.host_count();
    }
  }

  Shape shape() const override { return shape_; }
  std::int64_t number_bound() const override { return number_bound_; }
  std::string switch_name(std::int64_t /*number*/) const override { return {}; }

  Cable cable(std::int64_t number) const override {
    const Axis& axis = axes_[static_cast<std::size_t>(number / shape_.host_count())];
    const auto host = static_cast<int>(number - axis.first_cable);
    const int at = axis.coordinate(host);
    return {host, host + ((at + 1) % axis.side - at) * axis.stride};
  }

  void walk(int from, int to, Trail& trail) const override {
    int host = from;
    for (const Axis& axis : axes_) {
      int at = axis.coordinate(from);
      const int goal = axis.coordinate(to);
      const bool up = goes_up(at, goal, axis.side);
      while (at != goal) {
        const int next = up ? axis.after(at) : axis.before(at);
        const int neighbour = host + (next - at) * axis.stride;
        trail.visit(host);
        trail.cross(axis.first_cable + (up ? host : neighbour),
                    up ? Direction::up : Direction::down);
        host = neighbour;
        at = next;
      }
    }
    trail.visit(to);
  }

 private:
  struct Axis {
    int side;
    int stride;
    std::int64_t first_cable;

    int coordinate(int host) const { return host / stride % side; }
    int after(int at) const { return at + 1 == side ? 0 : at + 1; }
    int before(int at) const { return (at == 0 ? side : at) - 1; }
  };

  /// The short way round. Of two equal ways SimGrid goes up, except to reach coordinate 0.
  bool goes_up(int at, int goal, int side) const {
    if (shape_.kind == Shape::Kind::mesh) return goal > at;
    const int steps_up = goal >= at ? goal - at : goal - at + side;
    return 2 * steps_up == side ? goal != 0 : 2 * steps_up < side;
  }

  Shape shape_;
  std::vector<Axis> axes_;  ///< The one that varies fastest is first.
  std::int64_t number_bound_ = 0;
};

}  // namespace

std::unique_ptr<Topology> make_grid(Shape shape) {
  return std::make_unique<Grid>(std::move(shape));
}

}  // namespace tutti::machine
