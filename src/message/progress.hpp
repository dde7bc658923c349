#pragma once

#include "message/receiver.hpp"
#include "message/standstill.hpp"

namespace tutti::message {

/// Work from a higher layer that Progress carries on.
class Activity : public ListHook<Activity> {
 public:
  /// True if it got anywhere. It schedules itself again if it wants another turn.
  virtual bool advance() = 0;

 protected:
  ~Activity() = default;
};

/// Moves everything that is under way, and waits. It lets go of the rank's lock whenever it finds
/// nothing to do.
class Progress {
 public:
  /// What one pass takes from one source, so that a busy peer starves no other.
  static constexpr int packets_per_turn = 64;

  Progress(const platform::Platform& platform, PeerTable& peers, Sender& sender,
           Receiver& receiver);

  /// Makes one pass over all that can move. True if anything did.
  bool poll() { return poll_sources(true); }
  /// For a call that may not have had to wait, and so to poll. A program that loops on such calls
  /// must still see its other operations through, and answer its peers. Leaves `spared`'s ring
  /// alone.
  void keep_moving(const Peer* spared = nullptr) {
    if (++calls_ == 0 || !sender_.idle() || receiver_.expects_more() || !scheduled_.empty())
        [[unlikely]] {
      poll_except(spared);
    }
  }
  /// Handles all that has arrived from one peer.
  void catch_up(Peer& peer);

  /// Names the rank that the next waits most likely depend on, or null.
  void expect(const platform::Presence* rank) { expected_ = rank; }

  /// Says that the waits that follow last until so many running receives have completed.
  void expect_receives(Count receives) { receives_wanted_ = receiver_.completed() + receives; }
  /// Counts the operations that may send something when a message of theirs arrives.
  void count_reactive(int change) { reactive_ += change; }

  /// Polls until `ready()`. If the rank is asked what it waits for, it names `subject`, which is a
  /// Request or the Route of a probe, or else all that is unmatched.
  template <class Ready, class Subject = Request>
  void wait_until(Ready ready, const Subject* subject = nullptr) {
    platform::Patience patience;
    while (!ready()) {
      step(patience);
      if (patience.questioned) [[unlikely]] {
        patience.questioned = false;
        answer(subject);
      }
    }
    flush_link();
  }

  /// For a call that reports a send as complete, after which the program may stay outside MPI. It
  /// handles no packet, so whatever was waited for still holds.
  void flush_link() {
    if (peers_.link() != nullptr) [[unlikely]] {
      if (peers_.link()->flush()) notify_threads();
    }
  }

  /// One step of a wait: polls, and idles if nothing moved.
  void step(platform::Patience& patience);

  /// For the calls that return at once: polls unless `ready()`, and gives way if it was in vain.
  template <class Ready>
  bool test(Ready ready) {
    if (!ready()) {
      if (!poll() && give_way()) poll();
      if (!ready()) return false;
    }
    flush_link();
    return true;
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

  /// Starts a thread that moves things on while the program computes, and so enables threads. False
  /// if the platform has none.
  bool start_serving();
  /// That thread touches nothing after this.
  void stop_serving();

  /// All that is unmatched.
  Standstill standstill() { return {receiver_.posted_routes(), sender_.unmatched_routes()}; }
  /// Needed if the platform asks questions.
  void set_witness(Witness& witness) { witness_ = &witness; }

  /// From now on several threads may call at once, each holding the platform's mutex.
  void enable_threads() { threaded_ = true; }
  bool threaded() const { return threaded_; }

 private:
  void poll_except(const Peer* spared);
  bool poll_sources(bool with_link);
  bool poll_everything(bool with_link);
  void serve(unsigned term);
  void sleep(platform::Patience& patience);
  void drain_ring(Peer& peer, bool thorough);
  bool drain_link();
  bool run_scheduled();
  void idle(platform::Patience& patience);
  bool give_way();
  [[gnu::cold]] void answer(const Request* awaited);
  [[gnu::cold]] void answer(const Route* awaited);
  void testify(Standstill& found);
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
  Witness* witness_ = nullptr;
  Count receives_wanted_ = 0;
  unsigned passes_ = 0;  ///< Counts polls, and wraps.
  unsigned term_ = 0;    ///< Odd while a thread serves.
  int reactive_ = 0;
  int idle_threads_ = 0;
  std::uint8_t calls_ = 0;  ///< Wraps, so that every 256th `keep_moving` polls in any case.
  bool threaded_ = false;
};

}  // namespace tutti::message
