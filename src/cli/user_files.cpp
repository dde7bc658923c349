#include "cli/user_files.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "cli/command.hpp"
#include "machine/limits.hpp"

namespace tutti::cli {

std::string read_input_file(const std::string& path) {
  const host::Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string bytes;
  std::array<char, 65536> block{};
  while (bytes.size() <= machine::most_file_bytes) {
    const ssize_t count = file ? read(file.get(), block.data(), block.size()) : -1;
    if (count == 0) return bytes;
    if (count < 0) refuse("cannot read {}: {}", path, std::strerror(errno));
    bytes.append(block.data(), static_cast<std::size_t>(count));
  }
  refuse("{} is larger than the limit of {} MiB", path, machine::most_file_bytes >> 20);
}

OutputFile::OutputFile(std::string path)
    : path_(std::move(path)),
      file_(open(path_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666)) {
  if (!file_) refuse("cannot write {}: {}", path_, std::strerror(errno));
}

void OutputFile::replace_with(std::string_view text) const {
  // /dev/stdout may be a log that the job has written to. A pipe or a terminal has nothing to cut.
  const bool is_stream = path_.starts_with("/dev/std") || path_.starts_with("/dev/fd/");
  if ((!is_stream && ftruncate(file_.get(), 0) != 0 && errno != EINVAL) ||
      !host::write_all(file_.get(), text)) {
    throw CommandError(1, fmt::format("cannot write {}: {}", path_, std::strerror(errno)));
  }
}

}  // namespace tutti::cli
