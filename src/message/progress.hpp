#pragma once

#include "message/receiver.hpp"

namespace tutti::message {

/// Work from a higher layer that Progress carries on.
class Activity : public ListHook<Activity> {
 public:
  /// True if it got anywhere. It schedules itself again if it wants another turn.
  virtual bool advance() = 0;

 protected:
  ~Activity() = default;
};

/// Moves everything that is under way, and waits. It owns the rank's lock, which it lets go
/// whenever it finds nothing to do.
class Progress {
 public:
  Progress(const platform::Platform& platform, PeerTable& peers, Sender& sender,
           Receiver& receiver);

  /// Makes one pass over all that can move. True if anything did.
  bool poll();
  /// Handles all that has arrived from one peer.
  void catch_up(Peer& peer);

  /// Names the rank that the next waits most likely depend on, or null.
  void expect(const platform::Presence* rank) { expected_ = rank; }

  /// Polls until `ready()`.
  template <class Ready>
  void wait_until(Ready ready) {
    platform::Patience patience;
    while (!ready()) step(patience);
  }

  /// One step of a wait: polls, and idles if nothing moved.
  void step(platform::Patience& patience);

  /// For the calls that return at once: polls unless `ready()`, and gives way if it was in vain.
  template <class Ready>
  bool test(Ready ready) {
    if (ready()) return true;
    if (!poll()) give_way();
    return ready();
  }

  /// Waits for the next packet on the peer's ring, and leaves it there. Null if other work had to
  /// take packets from that ring meanwhile. Not for use while several threads may call.
  const platform::Packet* watch(Peer& peer);

  /// Has the next poll call `activity.advance()`, once.
  void schedule(Activity& activity) {
    if (!activity.linked()) scheduled_.push_back(activity);
  }
  /// Wakes the rank's sleeping threads after a change that no packet announces.
  void notify_threads() {
    if (threaded_) platform_.waiting.notify(presence_);
  }

  /// From now on several threads may call at once, each holding a Guard.
  void enable_threads() { threaded_ = true; }
  bool threaded() const { return threaded_; }

  /// Holds the rank's lock, if there is need of one.
  class Guard {
   public:
    explicit Guard(Progress& progress)
        : mutex_(progress.threaded_ ? &progress.platform_.mutex : nullptr) {
      if (mutex_ != nullptr) [[unlikely]] {
        mutex_->lock();
      }
    }
    Guard(const Guard&) = delete;
    Guard& operator=(const Guard&) = delete;
    ~Guard() {
      if (mutex_ != nullptr) [[unlikely]] {
        mutex_->unlock();
      }
    }

   private:
    platform::Mutex* mutex_;
  };

 private:
  bool poll_everything();
  void drain_ring(Peer& peer, bool thorough);
  bool drain_link();
  bool run_scheduled();
  void idle(platform::Patience& patience);
  void give_way();
  template <class Action>
  void without_lock(Action action);

  const platform::Platform platform_;
  PeerTable& peers_;
  Sender& sender_;
  Receiver& receiver_;
  platform::Presence& presence_;
  IntrusiveList<Activity, Activity> scheduled_;
  const Peer* watched_ = nullptr;
  const platform::Presence* expected_ = nullptr;
  int idle_threads_ = 0;
  bool threaded_ = false;
};

}  // namespace tutti::message
