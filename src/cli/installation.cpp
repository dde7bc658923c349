#include "cli/installation.hpp"

#include <unistd.h>

#include <climits>

#include "host/bootstrap/system.hpp"

namespace tutti::cli {

std::string installation_prefix() {
  std::string path(PATH_MAX, '\0');
  if (readlink("/proc/self/exe", path.data(), path.size()) < 0) {
    host::fail_to("find Tutti's folder through /proc/self/exe");
  }
  const std::string bin = path.substr(0, path.rfind('/'));
  return bin.substr(0, bin.rfind('/'));
}

}  // namespace tutti::cli
