#pragma once

#include <cstdint>
#include <optional>

#include "message/barrier_order.hpp"
#include "message/census.hpp"
#include "message/matcher.hpp"
#include "message/sender.hpp"

namespace tutti::message {

/// A message as its first packet describes it.
struct Announcement {
  Peer* peer = nullptr;
  Count bytes = 0;
  std::uint64_t send = 0;      ///< Zero if the sender wants no reply.
  std::uintptr_t address = 0;  ///< As in the offer.
  NoteId note = no_note;
  std::uint8_t label = 0;
  shm::Ticket ticket = shm::Ticket::none;  ///< Set while the sender can cancel it unasked.
  bool offered = false;                    ///< The data is still with the sender.
  bool attended = false;                   ///< The sender waits, and can do half of the copying.
};

/// A message that arrived before its receive. Unless it was offered, its payload follows it.
struct HeldMessage : HeldNode {
  Announcement message;
  Count arrived = 0;

  std::byte* payload() { return reinterpret_cast<std::byte*>(this + 1); }
  static std::size_t size_for(const Announcement& message) {
    return sizeof(HeldMessage) + static_cast<std::size_t>(message.offered ? 0 : message.bytes);
  }
};

class ReceiveRequest final : public Pooled<ReceiveRequest>, public PostedNode {
 public:
  ReceiveRequest(Endpoint& endpoint, const Route& route, const ReceiveBuffer& buffer);

  void cancel() override;
  void explain(Standstill& standstill) const override;
  Route route() const { return {source_, key}; }

 private:
  friend class Receiver;
  friend class Endpoint;

  void launch() override;

  Endpoint& endpoint_;
  ProcessId source_;
  ReceiveBuffer buffer_;
  Ref<const datatype::Datatype> layout_;
  Count missing_ = 0;  ///< Bytes that the sender has yet to deliver.
};

/// The receiving half of the protocols.
class Receiver {
 public:
  Receiver(PeerTable& peers, Sender& sender, BarrierOrder& barriers, Pool& pool);
  Receiver(const Receiver&) = delete;
  Receiver& operator=(const Receiver&) = delete;
  ~Receiver();

  /// Whether a blocking receive may take the next matching packet straight from its ring.
  bool nothing_precedes(const Envelope& wanted) {
    return posted_.empty() && !is_deferring_ && held_.find(wanted) == nullptr;
  }

  /// Frees the sender's credit for a message that was sent unasked.
  void repay(Peer& peer, Count bytes) {
    peer.owed += charge_for(bytes);
    if (peer.owed >= peer.repayment) [[unlikely]] {
      return_credit(peer);
    }
  }

  void start(ReceiveRequest& receive);
  /// Starts a receive of a message that `take` returned.
  void start_matched(ReceiveRequest& receive, HeldMessage& held);
  void cancel(ReceiveRequest& receive);

  enum class Probe : bool { look, match };
  /// The earliest held message that matches and is not cancelled, or null. After Probe::match it
  /// cannot be cancelled any more, and the caller must `take` it.
  HeldMessage* probe(const Envelope& wanted, Probe kind) {
    if (is_deferring_) [[unlikely]] {
      release_deferred();
    }
    return find_held(wanted, kind);
  }
  /// Hides a held message from every other receive.
  void take(HeldMessage& held) { held_.remove(held); }
  void discard(HeldMessage& held);

  enum class Outcome : std::uint8_t { handled, held, left };
  /// Acts on a packet, but leaves a message that no receive wants unless `may_hold`.
  Outcome on_packet(Peer& peer, const platform::Packet& packet, const std::byte* payload,
                    bool may_hold);

  // A deferred message is wanted if it matches a posted receive, or `probed` where that is not
  // null.

  /// While this is false, the four functions after it have nothing to do.
  bool is_deferring() const { return is_deferring_; }
  bool defers_wanted() { return is_deferring_ && wanted_deferred(nullptr) != nullptr; }
  /// Precedes a poll that may return empty-handed. True if enough of them would release a wanted
  /// message, with no help from other ranks.
  bool pass_over(const Envelope* probed);
  /// For a call that would block otherwise. True if there was such a message.
  bool release_wanted(const Envelope* probed);
  /// Lets those be matched that no barrier hides any more.
  void release_deferred();

