#include "sim/scheduler/router.hpp"

#include <bit>
#include <cstring>

#include "base/error.hpp"
#include "sim/frames.hpp"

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

// A transit's address is even, so an odd token can name a rank that computes.
Network::Token token_for(int rank) { return static_cast<Network::Token>(rank) << 1 | 1; }

}  // namespace

void Router::Queue::push(Transit* transit) {
  transit->next = nullptr;
  (first == nullptr ? first : last->next) = transit;
  last = transit;
}

Router::Transit* Router::Queue::pop() { return std::exchange(first, first->next); }

void Router::Mailbox::add(Transit* transit) {
  // No rank waits for credit, and one that is short of it reads its mail first.
  if (transit->kind == PacketKind::credit) return push(transit);
  bytes += transit->size;
  ++frames;
  // A sender must not run out of credit because its receiver was left asleep.
  is_urgent |= !needs_no_answer(transit->kind) || bytes > most_unread ||
               (first != nullptr && last->from == transit->from && bytes > most_unread_in_a_row);
  push(transit);
}

Router::Transit* Router::Mailbox::take() {
  if (first->kind != PacketKind::credit) {
    bytes -= first->size;
    if (--frames == 0) is_urgent = false;
  }
  return pop();
}

Router::Router(SharedSegment segment, Network& network, Listener& listener)
    : segment_(segment),
      slots_(segment.header().slots),
      heap_(segment.header().is_light ? undefined : segment.header().spare_cpu),
      network_(network),
      listener_(listener),
      mailboxes_(static_cast<std::size_t>(segment.header().ranks)) {}

void Router::deliver(int rank, bool wanted) {
  RequestBlock& block = segment_.request_block();
  block.inbox_next = block.inbox_end = 0;
  admit_early_mail(rank);
  block.more_mail = mailboxes_[rank].first != nullptr;
  if (!wanted) return;
  const Transit* transit = mailboxes_[rank].first;
  for (; transit != nullptr && block.inbox_end + transit->size <= SharedSegment::box_bytes;
       transit = transit->next) {
    Frame& frame = segment_.inbox(block.inbox_end);
    std::memcpy(static_cast<void*>(&frame), transit + 1, static_cast<std::size_t>(transit->size));
    frame.peer = transit->from;
    block.inbox_end += transit->size;
  }
  block.more_mail = transit != nullptr;
}

void Router::clear_inbox(int rank) {
  const RequestBlock& block = segment_.request_block();
  Mailbox& mailbox = mailboxes_[rank];
  for (Count taken = 0; taken < block.inbox_next && mailbox.first != nullptr;) {
    taken += mailbox.first->size;
    discard(mailbox.take());
  }
}

void Router::collect(int rank) {
  RequestBlock& block = segment_.request_block();
  heap_.follow_growth();
  topologies_.hear(rank, segment_.topology_notes());
  for (Count offset = 0; offset < block.outbox_end;) {
    const Frame& frame = segment_.outbox(offset);
    offset += size_of(frame);
    if (offset > SharedSegment::box_bytes || frame.peer < 0 || frame.peer >= 2 * slots_ ||
        frame.peer % slots_ >= std::ssize(mailboxes_)) {
      fail(ErrorClass::intern, "rank {} has overwritten the simulator's memory", rank);
    }
    topologies_.count(rank, frame.peer, frame.packet);
    send(rank, frame);
  }
  block.outbox_end = 0;
}

bool Router::has_mail(int rank, std::uint32_t messages) {
  admit_early_mail(rank);
  const Mailbox& mailbox = mailboxes_[rank];
  // A real rank pays for one message while the next is on its way.
  if (messages == 0 || segment_.header().overheads.receive.count > 0) messages = 1;
  return mailbox.is_urgent || mailbox.frames >= messages;
}

void Router::admit_early_mail(int rank) {
  const auto early = early_.find(rank);
  if (early == early_.end()) return;
  std::erase_if(early->second, [&](Transit* transit) {
    const bool is_due = transit->round <= segment_.slot(rank).round;
    if (is_due) mailboxes_[rank].add(transit);
    return is_due;
  });
  if (early->second.empty()) early_.erase(early);
}

