#include "host/network/fabric/patrol.hpp"

#include <sys/eventfd.h>

#include <cerrno>
#include <cstring>

#include "base/error.hpp"

namespace tutti::host::network {
namespace {

constexpr platform::Nanoseconds silence_before_patrol = 1'000'000'000;
/// All ranks of a large job may fall silent at once, and must not flood a sentry.
constexpr platform::Nanoseconds time_between_probes = 200'000'000;

}  // namespace

std::optional<Probe> try_probe(const SocketAddress& address, platform::Nanoseconds patience) {
  if (!address) return std::nullopt;
  try {
    return Probe(address, patience);
  } catch (const Error&) {
    return std::nullopt;
  }
}

void Patrol::on_send(ProcessId to) {
  if (patience_ == 0) return;
  doubted_.insert(to);
  asked_sentries_.clear();
}

bool Patrol::on_read(bool had_news) {
  if (had_news || patience_ == 0) {
    next_probe_at_ = next_round_at_ = starved_for_ = 0;
    return false;
  }
  const platform::Nanoseconds now = clock_.now();
  if (next_round_at_ == 0) next_probe_at_ = next_round_at_ = now + silence_before_patrol;
  probe_hosts(now);
  if (now < next_round_at_) return false;
  next_round_at_ = now + silence_before_patrol;
  check_descriptors();
  return true;
}

// A provider that cannot accept or make a connection tries again for ever, and does not say so.
void Patrol::check_descriptors() {
  const Descriptor spare(eventfd(0, EFD_CLOEXEC));
  starved_for_ = !spare && errno == EMFILE ? starved_for_ + silence_before_patrol : 0;
  if (starved_for_ < patience_) return;
  directory_.abort("no file descriptor is left for connections to other hosts; raise `ulimit -n`");
}

void Patrol::probe_hosts(platform::Nanoseconds now) {
  if (probe_) {
    const std::optional<int> outcome = probe_->outcome();
    if (!outcome) return;
    probe_.reset();
    // A refusal is an answer too: the host's first rank may have finished.
    if (*outcome != 0 && *outcome != ECONNREFUSED) {
      directory_.give_up_on(probed_, std::strerror(*outcome));
    }
  } else if (!doubted_.empty() && now >= next_probe_at_) {
    next_probe_at_ = now + time_between_probes;
    start_probe();
  }
}

void Patrol::start_probe() {
  while (!probe_ && !doubted_.empty()) {
    const auto next = doubted_.upper_bound(probed_);
    probed_ = doubted_.extract(next == doubted_.end() ? doubted_.begin() : next).value();
    const SocketAddress sentry = directory_.sentry_near(probed_);
    if (!sentry || !asked_sentries_.insert(sentry.to_string()).second) continue;
    probe_ = try_probe(sentry, patience_);
  }
}

}  // namespace tutti::host::network