  /// One for each envelope that is asked for.
  std::vector<Route> posted_routes() const;
  /// In the order of their arrival, until `visit` returns false.
  template <class Visit>
  void for_each_held(Visit visit) {
    for (HeldMessages* messages : {&held_, &deferred_}) {
      for (const HeldNode& held : messages->arrivals()) {
        if (!visit(static_cast<const HeldMessage&>(held))) return;
      }
    }
  }

  Count posted_receives() const;
  Count held_messages() {
    return static_cast<Count>(held_.arrivals().count() + deferred_.arrivals().count());
  }
  Count held_bytes();
  Count ever_held() const { return ever_held_; }
  void set_watcher(HoldWatcher* watcher) { watcher_ = watcher; }
  void set_note_reader(NoteReader& reader) { note_reader_ = &reader; }

  /// Counts the receives that have got their message.
  Count completed() const { return completed_; }

  bool expects_more() const { return !posted_.empty() || !idle(); }
  /// True when no matched message is still arriving.
  bool idle() const { return arriving_ == 0; }
  /// While it is set the program posts no more receives, so abandoned messages can go.
  void set_finalizing(bool finalizing);

 private:
  struct Withdrawal {
    Peer* peer;
    Envelope envelope;
    platform::Transfer transfer;
  };

  HeldMessage* find_held(const Envelope& wanted, Probe kind) {
    auto* held = static_cast<HeldMessage*>(held_.find(wanted));
    if (held == nullptr || held->message.ticket == shm::Ticket::none) return held;
    return skip_cancelled(held, wanted, kind);
  }
  Outcome on_envelope(const Envelope& envelope, const Announcement& message,
                      const SendBuffer& piece, bool may_hold);
  void deliver(PostedNode& posted, const Envelope& envelope, const Announcement& message,
               const SendBuffer& arrived);
  void hold(HeldMessages& place, const Envelope& envelope, const Announcement& message,
            const SendBuffer& piece);
  void on_marker(const Envelope& name, const Announcement& message);
  bool must_defer(const Envelope& envelope, const Peer& peer);
  void release_deferred_for(const ReceiveRequest& receive);
  const HeldMessage* wanted_deferred(const Envelope* probed);
  [[gnu::cold]] void on_note(const Announcement& message, const SendBuffer& piece);
  void on_next(Peer& peer, Count position, const SendBuffer& piece);
  void on_withdraw(Peer& peer, const Envelope& envelope, const platform::Transfer& transfer);
  void on_abandon(Peer& peer, const Envelope& envelope, const platform::Transfer& transfer);
  HeldMessage* skip_cancelled(HeldMessage* held, const Envelope& wanted, Probe kind);
  void drop_cancelled(HeldMessage& held);
  void match(ReceiveRequest& receive, const Envelope& envelope, const Announcement& message,
             const SendBuffer& arrived);
  void fetch(ReceiveRequest& receive, const Announcement& message);
  std::optional<Count> copy_directly(ReceiveRequest& receive, const Announcement& message);
  std::uint64_t await_delivery(ReceiveRequest& receive, const Announcement& message);
  static void store(ReceiveRequest& receive, Count position, const SendBuffer& piece);
  void account(ReceiveRequest& receive, Count delivered);
  void return_credit(Peer& peer);

  PeerTable& peers_;
  Sender& sender_;
  Pool& pool_;
  PostedReceives posted_;
  bool is_deferring_ = false;
  bool may_want_deferred_ = false;  ///< False if no posted receive matches a deferred message.
  HeldMessages held_;
  Count arriving_ = 0;
  Count completed_ = 0;
  Count ever_held_ = 0;
  HoldWatcher* watcher_ = nullptr;
  NoteReader* note_reader_ = nullptr;
  bool finalizing_ = false;
  std::vector<Withdrawal> abandoned_;  ///< They wait for `finalizing_`.
  BarrierOrder& barriers_;
  HeldMessages deferred_;
};

}  // namespace tutti::message
