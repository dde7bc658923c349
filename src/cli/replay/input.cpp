#include "cli/replay/input.hpp"

#include <fcntl.h>

#include <cerrno>
#include <cstring>

#include "os/command.hpp"
#include "os/user_files.hpp"

namespace tutti::cli {

InputFile::InputFile(const std::string& path) {
  if (struct stat status{}; stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) {
    replace([&](const auto& put) { put(os::read_input_file(path)); });
    return;
  }
  file_ = os::Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file_) refuse("cannot read {}: {}", path, std::strerror(errno));
  mapping_.emplace(file_);
}

os::Descriptor InputFile::make_memory_file() {
  return os::checked_descriptor(memfd_create("tutti-trace", MFD_CLOEXEC),
                                "keep the trace in memory");
}

void InputFile::append(const os::Descriptor& file, std::string_view bytes) {
  if (!os::write_all(file.get(), bytes)) os::fail_to("keep the trace in memory");
}

}  // namespace tutti::cli
