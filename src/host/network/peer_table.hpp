#pragma once

#include <map>
#include <memory>
#include <optional>

#include "host/network/contact.hpp"
#include "host/network/liveness.hpp"

namespace tutti::host::network {

/// The processes whose contacts this one has been given, and whether they live.
class PeerTable {
 public:
  /// `patience` is how long a host may be silent, or 0 for any time.
  explicit PeerTable(platform::Nanoseconds patience) : patience_(patience) {}

  void add(const Contact& contact) { cards_.insert_or_assign(contact.process, contact.card); }
  /// Null for a stranger.
  const Card* find(ProcessId process) const;

  /// All who follow one process, or are tied to it, share a connection.
  std::shared_ptr<Follower> follow(ProcessId process);
  std::shared_ptr<Follower> tie_to(ProcessId process);
  /// A process that is tied to, and has ended without leaving MPI.
  std::optional<ProcessId> find_failure();

  /// Whether the process is known to have ended, or left MPI. The first call may wait a moment.
  bool has_gone(ProcessId process);
  /// As this process leaves MPI.
  void untie_all();

 private:
  platform::Nanoseconds patience_;
  std::map<ProcessId, Card> cards_;
  std::map<ProcessId, std::weak_ptr<Follower>> followers_;
  std::map<ProcessId, std::weak_ptr<Follower>> ties_;
  std::map<ProcessId, std::shared_ptr<Follower>> asked_;
};

}  // namespace tutti::host::network
