#pragma once

#include "message/locks.hpp"
#include "message/receiver.hpp"
#include "message/standstill.hpp"

namespace tutti::message {

class Endpoints;

/// Work from a higher layer that Progress carries on.
class Activity : public ListHook<Activity> {
 public:
  /// True if it got anywhere. It schedules itself again if it wants another turn.
  virtual bool advance() = 0;

 protected:
  ~Activity() = default;
};

/// Moves everything that is under way, and waits. It lets go of the lock when it finds nothing to
/// do. It also moves the rank's other endpoints, its siblings, when no thread attends to them.
class Progress {
  struct Unexplained {
    void operator()(Standstill& /*standstill*/) const {}
  };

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
    calls_ += call_step_;
    if (calls_ == 0 || !sender_.idle() || receiver_.expects_more() || !scheduled_.empty())
        [[unlikely]] {
      poll_except(spared);
    }
  }
  /// Handles all that has arrived from one peer.
  void catch_up(Peer& peer);

  /// Names the rank that the next waits most likely depend on, or null.
  void expect(const platform::Presence* rank) {
    expected_ = rank;
    expected_process_.rank = undefined;
  }
  /// The same, looked up only if a wait lasts.
  void expect(ProcessId process) { expected_process_ = process; }

  /// Says that the waits that follow last until so many running receives have completed.
  void expect_receives(Count receives) { receives_wanted_ = receiver_.completed() + receives; }
  /// Counts the operations that may send something when a message of theirs arrives.
  void count_reactive(int change) { reactive_ += change; }

  bool is_reactive() const { return reactive_ > 0; }
  /// Whether an activity is in mid-step, as it is while a user's operation runs.
  bool is_advancing() const { return advancing_ > 0; }
  /// Grows with each poll that moves anything.
  std::uint64_t moves() const { return moves_.load(std::memory_order_relaxed); }

  /// Polls until `ready()`, which is not called again after true, and so may take a lock. If that
  /// takes long, `explain(standstill)` says what it needs, as Waiter::explain does. Without that,
  /// the wait is never taken for a deadlock.
  template <class Ready, class Explain = Unexplained>
  void wait_until(Ready ready, Explain explain = {}) {
    platform::Patience patience;
    while (!ready()) {
      step(patience);
      if (patience.questioned) [[unlikely]] {
        wait_at_length(patience, Explained(ready, explain));
        break;
      }
    }
    flush_network();
  }

  /// Sends the packets that the network holds back for more. It handles no arrival, so whatever
  /// was waited for still holds.
  void flush_network() {
    if (peers_.network() != nullptr) [[unlikely]] {
      peers_.network()->flush();
    }
  }
  /// See Cork.
  void cork() {
    if (peers_.network() != nullptr) [[unlikely]] {
      peers_.network()->cork();
    }
  }

  /// One step of a wait: polls, and idles if nothing moved.
  void step(platform::Patience& patience);

  /// For the calls that return at once: polls unless `ready()`, and gives way if it was in vain.
  /// `probed` is the envelope that a probe asks for.
  template <class Ready, class Explain = Unexplained>
  bool test(Ready ready, Explain explain = {}, const Envelope* probed = nullptr) {
    if (!ready()) {
      const bool needs_no_help = receiver_.is_deferring() && receiver_.pass_over(probed);
      passes_until_look_ -= passes_per_failed_test;
      const bool has_arrivals = !poll() && !needs_no_help && give_way();
      if (has_arrivals) poll();
      if (!ready()) {
        // A simulation is to know that what arrived has not ended the polling.
        if (has_arrivals) give_way();
        if (is_polling_questioned_) [[unlikely]] {
          report_polling(Explained(ready, explain));
        }
        return false;
      }
    }
    flush_network();
    return true;
  }

  /// As `wait_until`, for a wait that a barrier may end as well as a message that it defers.
  template <class Ready, class Explain>
  void wait_for_any(Ready ready, Explain explain) {
    bool is_over = false;
    do {
      wait_until([&] { return (is_over = ready()) || defers_wanted(); }, explain);
    } while (!is_over && !test(ready, explain));
  }

  /// Waits for the next packet on the peer's ring, and leaves it there. Null if other work had to
  /// take packets from that ring meanwhile, or if the wait would keep other threads out.
  const platform::Packet* watch(Peer& peer, const Envelope& wanted);
  /// The same for about a microsecond, and only if nothing else is due. It keeps the lock.
  const platform::Packet* watch_briefly(const Peer& peer);
  /// The same for any ring. Gives the peer whose ring has a packet.
  Peer* watch_all_briefly();
  /// Polls for about as long. True if the request is done by then, and has not failed.
  bool succeeds_soon(const Request& request);

  /// Has the next poll call `activity.advance()`, once.
  void schedule(Activity& activity) {
    if (!activity.linked()) scheduled_.push_back(activity);
  }
  /// Has each poll call `server->advance()` while `requests`, a word that other ranks set, is not
  /// zero. There is one server at most, and null removes it.
  void set_server(Activity* server, const std::atomic<std::uint32_t>* requests) {
    server_ = server;
    requests_ = requests;
  }
  Activity* server() const { return server_; }
  /// Wakes the rank's sleeping threads after a change that no packet announces.
  void notify_threads() {
    if (threaded_) platform_.waiting.notify(presence_);
  }

  /// Starts a thread that moves things on while the program computes, and so enables threads. False
  /// if the platform has none.
  bool start_serving();
  /// That thread touches nothing after this.
  void stop_serving();

