#include "host/files/posix_files.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <limits>
#include <system_error>
#include <utility>

#include "base/error.hpp"

namespace tutti::host {
namespace {

using platform::MemoryRun;

constexpr Offset last_offset = std::numeric_limits<Offset>::max();

ErrorClass class_of(int number) {
  switch (number) {
    case ENOENT: return ErrorClass::no_such_file;
    case EEXIST: return ErrorClass::file_exists;
    case EACCES:
    case EPERM: return ErrorClass::access;
    case EROFS: return ErrorClass::read_only;
    case ENOSPC:
    case EFBIG: return ErrorClass::no_space;
    case EDQUOT: return ErrorClass::quota;
    case EISDIR:
    case ENOTDIR:
    case ELOOP:
    case ENAMETOOLONG: return ErrorClass::bad_file;
    case EBUSY:
    case ETXTBSY: return ErrorClass::file_in_use;
    case ENOMEM: return ErrorClass::no_mem;
    case EFAULT: return ErrorClass::buffer;
    case ENOLCK:
    case ENOSYS:
    case EOPNOTSUPP:
    case ESPIPE: return ErrorClass::unsupported_operation;
    default: return ErrorClass::io;
  }
}

[[noreturn]] void fail_with(int number) {
  throw Error(class_of(number), std::generic_category().message(number));
}

/// Repeats a system call that a signal interrupts.
template <class Call>
auto persistently(Call call) {
  auto result = call();
  while (result < 0 && errno == EINTR) result = call();
  return result;
}

template <class Call>
auto checked(Call call) {
  const auto result = persistently(call);
  if (result < 0) fail_with(errno);
  return result;
}

std::string absolute(const std::string& path) {
  std::array<char, PATH_MAX> folder{};
  if (path.starts_with('/') || getcwd(folder.data(), folder.size()) == nullptr) return path;
  return fmt::format("{}/{}", folder.data(), path);
}

/// Whether all writers of such a file system go through this host's page cache, and a block that
/// has been allocated is overwritten in place, so that a store cannot find the disk full.
bool suits_mapping(long file_system) {
  return file_system == EXT4_SUPER_MAGIC || file_system == XFS_SUPER_MAGIC ||
         file_system == TMPFS_MAGIC;
}

class PageMapping final : public platform::Mapping {
 public:
  PageMapping(void* pages, std::size_t bytes, Count skipped)
      : pages_(pages), bytes_(bytes), skipped_(skipped) {}
  PageMapping(const PageMapping&) = delete;
  PageMapping& operator=(const PageMapping&) = delete;
  ~PageMapping() override { munmap(pages_, bytes_); }

  std::byte* data() const override { return static_cast<std::byte*>(pages_) + skipped_; }

 private:
  void* pages_;
  std::size_t bytes_;
  Count skipped_;
};

class PosixFile final : public platform::OpenFile {
 public:
  PosixFile(int descriptor, std::string path) : descriptor_(descriptor), path_(std::move(path)) {}
  PosixFile(const PosixFile&) = delete;
  PosixFile& operator=(const PosixFile&) = delete;
  ~PosixFile() override {
    if (descriptor_ >= 0) ::close(descriptor_);
  }

  /// Refuses what has no offsets, and learns what the other functions depend on.
  void examine() {
    struct stat status {};
    checked([&] { return fstat(descriptor_, &status); });
    if (S_ISDIR(status.st_mode)) fail_with(EISDIR);
    if (S_ISFIFO(status.st_mode)) fail_with(ESPIPE);
    checked([&] { return fcntl(descriptor_, F_SETFL, 0); });
    if (!S_ISREG(status.st_mode)) return;
    if (struct statfs system{}; fstatfs(descriptor_, &system) == 0) file_system_ = system.f_type;
    if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) == 0) {
      size_limit_ = static_cast<Count>(std::min<rlim_t>(limit.rlim_cur, last_offset));
    }
  }

  Count read(Offset offset, std::span<const MemoryRun> to) override {
    if (to.size() > 1) return vectored(preadv, offset, to);
    return checked([&] { return pread(descriptor_, to[0].address, length_of(to[0]), offset); });
  }

  Count write(Offset offset, std::span<const MemoryRun> from) override {
    check_limit(offset + 1);  // The kernel shortens a write that starts below the limit.
    if (from.size() > 1) return vectored(pwritev, offset, from);
    return checked(
        [&] { return pwrite(descriptor_, from[0].address, length_of(from[0]), offset); });
  }

