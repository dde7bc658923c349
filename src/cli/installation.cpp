#include "cli/installation.hpp"

#include <unistd.h>

#include <climits>

#include "host/bootstrap/system.hpp"

namespace tutti::cli {

std::string own_executable() {
  std::string path(PATH_MAX, '\0');
  if (readlink("/proc/self/exe", path.data(), path.size()) < 0) {
    host::fail_to("find Tutti's folder through /proc/self/exe");
  }
  return path.substr(0, path.find('\0'));
}

std::string installation_prefix() {
  const std::string path = own_executable();
  const std::string bin = path.substr(0, path.rfind('/'));
  return bin.substr(0, bin.rfind('/'));
}

}  // namespace tutti::cli