  /// Needed if the platform has a Judge.
  void set_witness(Witness& witness) { witness_ = &witness; }

  void set_siblings(Endpoints& endpoints) {
    siblings_ = &endpoints;
    // `keep_moving` cannot see their work, so it polls in every 16th call.
    calls_ = 0;
    call_step_ = 16;
  }

  /// From now on several threads may call at once, each holding the lock.
  void enable_threads() { threaded_ = true; }
  bool threaded() const { return threaded_; }
  EndpointLock& lock() { return lock_; }
  /// Lets other threads use the rank during `action`.
  template <class Action>
  void without_lock(Action action) {
    if (!threaded_) {
      action();
      return;
    }
    ++idle_threads_;
    {
      const EndpointLock::Suspension suspension(&lock_);
      action();
    }
    --idle_threads_;
  }

 private:
  class LongWait : public Waiter {
   public:
    virtual bool is_over() const = 0;

   protected:
    ~LongWait() = default;
  };

  template <class Ready, class Explain>
  class Explained final : public LongWait {
   public:
    Explained(Ready ready, Explain explain) : ready_(ready), explain_(explain) {}
    bool is_over() const override { return ready_(); }
    void explain(Standstill& standstill) const override { explain_(standstill); }

   private:
    Ready ready_;
    Explain explain_;
  };

  /// A program may compute for long between two tests.
  static constexpr int passes_per_failed_test = 3;

  /// Only the holder of the lock writes such a counter.
  template <class Number>
  static Number count(std::atomic<Number>& counter) {
    const Number next = counter.load(std::memory_order_relaxed) + 1;
    counter.store(next, std::memory_order_relaxed);
    return next;
  }
  unsigned passes() const { return passes_.load(std::memory_order_relaxed); }

  void wait_at_length(platform::Patience& patience, const LongWait& wait);
  void report_polling(const Waiter& waiter);
  void poll_except(const Peer* spared);
  bool poll_sources(bool with_network);
  bool poll_everything(bool with_network);
  bool poll_alone(bool with_network);
  void serve(unsigned term);
  void sleep(platform::Patience& patience);
  void take_from_ring(Peer& peer, const Packet* packet);
  void drain_ring(Peer& peer, bool thorough, bool may_buffer = true);
  bool may_spin() const { return !threaded_ || (idle_threads_ == 0 && !lock_.is_wanted()); }
  [[noreturn, gnu::cold]] void end_for_lack_of_memory() const;
  [[gnu::noinline]] void drain_inbox();
  bool push_pending();
  bool poll_network(bool reads);
  bool drain_network();
  /// Their sleep would have ended for news of the network, had this thread not taken it.
  void wake_idle_threads() {
    if (idle_threads_ > 0 || siblings_ != nullptr) notify_threads();
  }
  bool run_scheduled();
  [[gnu::cold, gnu::noinline]] bool release_deferred(platform::Patience& patience);
  void idle(platform::Patience& patience);
  bool give_way();
  void resolve_expected();

  // In siblings.cpp
  bool poll_siblings();
  bool poll_for_sibling();
  bool defers_wanted();
  bool look_at_siblings();
  bool release_siblings_deferred();
  void sleep_beside_siblings(platform::Patience& patience);
  platform::Transport* network_of_rank() const;

  /// What this endpoint last saw of another.
  struct Sighting {
    unsigned passes = 0;
    std::uint64_t moves = 0;
  };

  EndpointLock lock_;
  const platform::Platform platform_;
  PeerTable& peers_;
  Sender& sender_;
  Receiver& receiver_;
  platform::Presence& presence_;
  IntrusiveList<Activity, Activity> scheduled_;
  const std::atomic<std::uint32_t>* requests_ = nullptr;
  Activity* server_ = nullptr;
  const Peer* watched_ = nullptr;
  const platform::Presence* expected_ = nullptr;
  ProcessId expected_process_{0, undefined};  ///< Comes before `expected_`, unless undefined.
  Endpoints* siblings_ = nullptr;             ///< Null while the rank has one endpoint.
  Witness* witness_ = nullptr;
  Count receives_wanted_ = 0;
  std::atomic<std::uint64_t> moves_ = 0;
  std::atomic<unsigned> passes_ = 0;  ///< Counts polls, and wraps.
  unsigned term_ = 0;                 ///< Odd while a thread serves.
  int reactive_ = 0;
  int advancing_ = 0;
  int idle_threads_ = 0;
  std::uint8_t calls_ = 0;  ///< Wraps, so that every 256th `keep_moving` polls in any case.
  std::uint8_t call_step_ = 1;
  bool threaded_ = false;
  bool is_polling_questioned_ = false;
  bool are_siblings_busy_ = false;
  unsigned failed_tests_ = 0;
  std::size_t last_watched_ = 0;
  std::int64_t passes_until_look_ = 0;
  platform::Nanoseconds next_sighting_ = 0;
  std::array<Sighting, most_endpoints> sightings_{};
};

/// While it lives, the messages to each peer on the network gather, and they leave together at its
/// end or at the next poll.
class Cork {
 public:
  explicit Cork(Progress& progress) : progress_(progress) { progress.cork(); }
  Cork(const Cork&) = delete;
  Cork& operator=(const Cork&) = delete;
  ~Cork() { progress_.flush_network(); }

 private:
  Progress& progress_;
};

}  // namespace tutti::message
