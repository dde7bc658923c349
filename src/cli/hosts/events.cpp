#include "cli/hosts/events.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <csignal>

namespace tutti::cli {

void Poller::on_readable(const host::Descriptor& descriptor, std::function<void()> action) {
  if (!descriptor) return;
  watched_.push_back({descriptor.get(), POLLIN, 0});
  actions_.push_back(std::move(action));
}

void Poller::on_writable(const host::Descriptor& descriptor, std::function<void()> action) {
  if (!descriptor) return;
  watched_.push_back({descriptor.get(), POLLOUT, 0});
  actions_.push_back(std::move(action));
}

void Poller::wait() {
  wait_for(watched_, deadline_);
  for (std::size_t index = 0; index < watched_.size(); ++index) {
    if (watched_[index].revents != 0) actions_[index]();
  }
}

Pulse::Pulse(long fault_seconds)
    : interval_(fault_seconds * 1000 / beats_per_fault),
      next_(fault_seconds == 0 ? never : Clock::now() + interval_) {}

bool Pulse::beat() {
  const Time now = Clock::now();
  if (now < next_) return false;
  // Small delays must not add up, and a long one must not be made up for.
  next_ = std::max(next_ + interval_, now + interval_ / 2);
  return true;
}

host::Descriptor watch_signals(std::initializer_list<int> signals) {
  sigset_t set;
  sigemptyset(&set);
  for (const int signal : signals) sigaddset(&set, signal);
  return host::checked_descriptor(signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK), "watch signals");
}

int take_signal(const host::Descriptor& watch) {
  signalfd_siginfo details;
  return read(watch.get(), &details, sizeof details) > 0 ? static_cast<int>(details.ssi_signo) : 0;
}

host::Descriptor without_blocking(host::Descriptor descriptor) {
  if (descriptor) fcntl(descriptor.get(), F_SETFL, fcntl(descriptor.get(), F_GETFL) | O_NONBLOCK);
  return descriptor;
}

void close_private_descriptors(std::span<const int> kept) {
  DIR* folder = opendir("/proc/self/fd");
  if (folder == nullptr) host::fail_to("list the open files in /proc/self/fd");
  while (const dirent* entry = readdir(folder)) {
    const auto number = static_cast<int>(host::leading_number(entry->d_name));
    if (number < 0 || number == dirfd(folder) || std::ranges::count(kept, number) > 0) continue;
    if ((fcntl(number, F_GETFD) & FD_CLOEXEC) != 0) close(number);
  }
  closedir(folder);
}

}  // namespace tutti::cli
