#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tutti::machine {

/// The form of a network, with no speeds: all that placement needs to know of it. Hosts are
/// numbered in row-major order of `sides`. It is small, so that every rank can hold one.
struct Shape {
  enum class Kind : std::uint8_t { flat, mesh, torus, fat_tree, dragonfly, zones };

  Kind kind = Kind::flat;
  /// Outermost first. A fat tree's are the children of a switch at each level, from the top. A
  /// dragonfly's are groups, chassis in a group, routers in a chassis, and hosts on a router.
  std::vector<int> sides;
  /// In place of sides: two networks or more that are joined, in the order of their hosts.
  std::vector<Shape> zones = {};

  /// Reads a shorthand: flat:64, mesh:4x4, torus:8x8x8, fattree:8x16 or dragonfly:4x2x8x4. Throws
  /// an Error that names the fault.
  static Shape parse(std::string_view shorthand);
  /// Whether the text is meant as a shorthand, right or wrong, and not as the name of a file.
  static bool is_shorthand(std::string_view text);
  /// Zones are spelt as in zones(torus:4x4,3*flat:8).
  std::string shorthand() const;
  /// Reads whatever `shorthand` has written, zones too.
  static Shape restore(std::string_view shorthand);

  int host_count() const;

  friend bool operator==(const Shape&, const Shape&) = default;
};

}  // namespace tutti::machine
