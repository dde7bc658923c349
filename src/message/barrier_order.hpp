#pragma once

#include <cstdint>
#include <unordered_set>
#include <vector>

#include "message/peer.hpp"

// A sparse exchange takes whatever arrives until it sees its MPI_Ibarrier complete, and a faster
// rank may be sending for the next exchange by then. So the first message to a peer after a rank
// has seen a barrier complete follows a marker that names the barrier. Until the peer has seen it
// too, it defers the messages behind the marker; see deferral.cpp.

namespace tutti::message {

using platform::header::BarrierMarker;

/// Knows which peers are past a barrier whose completion this rank's program has not seen.
class BarrierOrder {
 public:
  class Barrier : public ListHook<> {
   public:
    Barrier(const BarrierMarker& name, const Request& request) : name_(name), request_(request) {}

   private:
    friend class BarrierOrder;

    /// How long the program has asked in vain for a deferred message of one communicator.
    struct Delay {
      ContextId context = 0;
      platform::Nanoseconds since = 0;
      int polls = 0;  ///< Since the barrier completed.
      bool is_over = false;
    };

    bool hides(const Peer& peer, ContextId context) const;
    Delay& delay_of(ContextId context, platform::Nanoseconds now);

    BarrierMarker name_;
    const Request& request_;
    std::unordered_set<const Peer*> ahead_;
    std::vector<Delay> delays_;
  };

  BarrierOrder(Pool& pool, platform::Clock& clock) : pool_(pool), clock_(clock) {}

  /// `context`, `tag` and `run` together are the same on all ranks, and differ between barriers.
  Barrier& start(ContextId context, int tag, unsigned run, const Request& request);
  /// The program has seen it complete, or has given up its request.
  void finish(Barrier& barrier);

  /// Whether markers have to precede the next message to the peer.
  bool owes_markers(const Peer& peer) const { return peer.barriers_marked != finished_; }
  /// Calls `send` with each.
  template <class Send>
  void send_markers(Peer& peer, Send send) {
    const std::uint64_t marked = std::exchange(peer.barriers_marked, finished_);
    for (const Finished& barrier : recent_) {
      if (barrier.number > marked) send(barrier.name);
    }
  }
  void on_marker(const Peer& peer, const BarrierMarker& name);

  bool has_peers_ahead() const { return !passed_.empty(); }
  /// Whether the peer's messages on a communicator are to be deferred.
  bool hides(const Peer& peer, ContextId context);
  /// Counts a poll for such a message, and stops hiding it if the progress rule demands so. Returns
  /// whether that takes no other rank's help.
  bool count_poll(const Peer& peer, ContextId context);
  /// For a call that cannot return without such a message.
  void reveal(const Peer& peer, ContextId context);
  /// Whether `hides` may have become false since the last call.
  bool take_change() { return std::exchange(has_changed_, false); }

 private:
  struct Finished {
    BarrierMarker name;
    std::uint64_t number = 0;
  };

  Pool& pool_;
  platform::Clock& clock_;
  std::uint64_t finished_ = 0;
  std::vector<Finished> recent_;  ///< The last of each of a few communicators.
  IntrusiveList<Barrier> unpassed_;
  IntrusiveList<Barrier> passed_;  ///< Some peer is ahead of these.
  bool has_changed_ = false;
};

}  // namespace tutti::message
