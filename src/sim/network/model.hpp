#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/types.hpp"
#include "machine/machine.hpp"
#include "sim/overheads.hpp"

namespace tutti::sim {

/// A factor that depends on the size of a message.
class Factors {
 public:
  Factors() = default;
  /// Reads a number, or steps as in "65472:0.94;0:0.81". Throws an Error.
  explicit Factors(std::string_view text);

  /// That of the last step below `bytes`, or 1.
  double at(Count bytes) const;
  std::span<const std::pair<Count, double>> steps() const { return steps_; }

 private:
  std::vector<std::pair<Count, double>> steps_;
};

/// Turns a route's raw figures into those that messages see. The values are SimGrid's.
struct Model {
  std::string name;
  Factors latency;
  Factors bandwidth;
  /// A flow's share is in inverse proportion to its latency plus this over each link's bandwidth.
  double weight_bytes = 0;
  double window_bytes = 4.0 * mebibyte;  ///< What a flow can have under way in a round trip.
  double reverse_load = 0.05;            ///< Of the acknowledgements.
  Count envelope_bytes = 16;
  Overheads overheads{};
  double reference_speed = 1e9;  ///< What a core of the real machine counts as, in flop/s.
  double end_latency =
      0;  ///< Of the two network cards together, on top of a route's between hosts.
  std::optional<double> file_bandwidth = {};  ///< Of a file system that all hosts share.

  // What a platform asks for, unless the command line says otherwise.
  std::optional<bool> measures_computation = {};
  std::optional<Count> eager_limit = {};

  /// Sentences for the run's result, on what the platform says and the simulation does not do.
  std::vector<std::string> left_out = {};

  /// smpi, lv08 or cm02, in any case. Throws an Error for another name.
  static Model named(std::string_view name);

  /// The model `name`, or else the one that a platform's <config> names, or else smpi; with the
  /// changes that the <config> asks for. Throws an Error that starts with "FILE:LINE: ".
  static Model configured(const std::optional<std::string>& name, std::string_view file_name,
                          std::span<const machine::Property> properties);
};

}  // namespace tutti::sim
