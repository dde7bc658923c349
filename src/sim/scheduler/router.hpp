#pragma once

#include <unordered_map>
#include <vector>

#include "sim/network/network.hpp"
#include "sim/prefetch.hpp"
#include "sim/scheduler/heap.hpp"
#include "sim/scheduler/topology_tally.hpp"

namespace tutti::sim {

/// Carries frames from one rank's outbox to another's inbox, in simulated time.
///
/// The model's figures are those of whole messages, handshake included, so only data takes time. An
/// eager message takes its time on the way. In a rendezvous, it is the clear to send
/// that arrives when the data would have; the data then follows at once, piece by piece. So a large
/// send ends when its transfer does, and its data is never all held here.
///
/// What is undelivered at the end is left to the end of the process.
class Router {
 public:
  /// Hears of what happens at the time that `advance` or `collect` is at.
  class Listener {
   public:
    /// `streamed` is true for a piece of a large message, which had best be taken at once.
    virtual void on_mail(int rank, bool streamed) = 0;
    virtual void on_computed(int rank) = 0;

   protected:
    ~Listener() = default;
  };

  Router(SharedSegment segment, Network& network, Listener& listener);

  /// Follows the start of a spawned job.
  void admit_newcomers() { mailboxes_.resize(segment_.header().taken_slots); }

  /// Says that the rank will soon have the turn.
  void expect(int rank) const { prefetch(mailboxes_[rank].first, sizeof(Transit) + sizeof(Frame)); }
  /// Fills the inbox for a rank that gets the turn, if `wanted`; if not, only says what waits.
  void deliver(int rank, bool wanted);
  /// Forgets what the rank has read of its inbox. The rest is delivered again.
  void clear_inbox(int rank);
  /// Empties the outbox of a rank that has given the turn back.
  void collect(int rank);
  /// Whether so many whole messages wait, or anything that needs an answer.
  bool has_mail(int rank, std::uint32_t messages = 1);

  /// Sends a proxy's frame.
  void send(int from, const Frame& frame);
  struct Opened {
    int rank = 0;                     ///< Whose proxy it is for.
    const std::byte* bulk = nullptr;  ///< Valid until the next frame is opened.

    explicit operator bool() const { return bulk != nullptr; }
  };
  /// Takes the oldest frame to any proxy.
  Opened open_for_proxy(Frame& frame);

  /// Whether no frame to or from a proxy is under way or unread.
  bool proxies_are_idle() const { return proxy_frames_ == 0; }

  /// Lets the rank compete for its host's cores or storage, from now on.
  void start_work(int rank, const Work& work);

  Nanoseconds next_time();
  /// Moves to a time not after `next_time()`.
  void advance(Nanoseconds time);

  Count messages() const { return messages_; }
  Count bytes() const { return bytes_; }
  TopologyTally& topologies() { return topologies_; }

 private:
  /// A frame's copy, which follows it in memory.
  struct Transit {
    Transit* next;
    Count size;
    Count timed_bytes;
    int from, to, round;
    platform::PacketKind kind;
    bool has_arrived;
  };

  struct Queue {
    Transit* first = nullptr;
    Transit* last = nullptr;

    void push(Transit* transit);
    Transit* pop();
  };

  struct Mailbox : Queue {
    std::uint32_t frames = 0;
    Count bytes = 0;
    bool is_urgent = false;

    void add(Transit* transit);
    Transit* take();
  };

  machine::HostId host_of(int address) const { return segment_.hosts()[address % slots_]; }
  void discard(Transit* transit);
  void admit_early_mail(int rank);
  void depart(Transit* transit);
  void arrive(Transit* transit);
  void put_in_mailbox(Transit* transit);

  SharedSegment segment_;
  int slots_;
  Heap heap_;
  Network& network_;
  Listener& listener_;
  Nanoseconds now_ = 0;
  EventQueue<Transit*> departures_;
  EventQueue<Transit*> arrivals_;
  /// By pair of ranks, the frames under way that must not overtake each other.
  FlatMap<Queue> in_order_;
  std::vector<Mailbox> mailboxes_;
  Queue for_proxies_;
  Transit* opened_ = nullptr;
  /// By rank, what came for a program that it has yet to start.
  std::unordered_map<int, std::vector<Transit*>> early_;
  std::vector<Network::Token> ended_;
  Count proxy_frames_ = 0;
  TopologyTally topologies_;
  Count messages_ = 0;
  Count bytes_ = 0;
};

}  // namespace tutti::sim
