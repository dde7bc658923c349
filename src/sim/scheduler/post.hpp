#pragma once

#include <unordered_map>
#include <vector>

#include "sim/network/network.hpp"
#include "sim/scheduler/heap.hpp"
#include "sim/scheduler/topology_tally.hpp"

namespace tutti::sim {

/// Carries letters from one rank's outbox to another's inbox, in simulated time.
///
/// The model's figures are those of whole messages, handshake included, so only data takes time. An
/// eager message takes its time on the way. In a rendezvous, it is the clear to send
/// that arrives when the data would have; the data then follows at once, piece by piece. So a large
/// send ends when its transfer does, and its data is never all held here.
///
/// What is undelivered at the end is left to the end of the process.
class Post {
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

  Post(Stage stage, Network& network, Listener& listener);

  /// Follows the seating of a spawned job.
  void admit_newcomers() { mailboxes_.resize(stage_.header().taken_seats); }

  /// Fills the inbox for a rank that gets the turn, if `wanted`; if not, only says what waits.
  void deliver(int rank, bool wanted);
  /// Forgets what the rank has read of its inbox. The rest is delivered again.
  void clear_inbox(int rank);
  /// Empties the outbox of a rank that has given the turn back.
  void collect(int rank);
  /// Whether so many whole messages wait, or anything that needs an answer.
  bool has_mail(int rank, std::uint32_t messages = 1);

  /// Sends a deputy's letter.
  void send(int from, const Letter& letter);
  struct Opened {
    int rank = 0;                     ///< Whose deputy it is for.
    const std::byte* bulk = nullptr;  ///< Valid until the next letter is opened.

    explicit operator bool() const { return bulk != nullptr; }
  };
  /// Takes the oldest letter to any deputy.
  Opened open_for_deputy(Letter& letter);

  /// Whether no letter to or from a deputy is under way or unread.
  bool deputies_are_idle() const { return deputy_parcels_ == 0; }

  /// Lets the rank compete for its host's cores, from now on.
  void compute(int rank, Nanoseconds work);

  Nanoseconds next_time();
  /// Moves to a time not after `next_time()`.
  void advance(Nanoseconds time);

  Count messages() const { return messages_; }
  Count bytes() const { return bytes_; }
  TopologyTally& topologies() { return topologies_; }

 private:
  /// A letter's copy, which follows it in memory.
  struct Parcel {
    Parcel* next;
    Count size;
    Count timed_bytes;
    int from, to, round;
    platform::PacketKind kind;
    bool has_arrived;
  };

  struct Queue {
    Parcel* first = nullptr;
    Parcel* last = nullptr;

    void push(Parcel* parcel);
    Parcel* pop();
  };

  struct Mailbox : Queue {
    std::uint32_t parcels = 0;
    Count bytes = 0;
    bool is_urgent = false;

    void add(Parcel* parcel);
    Parcel* take();
  };

  machine::HostId host_of(int address) const { return stage_.hosts()[address % seats_]; }
  void discard(Parcel* parcel);
  void admit_early_mail(int rank);
  void depart(Parcel* parcel);
  void arrive(Parcel* parcel);
  void put_in_mailbox(Parcel* parcel);

  Stage stage_;
  int seats_;
  Heap heap_;
  Network& network_;
  Listener& listener_;
  Nanoseconds now_ = 0;
  Agenda<Parcel*> departures_;
  Agenda<Parcel*> arrivals_;
  /// By pair of ranks, the parcels under way that must not overtake each other.
  FlatMap<Queue> in_order_;
  std::vector<Mailbox> mailboxes_;
  Queue for_deputies_;
  Parcel* opened_ = nullptr;
  /// By rank, what came for a program that it has yet to start.
  std::unordered_map<int, std::vector<Parcel*>> early_;
  std::vector<Network::Token> ended_;
  Count deputy_parcels_ = 0;
  TopologyTally topologies_;
  Count messages_ = 0;
  Count bytes_ = 0;
};

}  // namespace tutti::sim