  std::unique_ptr<platform::Mapping> try_map(Offset offset, Count bytes) override {
    if (!suits_mapping(file_system_) || offset + bytes > size_limit_) return nullptr;
    const Count skipped = offset % sysconf(_SC_PAGESIZE);
    const auto length = static_cast<std::size_t>(skipped + bytes);
    void* pages =
        mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor_, offset - skipped);
    if (pages == MAP_FAILED) return nullptr;
    auto mapping = std::make_unique<PageMapping>(pages, length, skipped);
    // This finds the space, and fails where a store would raise SIGBUS.
    if (madvise(pages, length, MADV_POPULATE_WRITE) != 0) return nullptr;
    return mapping;
  }

  Count size() override {
    // Unlike fstat, this knows the size of a block device.
    return checked([&] { return lseek(descriptor_, 0, SEEK_END); });
  }

  void resize(Count bytes) override {
    if (bytes > size()) check_limit(bytes);
    checked([&] { return ftruncate(descriptor_, bytes); });
  }

  void reserve(Count bytes) override {
    if (bytes == 0) return;
    check_limit(bytes);
    int number = EINTR;
    while (number == EINTR) number = posix_fallocate(descriptor_, 0, bytes);
    if (number != 0) fail_with(number);
  }

  void flush() override {
    // EINVAL is from a device that keeps nothing.
    if (persistently([&] { return fsync(descriptor_); }) < 0 && errno != EINVAL) fail_with(errno);
  }

  void reconcile() override {
    if (file_system_ != NFS_SUPER_MAGIC) return;
    flush();
    // Taking any lock makes the client distrust its cache. A mount without locks has to drop it.
    if (set_lock(F_RDLCK, last_offset - 1, 1) == 0) {
      unlock(last_offset - 1, 1);
    } else {
      posix_fadvise(descriptor_, 0, 0, POSIX_FADV_DONTNEED);
    }
  }

  void expect(platform::ReadingOrder order) override {
    constexpr std::array advice{POSIX_FADV_NORMAL, POSIX_FADV_SEQUENTIAL, POSIX_FADV_RANDOM};
    posix_fadvise(descriptor_, 0, 0, advice[static_cast<std::size_t>(order)]);
  }

  bool try_lock(Offset offset, Count bytes, bool exclusive) override {
    if (set_lock(exclusive ? F_WRLCK : F_RDLCK, offset, bytes) == 0) return true;
    if (errno != EAGAIN && errno != EACCES) fail_with(errno);
    return false;
  }
  void unlock(Offset offset, Count bytes) noexcept override { set_lock(F_UNLCK, offset, bytes); }

  void close() override {
    if (::close(std::exchange(descriptor_, -1)) < 0 && errno != EINTR) fail_with(errno);
  }
  void remove() override { PosixFiles().remove(path_); }

 private:
  static std::size_t length_of(const MemoryRun& run) { return static_cast<std::size_t>(run.bytes); }

  template <class Call>
  Count vectored(Call call, Offset offset, std::span<const MemoryRun> runs) const {
    std::array<iovec, max_runs> vectors;
    std::ranges::transform(runs, vectors.begin(), [](const MemoryRun& run) {
      return iovec{run.address, length_of(run)};
    });
    return checked(
        [&] { return call(descriptor_, vectors.data(), static_cast<int>(runs.size()), offset); });
  }

  /// The kernel's own refusal comes with SIGXFSZ, which ends the process.
  void check_limit(Count size) const {
    if (size <= size_limit_) return;
    fail(ErrorClass::no_space, "the process may write files of up to {} bytes (ulimit -f)",
         size_limit_);
  }

  /// The lock belongs to this descriptor, so it survives the closing of others for the same file.
  int set_lock(short type, Offset offset, Count bytes) const {
    struct flock range {
      .l_type = type, .l_whence = SEEK_SET, .l_start = offset, .l_len = bytes, .l_pid = 0
    };
    return persistently([&] { return fcntl(descriptor_, F_OFD_SETLK, &range); });
  }

  int descriptor_;
  std::string path_;
  long file_system_ = 0;
  Count size_limit_ = last_offset;
};

int open_descriptor(const std::string& path, int flags, mode_t permissions) {
  const auto attempt = [&](int more) {
    return persistently([&] { return ::open(path.c_str(), flags | more, permissions); });
  };
  // A named pipe would wait for its other end. A file that a server has leased is worth the wait.
  const int descriptor = attempt(O_NONBLOCK);
  return descriptor < 0 && errno == EWOULDBLOCK ? attempt(0) : descriptor;
}

}  // namespace

std::unique_ptr<platform::OpenFile> PosixFiles::open(const std::string& path,
                                                     const platform::Opening& opening) {
  std::string full_path = absolute(path);
  const int flags =
      O_CLOEXEC | O_NOCTTY | (opening.creates ? O_CREAT : 0) | (opening.must_be_new ? O_EXCL : 0);
  // Only a file that can be read can be mapped.
  int descriptor =
      open_descriptor(path, flags | (opening.writes ? O_RDWR : O_RDONLY), opening.permissions);
  if (descriptor < 0 && errno == EACCES && !opening.reads) {
    descriptor = open_descriptor(path, flags | O_WRONLY, opening.permissions);
  }
  if (descriptor < 0) fail_with(errno);
  auto file = std::make_unique<PosixFile>(descriptor, std::move(full_path));
  file->examine();
  return file;
}

void PosixFiles::remove(const std::string& path) {
  checked([&] { return unlink(path.c_str()); });
}

}  // namespace tutti::host
