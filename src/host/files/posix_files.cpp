#include "host/files/posix_files.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <utility>

#include "host/files/errors.hpp"
#include "host/files/lustre.hpp"
#include "host/files/nfs.hpp"
#include "host/files/nfs_names.hpp"

namespace tutti::host {
namespace {

using platform::Opening;
using posix::LastName;
using posix::persistently;

std::string absolute(const std::string& path) {
  std::array<char, PATH_MAX> folder{};
  if (path.starts_with('/') || getcwd(folder.data(), folder.size()) == nullptr) return path;
  return fmt::format("{}/{}", folder.data(), path);
}

/// The type of the file system that has the file, or else the nearest of its folders.
long file_system_near(std::string path) {
  struct statfs system {};
  while (statfs(path.empty() ? "." : path.c_str(), &system) != 0) {
    if (path.empty()) return 0;
    path.pop_back();
    path.resize(path.rfind('/') + 1);
  }
  return system.f_type;
}

/// Returns -1 and sets `errno` if it fails.
int open_descriptor(const std::string& path, const Opening& opening, int flags) {
  flags |= O_CLOEXEC | O_NOCTTY | (opening.creates ? O_CREAT : 0);
  flags |= opening.must_be_new ? O_EXCL : 0;
  const auto attempt = [&](int more) {
    return persistently([&] { return ::open(path.c_str(), flags | more, opening.permissions); });
  };
  const auto open_for = [&](int access) {
    // A named pipe would wait for its other end. A file that a server has leased is worth the wait.
    const int descriptor = attempt(access | O_NONBLOCK);
    return descriptor < 0 && errno == EWOULDBLOCK ? attempt(access) : descriptor;
  };
  // Only a file that can be read can be mapped.
  const int descriptor = open_for(opening.writes ? O_RDWR : O_RDONLY);
  return descriptor < 0 && errno == EACCES && !opening.reads ? open_for(O_WRONLY) : descriptor;
}

int open_on_nfs(const std::string& path, const Opening& opening) {
  // O_CREAT asks the server anyway.
  posix::revalidate_path(path, opening.creates ? LastName::may_be_absent : LastName::must_exist);
  // With O_DIRECT the client declines a delegation, under which it would trust its cached size.
  const int descriptor = open_descriptor(path, opening, O_DIRECT);
  // What is not a regular file refuses the flag.
  return descriptor < 0 && errno == EINVAL ? open_descriptor(path, opening, 0) : descriptor;
}

int open_on_lustre(const std::string& path, Opening opening) {
  const platform::Striping& wanted = opening.striping;
  if (opening.creates && (wanted.unit != 0 || wanted.factor != 0)) {
    const int descriptor = open_descriptor(path, opening, lustre::delay_layout);
    if (descriptor < 0 || lustre::try_to_set_striping(descriptor, wanted)) return descriptor;
    // An old file keeps its layout, and a new one gets the default from an ordinary open.
    close(descriptor);
    opening.must_be_new = false;
  }
  return open_descriptor(path, opening, 0);
}

int open_anywhere(const std::string& path, const Opening& opening) {
  const long file_system = file_system_near(path);
  if (file_system == NFS_SUPER_MAGIC) return open_on_nfs(path, opening);
  if (file_system == lustre::file_system) return open_on_lustre(path, opening);
  const int descriptor = open_descriptor(path, opening, 0);
  if (descriptor >= 0 || errno != ENOENT) return descriptor;
  // A symbolic link may lead to NFS.
  posix::revalidate_path(path, LastName::must_exist);
  return open_descriptor(path, opening, 0);
}

}  // namespace

std::unique_ptr<platform::OpenFile> PosixFiles::open(const std::string& path,
                                                     const Opening& opening) {
  std::string full_path = absolute(path);
  const int descriptor = open_anywhere(path, opening);
  if (descriptor < 0) posix::fail_with(errno);
  struct statfs system {};
  const long type = fstatfs(descriptor, &system) == 0 ? system.f_type : 0;
  std::unique_ptr<posix::File> file =
      type == NFS_SUPER_MAGIC
          ? std::make_unique<posix::NfsFile>(descriptor, std::move(full_path), type)
          : std::make_unique<posix::File>(descriptor, std::move(full_path), type);
  file->examine();
  return file;
}

void PosixFiles::remove(const std::string& path) {
  if (file_system_near(path) == NFS_SUPER_MAGIC) posix::revalidate_path(path, LastName::must_exist);
  posix::checked([&] { return unlink(path.c_str()); });
}

}  // namespace tutti::host
