#pragma once

#include <string_view>
#include <vector>

#include "placement/curves.hpp"
#include "placement/score.hpp"
#include "placement/tiles.hpp"

namespace tutti::placement {

/// The smallest box around a target's nodes. It may have holes.
class Box {
 public:
  explicit Box(const Target& target);

  const Target& target() const { return target_; }
  int side(int axis) const { return static_cast<int>(coordinates_[axis].size()); }
  /// Whether the box goes all the way round a torus.
  bool wraps(int axis) const {
    return target_.wraps() && side(axis) == target_.shape().sides[axis];
  }
  bool has_holes() const;
  /// Of the node, counted from the box's corner, so that the seam of a torus does not divide it.
  Target::Point offset_of(int node) const;
  /// `undefined` in a hole.
  int node_at(Target::Point place) const;

 private:
  const Target& target_;
  std::vector<std::vector<int>> coordinates_;
};

/// A factor of one side of the box. A place along that side is a number with these for digits.
struct Digit {
  int axis = 0;
  int count = 1;
  int stride = 1;
  /// The two halves of a ring face each other, as in a Gray code, which halves the mean step.
  bool mirrored = false;
};

/// Where the tiles along one axis of a grid go: on a curve through digits that are theirs alone.
struct Lane {
  int grid_axis = 0;
  std::vector<Digit> digits;  ///< The sides of the curve's box.
  Curve curve;
  std::string_view curve_name;
  Score estimate;  ///< Of all the edges along the axis, with no cut or load.

  std::vector<int> sides() const;
  /// How far the tile is from the box's corner, before any mirroring.
  Target::Point offset_of(int tile) const;
};

/// The best curve for `division` through `digits`, which have room for it.
Lane best_lane(const Box& box, const Division& division, std::vector<Digit> digits,
               Objective objective);

}  // namespace tutti::placement
