#pragma once

#include <bit>
#include <cstdint>
#include <memory>
#include <vector>

#include "base/intrusive_list.hpp"
#include "base/settings.hpp"
#include "message/request.hpp"
#include "platform/platform.hpp"
#include "shm/copier.hpp"
#include "shm/node_memory.hpp"

namespace tutti::message {

struct ControlPacket;
struct HeldMessage;
class ReceiveRequest;
class SendRequest;

/// What a message that is sent unasked costs its sender's credit. An empty one takes room too.
constexpr Count charge_for(Count bytes) { return bytes + 128; }

/// All that a rank knows of another process. It is linked while it has packets waiting for room.
struct Peer : ListHook<> {
  Peer(ProcessId process, const shm::Copier& fresh_copier) : id(process), copier(fresh_copier) {}

  shm::RingWriter outbound;
  platform::Presence* presence = nullptr;  ///< Null if the peer is behind the link.
  Count credit = 0;                        ///< What may still be sent unasked.
  Count tiny_limit = -1;  ///< The largest message for the inline path; negative to close it.
  std::uint64_t barriers_marked = 0;  ///< See BarrierOrder.
  Count owed = 0;                     ///< The peer's credit that has been freed but not returned.
  Count repayment = 0;                ///< How much of that is returned at once.
  shm::RingReader inbound;
  shm::CrateStock crates;

  ProcessId id;
  Count max_bulk_bytes = 0;
  shm::Copier copier;

  // Waiting for room, in order of priority.
  IntrusiveList<ControlPacket> controls;
  IntrusiveList<SendRequest> unsent;  ///< Their envelopes must leave in this order.
  IntrusiveList<SendRequest> accepted;

  /// Where the `next` packets from the peer go: one of the two is set while a message is in pieces.
  ReceiveRequest* filling = nullptr;
  HeldMessage* holding = nullptr;

  enum class Reach : std::uint8_t { untried, works, denied };
  Reach reach = Reach::untried;  ///< Whether the peer's memory can be copied to and from.
  unsigned offers = 0;
  shm::TicketRoll tickets;
  NoteId note = no_note;  ///< The last that came from it.
  Count balance = 0;      ///< The packets that the link took for it, less those that it brought.

  bool has_ring() const { return presence != nullptr; }
};

/// The peers of a rank, made on first use, and the transport that reaches each.
class PeerTable {
 public:
  PeerTable(const platform::Platform& platform, const Settings& settings);

  /// Null if the process is new, is no process, or is not where it is looked for first.
  Peer* find_quickly(ProcessId process) const {
    const Entry& entry = entries_[home_of(process)];
    return entry.process == process ? entry.peer : nullptr;
  }

  Peer& operator[](ProcessId process) {
    Peer* peer = find_quickly(process);
    return peer != nullptr ? *peer : find_or_add(process);
  }

  /// The peers whose rings may hold packets.
  const std::vector<Peer*>& neighbours() {
    if (announcements_.load(std::memory_order_relaxed) != announcements_seen_) [[unlikely]] {
      meet_announcers();
    }
    return neighbours_;
  }

  platform::Outlet claim(Peer& peer, Count bulk_bytes) const {
    return peer.has_ring() ? peer.outbound.claim(bulk_bytes) : link_->claim(peer.id, bulk_bytes);
  }

  void publish(Peer& peer, shm::Crate crate) {
    if (peer.has_ring()) {
      publish_on_ring(peer, crate);
    } else {
      ++peer.balance;
      link_->publish();
    }
  }

  void publish_on_ring(Peer& peer, shm::Crate crate = shm::Crate::none) {
    peer.outbound.publish(crate);
    platform_.waiting.notify(*peer.presence);
  }

  void consume_from_ring(Peer& peer) {
    if (peer.inbound.consume(peer.crates)) platform_.waiting.notify(*peer.presence);
  }

  /// The means to copy straight to and from the peer's memory, or null.
  platform::ProcessMemory* direct_access(Peer& peer) const;

  /// Null while all known processes share memory.
  platform::Link* link() const { return link_; }
  void set_link(platform::Link& link) { link_ = &link; }

  const std::vector<std::unique_ptr<Peer>>& all() const { return peers_; }
  Count size() const { return std::ssize(peers_); }
  bool is_self(const Peer& peer) const { return peer.id == self_; }
  platform::Presence& own_presence() const { return own_presence_; }
  const shm::NodeMemory& node_memory() const { return memory_; }

 private:
  struct Entry {
    ProcessId process{0, undefined};
    Peer* peer = nullptr;
  };

  std::size_t home_of(ProcessId process) const {
    return (static_cast<std::uint32_t>(process.rank) + process.job) * 0x9e37'79b9U >> shift_;
  }
  Entry& entry_for(ProcessId process);
  Peer& find_or_add(ProcessId process);
  void connect(Peer& peer);
  void meet_announcers();

  std::vector<Entry> entries_ = std::vector<Entry>(16);
  int shift_ = 32 - 4;
  const platform::Platform platform_;
  platform::Link* link_ = platform_.link;
  const Settings& settings_;
  ProcessId self_;
  int node_rank_;
  Count share_;  ///< The credit that each peer in this job starts with.
  shm::NodeMemory memory_;
  platform::Presence& own_presence_;
  const std::atomic<std::uint32_t>& announcements_;
  std::uint32_t announcements_seen_ = 0;
  std::vector<Peer*> neighbours_;
  std::vector<std::unique_ptr<Peer>> peers_;
};

}  // namespace tutti::message
