#include "host/partitioner.hpp"

#include <dlfcn.h>

#include <array>
#include <climits>

namespace tutti::host {
namespace {

/// As the loader resolved it, so it holds even after the program has changed its folder.
std::string own_folder() {
  Dl_info symbol{};
  if (dladdr(reinterpret_cast<void*>(&own_folder), &symbol) == 0) return {};
  void* library = dlopen(symbol.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  if (library == nullptr) return {};
  std::array<char, PATH_MAX> folder{};
  dlinfo(library, RTLD_DI_ORIGIN, folder.data());
  dlclose(library);
  return folder.data();
}

void* load_entry(const std::string& folder) {
  if (folder.empty()) return nullptr;
  void* module = dlopen((folder + "/tutti/libtutti_scotch.so").c_str(), RTLD_NOW | RTLD_LOCAL);
  return module == nullptr ? nullptr : dlsym(module, "tutti_scotch_bisect");
}

}  // namespace

bool ScotchPartitioner::bisect(std::span<const int> starts, std::span<const int> neighbours,
                               std::span<const int> edge_weights,
                               std::span<const int> vertex_weights, std::span<int> parts) {
  if (!entry_) {
    void* entry = load_entry(folder_.empty() ? own_folder() : folder_);
    entry_ = reinterpret_cast<decltype(&tutti_scotch_bisect)>(entry);
    dlerror();  // A failure here is not for the program to find.
  }
  return *entry_ != nullptr &&
         (*entry_)(static_cast<int>(parts.size()), starts.data(), neighbours.data(),
                   edge_weights.data(), vertex_weights.data(), parts.data());
}

}  // namespace tutti::host
