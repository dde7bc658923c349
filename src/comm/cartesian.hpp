#pragma once

#include <span>
#include <vector>

#include "comm/communicator.hpp"

namespace tutti::comm {

/// A grid whose ranks are numbered in row-major order. It may have no dimensions, and one rank.
class Cartesian final : public Topology {
 public:
  struct Axis {
    int length = 1;
    bool periodic = false;
    int stride = 1;      ///< The difference between the ranks of neighbours along the axis.
    int coordinate = 0;  ///< This rank's.
  };
  struct Shift {
    int source;
    int destination;
  };

  /// Works out the strides and coordinates of `axes`.
  Cartesian(std::vector<Axis> axes, int rank);

  Kind kind() const override { return Kind::cartesian; }
  collective::Neighbours neighbours() const override { return {neighbours_, neighbours_, true}; }

  int dimensions() const { return static_cast<int>(axes_.size()); }
  std::span<const Axis> axes() const { return axes_; }

  /// MPI_Cart_get and MPI_Cart_coords. They fill as much as the spans hold.
  void get(std::span<int> lengths, std::span<int> periods, std::span<int> coordinates) const;
  void coordinates_of(int rank, std::span<int> coordinates) const;
  /// Takes `dimensions()` coordinates, and wraps those of periodic axes.
  int rank_at(std::span<const int> coordinates) const;
  /// Gives `no_process` beyond the end of an axis that is not periodic.
  Shift shift(int direction, int displacement) const;

 private:
  int rank_along(const Axis& axis, Count displacement) const;

  std::vector<Axis> axes_;
  std::vector<int> neighbours_;
  int rank_;
  int size_ = 1;
};

/// Fails with ErrorClass::topology if the communicator has another topology, or none.
const Cartesian& cartesian_of(const Communicator& communicator);

/// A grid as the user gives it. The spans are equally long, and a period is true unless it is zero.
struct Grid {
  std::span<const int> lengths;
  std::span<const int> periods;
};

/// `parent` is an intracommunicator. Ranks beyond the grid get null.
Ref<Communicator> create_cartesian(Communicator& parent, Grid grid, bool reorder);
/// This rank's place in the grid if it were reordered, or `undefined`.
int map_cartesian(const Communicator& communicator, Grid grid);
/// MPI_Cart_sub. `remain` has an entry for each dimension.
Ref<Communicator> create_subgrid(Communicator& parent, std::span<const int> remain);

}  // namespace tutti::comm
