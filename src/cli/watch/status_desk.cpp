#include "cli/watch/status_desk.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "host/bootstrap/wire.hpp"

namespace tutti::cli {
namespace {

/// So that visitors cannot use up the launcher's descriptors.
constexpr std::size_t most_visitors = 8;

}  // namespace

StatusDesk::StatusDesk(JobTitle title)
    : title_(std::move(title)),
      listener_(host::wire::listen_on(
          fmt::format("{}{}-{:016x}", name_prefix(), title_.launcher, host::random_bits()))) {}

std::string StatusDesk::name_prefix() { return fmt::format("tutti-status-{}-", geteuid()); }

bool StatusDesk::admit_visitors() {
  const std::size_t before = visitors_.size();
  for (std::size_t tried = 0; tried < most_visitors; ++tried) {
    host::Descriptor visitor(
        accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    if (!visitor) break;
    if (visitors_.size() < most_visitors && host::wire::trusted_peer(visitor)) {
      visitors_.push_back(std::move(visitor));
    }
  }
  return visitors_.size() > before;
}

void StatusDesk::answer(std::string_view picture) {
  const std::string text = fmt::format(
      "job {}: {} on {} {}rank{}, for {:.0f} s{}\n", title_.launcher, title_.program, title_.ranks,
      title_.is_simulated ? "simulated " : "", title_.ranks == 1 ? "" : "s",
      std::chrono::duration<double>(Clock::now() - began_).count(), picture);
  for (const host::Descriptor& visitor : std::exchange(visitors_, {})) {
    host::wire::send(visitor, host::wire::Kind::status, 0, text);
  }
}

}  // namespace tutti::cli
