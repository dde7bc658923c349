#pragma once

#include <sys/mman.h>
#include <sys/stat.h>

#include "os/descriptor.hpp"

namespace tutti::os {

/// All of a regular file, for reading. It outlasts the descriptor.
class MappedFile {
 public:
  /// Throws an Error.
  explicit MappedFile(const Descriptor& file) {
    struct stat status {};
    if (fstat(file.get(), &status) != 0) fail_to("read a file's size");
    if (status.st_size == 0) return;
    const auto size = static_cast<std::size_t>(status.st_size);
    void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0);
    if (start == MAP_FAILED) fail_to("map a file");
    bytes_ = {static_cast<const char*>(start), size};
  }
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile() {
    if (!bytes_.empty()) munmap(const_cast<char*>(bytes_.data()), bytes_.size());
  }

  std::string_view bytes() const { return bytes_; }

 private:
  std::string_view bytes_;
};

}  // namespace tutti::os
