#pragma once

#include <optional>
#include <string>
#include <utility>

#include "host/scotch/module.hpp"
#include "platform/partitioner.hpp"

namespace tutti::host {

/// Scotch, from a module that is loaded at the first call and then stays.
class ScotchPartitioner final : public platform::Partitioner {
 public:
  /// `folder` is the installation's lib. By default it is that of the library that holds this code.
  explicit ScotchPartitioner(std::string folder = {}) : folder_(std::move(folder)) {}

  bool bisect(std::span<const int> starts, std::span<const int> neighbours,
              std::span<const int> edge_weights, std::span<const int> vertex_weights,
              std::span<int> parts) override;

 private:
  std::string folder_;
  std::optional<decltype(&tutti_scotch_bisect)> entry_;  ///< Null if the module is missing.
};

}  // namespace tutti::host
