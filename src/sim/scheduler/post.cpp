#include "sim/scheduler/post.hpp"

#include <bit>
#include <cstring>

#include "base/error.hpp"

namespace tutti::sim {
namespace {

using platform::PacketKind;

constexpr Count most_unread = 256 * kibibyte;
constexpr Count most_unread_in_a_row = 16 * kibibyte;

/// Envelopes, and what refers to those before it, keep their order. Replies name their request,
/// so they need not wait behind a long message that goes the same way.
bool keeps_order(PacketKind kind) {
  using enum PacketKind;
  return kind == eager || kind == eager_first || kind == eager_next || kind == request_to_send ||
         kind == cancel || kind == abandon || kind == barrier_marker || kind == credit_request;
}

bool needs_no_answer(PacketKind kind) {
  return kind == PacketKind::eager || kind == PacketKind::barrier_marker;
}

/// The size of the message whose time the packet takes, or a negative number.
Count timed_bytes_of(const platform::Packet& packet) {
  switch (packet.kind) {
    case PacketKind::eager:
    case PacketKind::barrier_marker: return packet.length;
    case PacketKind::eager_first: return packet.as<platform::header::EagerFirst>().bytes;
    case PacketKind::clear_to_send: return packet.as<platform::header::ClearToSend>().end;
    default: return -1;
  }
}

std::int64_t pair_of(int from, int to) { return std::int64_t{from} << 24 | to; }

// A parcel's address is even, so an odd token can name a rank that computes.
Network::Token token_for(int rank) { return static_cast<Network::Token>(rank) << 1 | 1; }

}  // namespace

void Post::Queue::push(Parcel* parcel) {
  parcel->next = nullptr;
  (first == nullptr ? first : last->next) = parcel;
  last = parcel;
}

Post::Parcel* Post::Queue::pop() { return std::exchange(first, first->next); }

void Post::Mailbox::add(Parcel* parcel) {
  // No rank waits for credit, and one that is short of it reads its mail first.
  if (parcel->kind == PacketKind::credit) return push(parcel);
  bytes += parcel->size;
  ++parcels;
  // A sender must not run out of credit because its receiver was left asleep.
  is_urgent |= !needs_no_answer(parcel->kind) || bytes > most_unread ||
               (first != nullptr && last->from == parcel->from && bytes > most_unread_in_a_row);
  push(parcel);
}

Post::Parcel* Post::Mailbox::take() {
  if (first->kind != PacketKind::credit) {
    bytes -= first->size;
    if (--parcels == 0) is_urgent = false;
  }
  return pop();
}

Post::Post(Stage stage, Network& network, Listener& listener)
    : stage_(stage),
      seats_(stage.header().seats),
      heap_(stage.header().spare_cpu),
      network_(network),
      listener_(listener),
      mailboxes_(static_cast<std::size_t>(stage.header().ranks)) {}

void Post::deliver(int rank, bool wanted) {
  Desk& desk = stage_.desk();
  desk.inbox_next = desk.inbox_end = 0;
  admit_early_mail(rank);
  desk.more_mail = mailboxes_[rank].first != nullptr;
  if (!wanted) return;
  const Parcel* parcel = mailboxes_[rank].first;
  for (; parcel != nullptr && desk.inbox_end + parcel->size <= Stage::box_bytes;
       parcel = parcel->next) {
    Letter& letter = stage_.inbox(desk.inbox_end);
    std::memcpy(static_cast<void*>(&letter), parcel + 1, static_cast<std::size_t>(parcel->size));
    letter.peer = parcel->from;
    desk.inbox_end += parcel->size;
  }
  desk.more_mail = parcel != nullptr;
}

void Post::clear_inbox(int rank) {
  const Desk& desk = stage_.desk();
  Mailbox& mailbox = mailboxes_[rank];
  for (Count taken = 0; taken < desk.inbox_next && mailbox.first != nullptr;) {
    taken += mailbox.first->size;
    discard(mailbox.take());
  }
}

void Post::collect(int rank) {
  Desk& desk = stage_.desk();
  topologies_.hear(rank, stage_.topology_notes());
  for (Count offset = 0; offset < desk.outbox_end;) {
    const Letter& letter = stage_.outbox(offset);
    offset += letter.size();
    if (offset > Stage::box_bytes || letter.peer < 0 || letter.peer >= 2 * seats_ ||
        letter.peer % seats_ >= std::ssize(mailboxes_)) {
      fail(ErrorClass::intern, "rank {} has overwritten the simulator's memory", rank);
    }
    topologies_.count(rank, letter.peer, letter.packet);
    send(rank, letter);
  }
  desk.outbox_end = 0;
}

bool Post::has_mail(int rank, std::uint32_t messages) {
  admit_early_mail(rank);
  const Mailbox& mailbox = mailboxes_[rank];
  return mailbox.is_urgent || mailbox.parcels >= std::max(messages, 1U);
}

void Post::admit_early_mail(int rank) {
  const auto early = early_.find(rank);
  if (early == early_.end()) return;
  std::erase_if(early->second, [&](Parcel* parcel) {
    const bool is_due = parcel->round <= stage_.seat(rank).round;
    if (is_due) mailboxes_[rank].add(parcel);
    return is_due;
  });
  if (early->second.empty()) early_.erase(early);
}

Post::Opened Post::open_for_deputy(Letter& letter) {
  if (opened_ != nullptr) discard(std::exchange(opened_, nullptr));
  if (for_deputies_.first == nullptr) return {};
  opened_ = for_deputies_.pop();
  const auto* copy = reinterpret_cast<const std::byte*>(opened_ + 1);
  std::memcpy(static_cast<void*>(&letter), copy, sizeof letter);
  letter.peer = opened_->from;
  return {opened_->to - seats_, copy + sizeof letter};
}

void Post::discard(Parcel* parcel) {
  if (std::max(parcel->from, parcel->to) >= seats_) --deputy_parcels_;
  heap_.free(parcel, Count{sizeof(Parcel)} + parcel->size);
}

void Post::compute(int rank, Nanoseconds work) {
  network_.compute(token_for(rank), stage_.hosts()[rank], work);
}

Nanoseconds Post::next_time() {
  return std::min({departures_.next_time(), arrivals_.next_time(), network_.next_time()});
}

void Post::advance(Nanoseconds time) {
  now_ = time;
  ended_.clear();
  network_.advance(time, ended_);
  for (const Network::Token token : ended_) {
    if ((token & 1) != 0) {
      listener_.on_computed(static_cast<int>(token >> 1));
    } else {
      arrive(std::bit_cast<Parcel*>(token));
    }
  }
  while (arrivals_.next_time() <= now_) arrive(arrivals_.take_next());
  while (departures_.next_time() <= now_) depart(departures_.take_next());
}

void Post::send(int from, const Letter& letter) {
  const auto size = static_cast<std::size_t>(letter.size());
  auto* parcel = new (heap_.allocate(Count{sizeof(Parcel)} + letter.size()))
      Parcel{nullptr,
             letter.size(),
             timed_bytes_of(letter.packet),
             from,
             letter.peer,
             letter.round,
             letter.packet.kind,
             false};
  std::memcpy(static_cast<void*>(parcel + 1), &letter, size);
  if (std::max(from, letter.peer) >= seats_) ++deputy_parcels_;
  if (keeps_order(parcel->kind)) in_order_[pair_of(from, parcel->to)].push(parcel);
  if (letter.sent > now_) {
    departures_.add(letter.sent, parcel);
  } else {
    depart(parcel);
  }
}

void Post::depart(Parcel* parcel) {
  machine::HostId from = host_of(parcel->from);
  machine::HostId to = host_of(parcel->to);
  // A deputy stands where its rank does.
  if (std::abs(parcel->from - parcel->to) == seats_) return arrive(parcel);
  if (parcel->timed_bytes >= 0) {
    if (parcel->kind == PacketKind::clear_to_send) std::swap(from, to);
    network_.transfer(std::bit_cast<Network::Token>(parcel), from, to, parcel->timed_bytes);
    ++messages_;
    bytes_ += parcel->timed_bytes;
    return;
  }
  const Nanoseconds delay =
      parcel->kind == PacketKind::request_to_send ? network_.draw_delay(from, to) : 0;
  if (delay > 0) {
    arrivals_.add(std::min(now_ + delay, longest_time), parcel);
  } else {
    arrive(parcel);
  }
}

void Post::arrive(Parcel* parcel) {
  if (!keeps_order(parcel->kind)) return put_in_mailbox(parcel);
  parcel->has_arrived = true;
  auto found = in_order_.find(pair_of(parcel->from, parcel->to));
  Queue& queue = found.value();
  while (queue.first != nullptr && queue.first->has_arrived) put_in_mailbox(queue.pop());
  if (queue.first == nullptr) in_order_.erase(found);
}

void Post::put_in_mailbox(Parcel* parcel) {
  const int rank = parcel->to;
  if (rank >= seats_) return for_deputies_.push(parcel);
  if (parcel->round > stage_.seat(rank).round) {
    early_[rank].push_back(parcel);
    return;
  }
  admit_early_mail(rank);
  mailboxes_[rank].add(parcel);
  listener_.on_mail(rank, parcel->kind == PacketKind::data);
}

}  // namespace tutti::sim
