// The part of FabricTransport that fills frames and gives them to the provider.

#include <cstring>

#include "base/error.hpp"
#include "base/memcheck.hpp"
#include "host/network/fabric/transport.hpp"

namespace tutti::host::network::fabric {

using platform::Packet;

namespace {

/// So that a few peers that are stopped cannot hold up the frames for all others.
constexpr int frames_per_peer = 16;
constexpr int large_frames_per_peer = 4;
constexpr int signals_per_peer = 2;

}  // namespace

/// The last frame of the peer's queue, with room for `bytes` more. Null if there is none just now.
Frame* FabricTransport::find_room(Peer& to, std::size_t bytes) {
  if (!to.has_window() && !to.is_lost) return nullptr;
  if (!to.queue.empty()) {
    Frame& last = *to.queue.back();
    if (last.payload.empty() && in_whole_lines(last.size) + bytes <= small_frames_.capacity()) {
      return &last;
    }
    send_or_retry(to);
  }
  const bool is_large = bytes > small_frames_.capacity();
  if (to.frames == frames_per_peer || (is_large && to.large_frames == large_frames_per_peer)) {
    return nullptr;
  }
  Frame* frame = (is_large ? large_frames_ : small_frames_).take();
  if (frame == nullptr) return nullptr;
  frame->to = &to;
  ++to.frames;
  if (is_large) ++to.large_frames;
  return to.queue.emplace_back(frame);
}

platform::Outlet FabricTransport::claim(ProcessId to, Count bulk_bytes) {
  const std::lock_guard lock(mutex_);
  claimed_bytes_ = sizeof(Packet) + static_cast<std::size_t>(bulk_bytes);
  TUTTI_ASSERT(claimed_bytes_ <= large_frames_.capacity());
  claimed_ = find_room(addressed(to), claimed_bytes_);
  // What is held may be what the refusal waits for.
  if (claimed_ == nullptr) {
    send_held();
    return {};
  }
  std::byte* start = claimed_->packets + in_whole_lines(claimed_->size);
  return {reinterpret_cast<Packet*>(start), start + sizeof(Packet)};
}

void FabricTransport::publish() {
  const Call call(*this);
  Frame& frame = *std::exchange(claimed_, nullptr);
  Peer& to = *frame.to;
  const auto& packet = *reinterpret_cast<Packet*>(frame.packets + in_whole_lines(frame.size));
  // It may have exited. If it starts again, it lacks some credit, which only slows it down.
  if (to.parted && to.expected_number != 0 && packet.kind == platform::PacketKind::credit) {
    if (frame.size > 0) return;
    to.queue.pop_back();
    return release(frame);
  }
  TUTTI_ASSERT(sizeof(Packet) + packet.bulk_bytes() <= claimed_bytes_);
  enqueue(frame, sizeof(Packet) + packet.bulk_bytes());
}

platform::Transport::Progress FabricTransport::send_in_place(ProcessId to, const Packet& packet,
                                                             const std::byte* payload,
                                                             platform::RequestId send) {
  const Call call(*this);
  Peer& peer = addressed(to);
  const bool fits_behind = peer.queue.empty() || in_whole_lines(peer.queue.back()->size) +
                                                         sizeof packet + packet.length <=
                                                     large_frames_.capacity();
  if (!fits_behind) send_or_retry(peer);
  Frame* frame = fits_behind || peer.queue.empty() ? find_room(peer, sizeof packet) : nullptr;
  if (frame == nullptr) {
    send_held();
    return Progress::refused;
  }
  *reinterpret_cast<Packet*>(frame->packets + in_whole_lines(frame->size)) = packet;
  frame->payload = {payload, packet.length};
  frame->send = send;
  enqueue(*frame, sizeof packet);
  return Progress::pending;
}

/// Follows the writing of a packet of `bytes` to the frame.
void FabricTransport::enqueue(Frame& frame, std::size_t bytes) {
  Peer& to = *frame.to;
  frame.size = in_whole_lines(frame.size) + bytes;
  to.bytes_sent += in_whole_lines(bytes + frame.payload.size());
  to.parted = to.is_told_goodbye = false;
  watch(to);
  is_in_burst_ = true;
  ++to.new_packets;
  const bool is_full = !frame.payload.empty() || frame.size > small_frames_.capacity() / 2;
  if (is_full || to.is_refused || !batching_.holds(to.burst)) {
    send_or_retry(to);
  } else if (!std::exchange(to.is_held, true)) {
    held_.push_back(&to);
  }
}

void FabricTransport::cork() {
  const std::lock_guard lock(mutex_);
  is_in_burst_ = true;
  batching_.cork();
}

void FabricTransport::flush() {
  if (!std::exchange(is_in_burst_, false)) return;
  const Call call(*this);
  send_held();
  batching_.end_bursts();
}

/// Returns how many packets were waiting.
Count FabricTransport::send_held() {
  Count waiting = 0;
  for (Peer* to : held_) {
    to->is_held = false;
    waiting += to->new_packets;
    send_or_retry(*to);
  }
  held_.clear();
  return waiting;
}

FramePool& FabricTransport::pool_of(const Frame& frame) {
  if (small_frames_.owns(frame)) return small_frames_;
  return large_frames_.owns(frame) ? large_frames_ : signal_frames_;
}

/// For a frame of packets.
void FabricTransport::release(Frame& frame) {
  Peer& to = *frame.to;
  --to.frames;
  if (large_frames_.owns(frame)) --to.large_frames;
  if (!frame.payload.empty()) {
    report(to, Packet::of(platform::header::Sent{frame.send, std::ssize(frame.payload)}));
  }
  pool_of(frame).give_back(frame);
}

int FabricTransport::post(Frame& frame, Purpose purpose) {
  Peer& to = *frame.to;
  frame.header() = {to.key, options_.self, to.next_number, to.arrived, to.consumed, purpose};
  const std::span wire = frame.wire(frame.size);
  mark_initialised(wire.data(), wire.size());
  const int error = port_.send(*to.address, wire, frame.payload, pool_of(frame).memory(), frame);
  if (error != 0) return error;
  if (purpose < Purpose::query) ++to.next_number;
  to.reported_consumed = to.consumed;
  if (!std::exchange(to.is_connected, true)) note_connection();
  return 0;
}

/// True if the queue is empty afterwards.
bool FabricTransport::send_queue(Peer& to) {
  if (std::exchange(to.new_packets, 0) > 0) batching_.on_sent(to.burst);
  while (!to.queue.empty() && to.queue.front() != claimed_) {
    Frame& frame = *to.queue.front();
    if (to.is_lost) {
      to.bytes_sent -= in_whole_lines(frame.size + frame.payload.size());
      release(frame);
    } else if (const int error = post(frame, Purpose::packets); error == 0) {
      ++to.sent;
      to.on_post();
    } else if (error == FI_EAGAIN) {
      return false;
    } else {
      on_failure(to, port_.describe(error));
      continue;
    }
    to.queue.erase(to.queue.begin());
  }
  return to.queue.empty();
}

/// Sends a frame with no packet. False if that is to be tried again.
bool FabricTransport::send_signal(Peer& to, Purpose purpose) {
  if (to.is_lost || (!to.address && !directory_.knows(to.id))) return true;
  Frame* frame = to.signals < signals_per_peer ? signal_frames_.take() : nullptr;
  if (frame == nullptr) return false;
  frame->to = &addressed(to.id);
  if (purpose == Purpose::query) {
    std::memcpy(frame->packets, &own_address_, frame->size = sizeof own_address_);
  }
  const int error = post(*frame, purpose);
  if (error != 0) signal_frames_.give_back(*frame);
  if (error == 0) ++to.signals;
  return error != FI_EAGAIN;  // A peer that has gone needs none of them.
}

/// True if nothing is left to send.
bool FabricTransport::send_all(Peer& to) {
  const bool is_empty = send_queue(to);
  if (to.owed_report && send_signal(to, *to.owed_report)) to.owed_report.reset();
  if (is_empty && to.owed_parting && send_signal(to, *to.owed_parting)) to.owed_parting.reset();
  return is_empty && !to.owed_report && !to.owed_parting;
}

void FabricTransport::send_or_retry(Peer& to) {
  if (!send_all(to) && !std::exchange(to.is_refused, true)) refused_.push_back(&to);
}

// A query serves as a receipt too. The next check drops one that is still owed, as the peer may
// have exited, and asks again if it has not.
void FabricTransport::owe_report(Peer& to, Purpose purpose) {
  if (to.owed_report != Purpose::query) to.owed_report = purpose;
  send_or_retry(to);
  if (to.owed_report) watch(to);
}

void FabricTransport::on_sent(Frame& frame, int error) {
  Peer& to = *frame.to;
  if (frame.header().purpose != Purpose::packets) {
    --to.signals;
    return signal_frames_.give_back(frame);
  }
  --to.posted;
  release(frame);
  if (error != 0) on_failure(to, port_.describe(error));
}

}  // namespace tutti::host::network::fabric
