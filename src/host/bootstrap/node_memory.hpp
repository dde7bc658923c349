#pragma once

#include <cstddef>
#include <span>

#include "host/bootstrap/system.hpp"

namespace tutti::host {

/// An empty file with no name, for the ranks of a node to share. It can grow but never shrink.
Descriptor make_node_memory_file();

/// A rank's mapping of its node's memory, which is backed only where it is touched.
class NodeMemory {
 public:
  /// With no file, the memory is private.
  explicit NodeMemory(Descriptor file) : file_(std::move(file)) {}
  NodeMemory(const NodeMemory&) = delete;
  NodeMemory& operator=(const NodeMemory&) = delete;
  ~NodeMemory();

  /// To be called once.
  std::span<std::byte> map(std::size_t bytes);

 private:
  Descriptor file_;
  std::span<std::byte> mapping_;
};

}  // namespace tutti::host
