#include "host/partitioner.hpp"

#include "base/error.hpp"
#include "host/bootstrap/module.hpp"

namespace tutti::host {
namespace {

void* load_entry(const std::string& folder) {
  try {
    return load_module(folder, "scotch", "tutti_scotch_bisect");
  } catch (const Error&) {
    return nullptr;
  }
}

}  // namespace

bool ScotchPartitioner::bisect(std::span<const int> starts, std::span<const int> neighbours,
                               std::span<const int> edge_weights,
                               std::span<const int> vertex_weights, std::span<int> parts) {
  if (!entry_) {
    void* entry = load_entry(folder_.empty() ? library_folder() : folder_);
    entry_ = reinterpret_cast<decltype(&tutti_scotch_bisect)>(entry);
  }
  return *entry_ != nullptr &&
         (*entry_)(static_cast<int>(parts.size()), starts.data(), neighbours.data(),
                   edge_weights.data(), vertex_weights.data(), parts.data());
}

}  // namespace tutti::host