Router::Opened Router::open_for_proxy(Frame& frame) {
  if (opened_ != nullptr) discard(std::exchange(opened_, nullptr));
  if (for_proxies_.first == nullptr) return {};
  opened_ = for_proxies_.pop();
  const auto* copy = reinterpret_cast<const std::byte*>(opened_ + 1);
  std::memcpy(static_cast<void*>(&frame), copy, sizeof frame);
  frame.peer = opened_->from;
  return {opened_->to - slots_, copy + sizeof frame};
}

void Router::discard(Transit* transit) {
  if (std::max(transit->from, transit->to) >= slots_) --proxy_frames_;
  heap_.free(transit, Count{sizeof(Transit)} + transit->size);
}

void Router::start_work(int rank, const Work& work) {
  network_.start_work(token_for(rank), segment_.hosts()[rank], work);
}

Nanoseconds Router::next_time() {
  return std::min({departures_.next_time(), arrivals_.next_time(), network_.next_time()});
}

void Router::advance(Nanoseconds time) {
  now_ = time;
  ended_.clear();
  network_.advance(time, ended_);
  for (const Network::Token token : ended_) __builtin_prefetch(std::bit_cast<void*>(token));
  for (const Network::Token token : ended_) {
    if ((token & 1) != 0) {
      listener_.on_computed(static_cast<int>(token >> 1));
    } else {
      arrive(std::bit_cast<Transit*>(token));
    }
  }
  while (arrivals_.next_time() <= now_) arrive(arrivals_.take_next());
  while (departures_.next_time() <= now_) depart(departures_.take_next());
}

void Router::send(int from, const Frame& frame) {
  const auto size = static_cast<std::size_t>(size_of(frame));
  auto* transit = new (heap_.allocate(Count{sizeof(Transit)} + size_of(frame)))
      Transit{nullptr,
              size_of(frame),
              timed_bytes_of(frame.packet),
              from,
              frame.peer,
              frame.round,
              frame.packet.kind,
              false};
  std::memcpy(static_cast<void*>(transit + 1), &frame, size);
  if (std::max(from, frame.peer) >= slots_) ++proxy_frames_;
  if (keeps_order(transit->kind)) in_order_[pair_of(from, transit->to)].push(transit);
  if (frame.sent > now_) {
    departures_.add(frame.sent, transit);
  } else {
    depart(transit);
  }
}

void Router::depart(Transit* transit) {
  machine::HostId from = host_of(transit->from);
  machine::HostId to = host_of(transit->to);
  // A proxy stands where its rank does.
  if (std::abs(transit->from - transit->to) == slots_) return arrive(transit);
  if (transit->timed_bytes >= 0) {
    if (transit->kind == PacketKind::clear_to_send) std::swap(from, to);
    network_.transfer(std::bit_cast<Network::Token>(transit), from, to, transit->timed_bytes);
    ++messages_;
    bytes_ += transit->timed_bytes;
    return;
  }
  const Nanoseconds delay =
      transit->kind == PacketKind::request_to_send ? network_.draw_delay(from, to) : 0;
  if (delay > 0) {
    arrivals_.add(std::min(now_ + delay, longest_time), transit);
  } else {
    arrive(transit);
  }
}

void Router::arrive(Transit* transit) {
  if (!keeps_order(transit->kind)) return put_in_mailbox(transit);
  transit->has_arrived = true;
  auto found = in_order_.find(pair_of(transit->from, transit->to));
  Queue& queue = found.value();
  while (queue.first != nullptr && queue.first->has_arrived) put_in_mailbox(queue.pop());
  if (queue.first == nullptr) in_order_.erase(found);
}

void Router::put_in_mailbox(Transit* transit) {
  const int rank = transit->to;
  if (rank >= slots_) return for_proxies_.push(transit);
  if (transit->round > segment_.slot(rank).round) {
    early_[rank].push_back(transit);
    return;
  }
  admit_early_mail(rank);
  mailboxes_[rank].add(transit);
  listener_.on_mail(rank, transit->kind == PacketKind::data);
}

}  // namespace tutti::sim
