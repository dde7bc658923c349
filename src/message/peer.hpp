#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <memory>
#include <vector>

#include "base/intrusive_list.hpp"
#include "message/credit_pool.hpp"
#include "message/request.hpp"
#include "transport/connection.hpp"

namespace tutti::message {

class ReceiveRequest;
class SendRequest;
struct UnexpectedMessage;

/// A SendRequest or a ControlPacket, which can wait for room in a peer's connection.
struct Outgoing : ListHook<> {
  bool is_control = false;
};

/// A message whose request to send lacked credit, on either side. Both keep them in one order.
struct Uncredited : ListHook<Uncredited> {
  void stop_waiting_for_credit() {
    if (linked()) unlink();
  }
};

/// What the sweeps have seen of the traffic with a peer that has rings.
struct RingUse {
  struct Direction {
    void note(shm::Position now) {
      idle_sweeps = std::exchange(packets, now) == now ? idle_sweeps + 1 : 0;
    }

    shm::Position packets = 0;
    unsigned idle_sweeps = 0;
  };

  unsigned idle_sweeps() const { return std::min(sent.idle_sweeps, received.idle_sweeps); }

  Direction sent, received;
  bool is_asked_to_pause = false;
};

/// All that a rank knows of another process. It is linked while it has packets waiting for room.
struct alignas(cache_line) Peer : ListHook<> {
  Peer(transport::Context& context, ProcessId process) : connection(context, process) {}

  ProcessId id() const { return connection.process(); }

  Count credit = 0;                   ///< What may still be sent eagerly.
  std::uint64_t barriers_marked = 0;  ///< See BarrierOrder.
  Count owed = 0;                     ///< The peer's credit that has been freed but not returned.
  Count repayment = 0;                ///< How much of that is returned at once.
  transport::Connection connection;

  // Waiting for room, in order of priority.
  IntrusiveList<Outgoing> replies;
  IntrusiveList<Outgoing> unsent;  ///< Envelopes and markers, which must leave in this order.
  IntrusiveList<Outgoing> cleared;

  IntrusiveList<Uncredited, Uncredited> uncredited_sends;
  IntrusiveList<Uncredited, Uncredited> uncredited_arrivals;

  /// Where the peer's `EagerNext` packets go, unless their message has been dropped.
  ReceiveRequest* filling = nullptr;
  UnexpectedMessage* buffering = nullptr;
  Count eager_end = 0;  ///< Of the message that they belong to.

  Count unexpected_messages = 0;
  NoteId note = no_note;  ///< The last that came from it.
  RingUse ring_use;

  CreditAccount account;
  /// A request for credit is `outdated` if some has been spent since it left.
  enum class Asking : std::uint8_t { no, asked, outdated, refused };
  Asking asking = Asking::no;
};

/// What has to be kept of a peer on the network with which nothing is under way.
struct RetiredPeer {
  ProcessId process;
  std::int32_t spent_credit, owed, balance;
  std::uint32_t barriers_marked;
};

/// The peers of an endpoint, made on first use.
class PeerTable {
 public:
  PeerTable(const platform::Platform& platform, const Settings& settings, Pool& pool);
  /// For the rank's endpoint with that index.
  PeerTable(const PeerTable& first, int index, const platform::Platform& platform, Pool& pool);

  const Settings& settings() const { return context_.settings; }
  int endpoint_index() const { return context_.endpoint; }

  /// Null if the process is new, is no process, or is not where it is looked for first.
  Peer* find_quickly(ProcessId process) const {
    const Entry& entry = entries_[home_of(process)];
    return entry.process == process ? entry.peer : nullptr;
  }

  Peer& operator[](ProcessId process) {
    Peer* peer = find_quickly(process);
    return peer != nullptr ? *peer : find_or_add(process);
  }

  /// The peers whose rings may hold packets. Those of all others on the node are in the inbox.
  const std::vector<Peer*>& polled() const { return polled_; }
  shm::InboxReader& inbox() { return context_.inbox; }
  void make_room_in_inbox();
  void count_inbox_packets(unsigned packets);
  /// If the peer has paused or left, its ring must have been emptied.
  void on_ring_change(Peer& peer, const platform::header::RingChange& change);
  void count_poll() {
    if (--polls_until_tending_ == 0) [[unlikely]] {
      tend_rings();
    }
  }
  /// Has idle rings paused, and gives one up if a busy peer wants its place.
  void sweep_rings();

  /// Null while all known processes share memory.
  platform::Transport* network() const { return context_.network; }
  void set_network(platform::Transport& network) { context_.set_network(network); }

  /// Replaces each idle peer by a RetiredPeer, a fortieth of its size, until it is next needed.
  /// Nothing but an unexpected message may point to a peer.
  void retire_idle_peers();
  bool retires_peers() const { return context_.abilities.retires_peers; }

  /// But for those that are retired.
  const std::vector<std::unique_ptr<Peer>>& all() const { return peers_; }
  /// Calls `visit` with each process and its Connection::balance.
  template <class Visit>
  void for_each_balance(Visit visit) const {
    for (const auto& peer : peers_) visit(peer->id(), peer->connection.balance());
    for (const RetiredPeer& peer : retired_) visit(peer.process, Count{peer.balance});
  }
  Count size() const { return std::ssize(peers_) + std::ssize(retired_); }
  bool is_self(const Peer& peer) const { return peer.id() == self_; }
  platform::Presence& own_presence() const { return context_.memory.presence(context_.node_rank); }
  const shm::NodeMemory& node_memory() const { return context_.memory; }

 private:
  static constexpr unsigned polls_per_sweep = 1024;
  static constexpr std::size_t fewest_entries = 16;

  struct Entry {
    ProcessId process{0, undefined};
    Peer* peer = nullptr;
  };

  std::size_t home_of(ProcessId process) const {
    return (static_cast<std::uint32_t>(process.rank) + process.job) * 0x9e37'79b9U >> shift_;
  }
  Entry& entry_for(ProcessId process);
  Peer& find_or_add(ProcessId process);
  void rebuild_entries(std::size_t size);
  void bring_back(Peer& peer);
  void answer_soon(Peer& peer);
  void tend_rings();

  std::vector<Entry> entries_ = std::vector<Entry>(fewest_entries);
  int shift_ = 32 - std::countr_zero(fewest_entries);
  transport::Context context_;
  ProcessId self_;
  Count share_;  ///< The credit that each peer in this job starts with.
  std::vector<Peer*> polled_;
  unsigned polls_until_tending_ = polls_per_sweep;
  unsigned unswept_packets_ = 0;
  std::vector<Peer*> unanswered_;  ///< They want a ring paused or left.
  std::vector<std::unique_ptr<Peer>> peers_;
  std::vector<RetiredPeer> retired_;
};

}  // namespace tutti::message
