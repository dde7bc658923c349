#include "host/files/posix_file.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/error.hpp"
#include "host/files/errors.hpp"
#include "host/files/lustre.hpp"
#include "host/files/posix_files.hpp"

namespace tutti::host::posix {
namespace {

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

std::size_t length_of(const MemoryRun& run) { return static_cast<std::size_t>(run.bytes); }

template <class Call>
Count vectored(Call call, int descriptor, Offset offset, std::span<const MemoryRun> runs) {
  std::array<iovec, platform::OpenFile::max_runs> vectors;
  std::ranges::transform(runs, vectors.begin(), [](const MemoryRun& run) {
    return iovec{run.address, length_of(run)};
  });
  return checked(
      [&] { return call(descriptor, vectors.data(), static_cast<int>(runs.size()), offset); });
}

}  // namespace

File::File(int descriptor, std::string path, long file_system)
    : descriptor_(descriptor), path_(std::move(path)), file_system_(file_system) {}

File::~File() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

void File::examine() {
  struct stat status {};
  checked([&] { return fstat(descriptor_, &status); });
  if (S_ISDIR(status.st_mode)) fail_with(EISDIR);
  if (S_ISFIFO(status.st_mode)) fail_with(ESPIPE);
  is_regular_ = S_ISREG(status.st_mode);
  checked([&] { return fcntl(descriptor_, F_SETFL, is_regular_ && is_uncached() ? O_DIRECT : 0); });
  if (rlimit limit{}; is_regular_ && getrlimit(RLIMIT_FSIZE, &limit) == 0) {
    size_limit_ = static_cast<Count>(std::min(limit.rlim_cur, static_cast<rlim_t>(size_limit_)));
  }
}

Count File::read(Offset offset, std::span<const MemoryRun> to) {
  if (to.size() > 1) return vectored(preadv, descriptor_, offset, to);
  return checked([&] { return pread(descriptor_, to[0].address, length_of(to[0]), offset); });
}

Count File::write(Offset offset, std::span<const MemoryRun> from) {
  check_limit(offset + 1);  // The kernel shortens a write that starts below the limit.
  if (from.size() > 1) return vectored(pwritev, descriptor_, offset, from);
  return checked([&] { return pwrite(descriptor_, from[0].address, length_of(from[0]), offset); });
}

std::unique_ptr<platform::Mapping> File::try_map(Offset offset, Count bytes) {
  if (!is_regular_ || !suits_mapping(file_system_) || offset + bytes > size_limit_) return nullptr;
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

Count File::size() {
  // Unlike fstat, this knows the size of a block device, and asks the server of an uncached file.
  return checked([&] { return lseek(descriptor_, 0, SEEK_END); });
}

void File::resize(Count bytes) {
  // Asking also matters on NFS, whose client leaves out a change to the size that it has cached.
  if (bytes > size()) check_limit(bytes);
  checked([&] { return ftruncate(descriptor_, bytes); });
}

void File::reserve(Count bytes) {
  if (bytes == 0 || !is_regular_) return;
  check_limit(bytes);
  allocate(bytes);
}

void File::allocate(Count bytes) {
  int number = EINTR;
  while (number == EINTR) number = posix_fallocate(descriptor_, 0, bytes);
  if (number != 0) fail_with(number);
}

void File::flush() {
  // EINVAL is from a device that keeps nothing.
  if (persistently([&] { return fsync(descriptor_); }) < 0 && errno != EINVAL) fail_with(errno);
}

void File::expect(platform::ReadingOrder order) {
  constexpr std::array advice{POSIX_FADV_NORMAL, POSIX_FADV_SEQUENTIAL, POSIX_FADV_RANDOM};
  posix_fadvise(descriptor_, 0, 0, advice[static_cast<std::size_t>(order)]);
}

platform::Striping File::striping() {
  return file_system_ == lustre::file_system ? lustre::striping_of(descriptor_)
                                             : platform::Striping{};
}

bool File::try_lock(Offset offset, Count bytes, bool exclusive) {
  if (set_lock(exclusive ? F_WRLCK : F_RDLCK, offset, bytes) == 0) return true;
  if (errno != EAGAIN && errno != EACCES) fail_with(errno);
  return false;
}

void File::unlock(Offset offset, Count bytes) noexcept { set_lock(F_UNLCK, offset, bytes); }

void File::close() {
  if (::close(std::exchange(descriptor_, -1)) < 0 && errno != EINTR) fail_with(errno);
}

void File::remove() { PosixFiles().remove(path_); }

// The kernel's own refusal comes with SIGXFSZ, which ends the process.
void File::check_limit(Count size) const {
  if (size <= size_limit_) return;
  fail(ErrorClass::no_space, "the process may write files of up to {} bytes (ulimit -f)",
       size_limit_);
}

// The lock belongs to this descriptor, so it survives the closing of others for the same file.
int File::set_lock(short type, Offset offset, Count bytes) const {
  struct flock range {
    .l_type = type, .l_whence = SEEK_SET, .l_start = offset, .l_len = bytes, .l_pid = 0
  };
  return persistently([&] { return fcntl(descriptor_, F_OFD_SETLK, &range); });
}

}  // namespace tutti::host::posix
