#include "sim/scheduler/post.hpp"

#include <bit>
#include <cstring>

#include "base/error.hpp"

namespace tutti::sim {
namespace {

using platform::PacketKind;

/// Envelopes, and what refers to the last envelope, keep their order. Replies name their request,
/// so they need not wait behind a long message that goes the same way.
bool keeps_order(PacketKind kind) {
  return kind == PacketKind::whole || kind == PacketKind::first || kind == PacketKind::next ||
         kind == PacketKind::offer || kind == PacketKind::withdraw;
}

/// The size of the message whose time the packet takes, or a negative number.
Count timed_bytes_of(const platform::Packet& packet) {
  switch (packet.kind) {
    case PacketKind::whole: return packet.length;
    case PacketKind::first: return packet.transfer.bytes;
    case PacketKind::accept: return packet.transfer.position;
    default: return -1;
  }
}

std::uint64_t pair_of(int from, int to) {
  return static_cast<std::uint64_t>(from) << 32 | static_cast<std::uint64_t>(to);
}

// A parcel's address is even, so an odd token can name a rank that computes.
Network::Token token_for(int rank) { return static_cast<Network::Token>(rank) << 1 | 1; }

}  // namespace

void Post::Queue::push(Parcel* parcel) {
  parcel->next = nullptr;
  (first == nullptr ? first : last->next) = parcel;
  last = parcel;
}

Post::Parcel* Post::Queue::pop() { return std::exchange(first, first->next); }

Post::Post(Stage stage, Network& network, Listener& listener)
    : stage_(stage),
      network_(network),
      listener_(listener),
      mailboxes_(static_cast<std::size_t>(stage.header().ranks)) {}

void Post::deliver(int rank, bool wanted) {
  Desk& desk = stage_.desk();
  desk.inbox_next = desk.inbox_end = 0;
  desk.more_mail = has_mail(rank);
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
  Queue& mailbox = mailboxes_[rank];
  for (Count taken = 0; taken < desk.inbox_next && mailbox.first != nullptr;) {
    taken += mailbox.first->size;
    ::operator delete(mailbox.pop());
  }
}

void Post::collect(int rank) {
  Desk& desk = stage_.desk();
  for (Count offset = 0; offset < desk.outbox_end;) {
    const Letter& letter = stage_.outbox(offset);
    offset += letter.size();
    if (offset > Stage::box_bytes || letter.peer < 0 || letter.peer >= std::ssize(mailboxes_)) {
      fail(ErrorClass::intern, "rank {} has overwritten the simulator's memory", rank);
    }
    post(rank, letter);
  }
  desk.outbox_end = 0;
}

bool Post::has_mail(int rank) {
  if (const auto early = early_.find(rank); early != early_.end()) {
    std::erase_if(early->second, [&](Parcel* parcel) {
      const bool is_due = parcel->round <= stage_.seat(rank).round;
      if (is_due) mailboxes_[rank].push(parcel);
      return is_due;
    });
    if (early->second.empty()) early_.erase(early);
  }
  return mailboxes_[rank].first != nullptr;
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

void Post::post(int rank, const Letter& letter) {
  const auto size = static_cast<std::size_t>(letter.size());
  auto* parcel = new (::operator new(sizeof(Parcel) + size)) Parcel{nullptr,
                                                                    letter.size(),
                                                                    timed_bytes_of(letter.packet),
                                                                    rank,
                                                                    letter.peer,
                                                                    letter.round,
                                                                    letter.packet.kind,
                                                                    false};
  std::memcpy(static_cast<void*>(parcel + 1), &letter, size);
  if (keeps_order(parcel->kind)) in_order_[pair_of(rank, parcel->to)].push(parcel);
  if (letter.sent > now_) {
    departures_.add(letter.sent, parcel);
  } else {
    depart(parcel);
  }
}

void Post::depart(Parcel* parcel) {
  machine::HostId from = stage_.hosts()[parcel->from];
  machine::HostId to = stage_.hosts()[parcel->to];
  if (parcel->timed_bytes >= 0) {
    if (parcel->kind == PacketKind::accept) std::swap(from, to);
    network_.transfer(std::bit_cast<Network::Token>(parcel), from, to, parcel->timed_bytes);
    ++messages_;
    bytes_ += parcel->timed_bytes;
    return;
  }
  const Nanoseconds delay = parcel->kind == PacketKind::offer ? network_.draw_delay(from, to) : 0;
  if (delay > 0) {
    arrivals_.add(std::min(now_ + delay, longest_time), parcel);
  } else {
    arrive(parcel);
  }
}

void Post::arrive(Parcel* parcel) {
  if (!keeps_order(parcel->kind)) return put_in_mailbox(parcel);
  parcel->has_arrived = true;
  const auto found = in_order_.find(pair_of(parcel->from, parcel->to));
  Queue& queue = found->second;
  while (queue.first != nullptr && queue.first->has_arrived) put_in_mailbox(queue.pop());
  if (queue.first == nullptr) in_order_.erase(found);
}

void Post::put_in_mailbox(Parcel* parcel) {
  const int rank = parcel->to;
  if (parcel->round > stage_.seat(rank).round) {
    early_[rank].push_back(parcel);
    return;
  }
  if (!early_.empty()) has_mail(rank);
  mailboxes_[rank].push(parcel);
  listener_.on_mail(rank, parcel->kind == PacketKind::data);
}

}  // namespace tutti::sim
