#include "host/files/nfs_names.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>

namespace tutti::host::posix {
namespace {

bool is_on_nfs(const std::string& folder) {
  struct statfs system {};
  return statfs(folder.c_str(), &system) == 0 && system.f_type == NFS_SUPER_MAGIC;
}

bool server_lists(const std::string& folder, const std::string& name) {
  DIR* listing = opendir(folder.c_str());
  if (listing == nullptr) return false;
  posix_fadvise(dirfd(listing), 0, 0, POSIX_FADV_DONTNEED);
  const dirent* entry = readdir(listing);
  while (entry != nullptr && entry->d_name != name) entry = readdir(listing);
  closedir(listing);
  return entry != nullptr;
}

/// `folder` ends in a slash.
void revalidate_name(const std::string& folder, const std::string& name, bool must_exist) {
  // A client that finds a folder's timestamp changed drops the names that it has cached in it.
  struct statx status {};
  statx(AT_FDCWD, folder.c_str(), AT_STATX_FORCE_SYNC, STATX_CTIME, &status);
  // Whatever the timestamp says, it checks a cached name that is about to be created. A link to a
  // folder is always refused after that.
  const std::string entry = folder + name;
  if (link(folder.c_str(), entry.c_str()) != 0 && errno == EEXIST) return;
  // It forgets that a name is absent only when the server has refused to create it.
  if (must_exist && server_lists(folder, name) && mkdir(entry.c_str(), 0) == 0) {
    rmdir(entry.c_str());  // Another host has deleted it since the listing.
  }
}

/// Goes down from the first folder, as each decides what the next name means.
void revalidate_names(const std::string& path, bool must_exist, int& links_left) {
  for (std::size_t start = 0; start < path.size();) {
    const std::size_t end = std::min(path.find('/', start), path.size());
    const std::string folder = start == 0 ? "./" : path.substr(0, start);
    const std::string name = path.substr(start, end - start);
    start = end + 1;
    if (name.empty()) continue;
    const bool is_needed = must_exist || end < path.size();
    if (is_on_nfs(folder)) revalidate_name(folder, name, is_needed);
    std::string target(PATH_MAX, '\0');
    const ssize_t length = readlink((folder + name).c_str(), target.data(), target.size());
    if (length <= 0 || links_left-- <= 0) continue;
    target.resize(static_cast<std::size_t>(length));
    revalidate_names(target.starts_with('/') ? target : folder + target, is_needed, links_left);
  }
}

}  // namespace

void revalidate_path(const std::string& path, LastName last_name) {
  int links_left = 40;  // As many as the kernel follows.
  revalidate_names(path, last_name == LastName::must_exist, links_left);
}

}  // namespace tutti::host::posix
