#pragma once

#include <list>

#include "cli/hosts/branch.hpp"
#include "cli/hosts/station.hpp"

namespace tutti::cli {

/// What the launcher or an agent answers for: the ranks of its own host, if there are any, and the
/// branches to other hosts. All signals must be blocked.
class Subtree {
 public:
  /// What comes up is given to `deliver`, which may send, and is not called before the first turn.
  Subtree(const Order& order, std::optional<int> own_host, std::span<const int> other_hosts,
          const Inheritance& inheritance, const Deliver& deliver);

  /// To `message.host`, or to all.
  void send(const Message& message);

  /// Waits for what `poller` and the subtree watch, and serves them. True if it is time for a
  /// heartbeat, which the subtree has then had.
  bool turn(Poller& poller);

  /// Ends whatever is left, and returns when this process has no descendants.
  void close();

 private:
  void reap();
  bool running() const;

  host::Descriptor children_ = watch_signals({SIGCHLD});
  Pulse pulse_;
  std::optional<Station> station_;
  std::list<Branch> branches_;
};

}  // namespace tutti::cli
