#include "host/bootstrap/node_memory.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "base/assertion.hpp"
#include "base/error.hpp"

namespace tutti::host {
namespace {

void grow(const Descriptor& file, std::size_t bytes) {
  // Going over the limit would raise SIGXFSZ, which explains nothing.
  rlimit limit{};
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < bytes) {
    fail(ErrorClass::no_mem,
         "the job's shared memory spans {} bytes, but files may have only {}; raise `ulimit -f`",
         bytes, limit.rlim_cur);
  }
  // EPERM comes from the seal: another rank has made the file larger still.
  if (TEMP_FAILURE_RETRY(ftruncate(file.get(), static_cast<off_t>(bytes))) != 0 && errno != EPERM) {
    fail_to("size the job's shared memory");
  }
}

}  // namespace

Descriptor make_node_memory_file() {
  Descriptor file = checked_descriptor(memfd_create("tutti", MFD_CLOEXEC | MFD_ALLOW_SEALING),
                                       "make the job's shared memory");
  if (fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK) != 0) fail_to("seal the job's shared memory");
  return file;
}

NodeMemory::~NodeMemory() {
  if (!mapping_.empty()) munmap(mapping_.data(), mapping_.size());
}

std::span<std::byte> NodeMemory::map(std::size_t bytes) {
  TUTTI_ASSERT(mapping_.empty());
  if (bytes == 0) return {};
  if (file_) grow(file_, bytes);
  const int sharing = file_ ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS;
  void* start =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, sharing | MAP_NORESERVE, file_.get(), 0);
  if (start == MAP_FAILED) {
    fail(ErrorClass::no_mem, "cannot map {} bytes for the job's shared memory: {}; see `ulimit -v`",
         bytes, std::strerror(errno));
  }
  file_.close();
  // A core dump would fill in every untouched page.
  madvise(start, bytes, MADV_DONTDUMP);
  mapping_ = {static_cast<std::byte*>(start), bytes};
  return mapping_;
}

}  // namespace tutti::host
