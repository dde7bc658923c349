#include "sim/driver/file_relay.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <cstring>

#include "os/command.hpp"

namespace tutti::sim {
namespace {

bool can_fill_up(int stream) {
  struct stat file {};
  struct stat null {};
  if (fstat(stream, &file) != 0) return false;
  if (!S_ISCHR(file.st_mode)) return S_ISREG(file.st_mode) || S_ISBLK(file.st_mode);
  return isatty(stream) == 0 && (stat("/dev/null", &null) != 0 || file.st_rdev != null.st_rdev);
}

}  // namespace

FileRelay::FileRelay(Header::Relay& state, bool is_wanted) : state_(state) {
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
    if (!is_wanted || !can_fill_up(stream)) continue;
    state.takes[stream - STDOUT_FILENO] = true;
    if (!channels_.empty() && os::identify(STDOUT_FILENO) == os::identify(stream)) continue;
    channels_.push_back({stream, os::make_pipe()});
    fcntl(channels_.back().pipe.reader.get(), F_SETFL, O_NONBLOCK);
  }
}

void FileRelay::route_streams() {
  if (state_.takes[0]) dup2(channels_.front().pipe.writer.get(), STDOUT_FILENO);
  if (state_.takes[1]) dup2(channels_.back().pipe.writer.get(), STDERR_FILENO);
  channels_.clear();
}

void FileRelay::watch(os::EventLoop& loop) {
  for (const Channel& channel : channels_) {
    loop.on_readable(channel.pipe.reader, [this, &channel] { forward(channel); });
  }
}

/// False if there was nothing to read.
bool FileRelay::forward(const Channel& channel) {
  static std::array<char, 64 * kibibyte> block;
  state_.is_busy = true;
  const ssize_t bytes = read(channel.pipe.reader.get(), block.data(), block.size());
  if (bytes > 0 &&
      !os::write_all(channel.stream, {block.data(), static_cast<std::size_t>(bytes)}) &&
      state_.error == 0) {
    state_.failed_stream = channel.stream;
    state_.error = errno;
  }
  state_.is_busy = false;
  return bytes > 0;
}

int FileRelay::finish(int status) {
  for (const Channel& channel : channels_) {
    while (forward(channel)) {
    }
  }
  if (state_.error == 0) return status;
  if (!state_.is_reported) {
    complain(fmt::format("cannot write to standard {}: {}",
                         state_.failed_stream == STDOUT_FILENO ? "output" : "error",
                         std::strerror(state_.error)));
  }
  return status == 0 ? 1 : status;
}

}  // namespace tutti::sim
