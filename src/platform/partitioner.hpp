#pragma once

#include <span>

namespace tutti::platform {

/// A library that cuts graphs. It costs a process nothing until it is first asked.
class Partitioner {
 public:
  /// Puts each vertex in part 0 or 1, so that the parts weigh about the same and the edges between
  /// them weigh little. The neighbours of vertex v are those from `starts[v]` up to `starts[v +
  /// 1]`, and each edge is listed at both ends. The same graph gets the same answer in every
  /// process. False if the library is missing or fails.
  virtual bool bisect(std::span<const int> starts, std::span<const int> neighbours,
                      std::span<const int> edge_weights, std::span<const int> vertex_weights,
                      std::span<int> parts) = 0;

 protected:
  ~Partitioner() = default;
};

}  // namespace tutti::platform
