#pragma once

#include <optional>
#include <set>
#include <string>

#include "host/network/card.hpp"
#include "host/network/sentry.hpp"

namespace tutti::host::network {

/// Nothing if that is no address, or if there is no descriptor for it, which may pass.
std::optional<Probe> try_probe(const SocketAddress& address, platform::Nanoseconds patience);

/// The ring of sentries misses a fault between two hosts that are no neighbours in it, and the
/// provider takes messages for such a host as if all were well. So a link that has heard nothing
/// for a while probes the hosts that it has sent to, each once.
class Patrol {
 public:
  /// `patience` is how long a host may be silent, or 0 for any time.
  Patrol(Directory& directory, platform::Clock& clock, ProcessId self,
         platform::Nanoseconds patience)
      : directory_(directory), clock_(clock), probed_(self), patience_(patience) {}

  void on_send(ProcessId to);
  /// After each read of the provider. Gives up on a peer whose host does not answer.
  /// True once in each second of silence.
  bool on_read(bool had_news);
  bool is_probing() const { return probe_.has_value(); }

 private:
  void probe_hosts(platform::Nanoseconds now);
  void start_probe();
  void check_descriptors();

  Directory& directory_;
  platform::Clock& clock_;
  ProcessId probed_;  ///< The last one. Each rank starts after itself, which spreads the probes.
  platform::Nanoseconds patience_;
  platform::Nanoseconds next_probe_at_ = 0;  ///< Or 0 if the last read had news.
  platform::Nanoseconds next_round_at_ = 0;  ///< Likewise.
  platform::Nanoseconds starved_for_ = 0;    ///< Of this silence, with no descriptor left.
  std::set<ProcessId> doubted_;
  std::set<std::string> asked_sentries_;  ///< Since the last send.
  std::optional<Probe> probe_;
};

}  // namespace tutti::host::network
