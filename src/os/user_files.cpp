#include "os/user_files.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>

#include "base/text_file.hpp"
#include "os/command.hpp"
#include "os/decoding.hpp"

namespace tutti::os {

std::string read_input_file(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::optional<std::string> bytes = file ? read_all(file.get(), most_file_bytes) : std::nullopt;
  if (!bytes) refuse("cannot read {}: {}", path, std::strerror(errno));
  if (bytes->size() > most_file_bytes) {
    refuse("{} is larger than the limit of {} MiB", path, most_file_bytes >> 20);
  }
  return std::move(*bytes);
}

std::string read_input_text(const std::string& path) {
  try {
    return decode_text(path, read_input_file(path));
  } catch (const Error& error) {
    refuse("{}", error.what());
  }
}

void refuse_to_overwrite(std::string_view flag, const std::optional<std::string>& output,
                         const std::string& input) {
  std::error_code error;
  if (output && std::filesystem::is_regular_file(input, error) &&
      std::filesystem::equivalent(*output, input, error)) {
    refuse("{} would overwrite {}, which this run reads; name another file", flag, input);
  }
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
      !write_all(file_.get(), text)) {
    throw CommandError(1, fmt::format("cannot write {}: {}", path_, std::strerror(errno)));
  }
}

}  // namespace tutti::os
