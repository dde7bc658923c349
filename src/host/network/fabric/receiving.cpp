// The part of FabricTransport that puts frames in order, and hands their packets to the rank.

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "base/memcheck.hpp"
#include "host/network/fabric/transport.hpp"

namespace tutti::host::network::fabric {

using platform::Packet;

namespace {

/// Each check is a system call for each job that is connected.
constexpr unsigned polls_per_check = 4096;

/// Raises a count that wraps around. False if `reported` is no news.
bool advance(std::uint32_t& count, std::uint32_t reported) {
  if (static_cast<std::int32_t>(reported - count) <= 0) return false;
  count = reported;
  return true;
}

}  // namespace

void FabricTransport::post_receive(Frame& frame) {
  const int error = port_.receive(frame.wire(frame.capacity), receive_frames_.memory(), frame);
  if (error == FI_EAGAIN) {
    unposted_frames_.push_back(&frame);
  } else if (error != 0) {
    directory_.abort(fmt::format("libfabric's provider {} cannot receive: {}", port_.provider(),
                                 port_.describe(error)));
  }
}

void FabricTransport::on_frame(Frame& frame, std::size_t bytes) {
  mark_initialised(frame.wire(0).data(), bytes);
  const FrameHeader header = frame.header();
  if (bytes < sizeof header || header.key != options_.key) return post_receive(frame);
  Peer& from = peer_of(header.from);
  from.was_heard = true;
  if (!std::exchange(from.was_ever_heard, true)) note_connection();
  from.has_moved |= advance(from.confirmed, header.arrived);
  advance(from.bytes_consumed, header.consumed);

  if (header.purpose == Purpose::query && !from.address) {
    set_address(from, *reinterpret_cast<const ReturnAddress*>(frame.packets));
  }

  Received received{&from, &frame, {}, bytes - sizeof header, header.purpose};
  if (header.purpose != Purpose::packets || header.number != from.expected_number) {
    copy_out(received);
  }
  if (header.purpose == Purpose::query) owe_report(from, Purpose::receipt);
  if (header.purpose >= Purpose::query) return;
  if (header.number != from.expected_number) {
    from.early[header.number] = std::move(received);
    return;
  }
  on_next_frame(std::move(received));
  while (auto next = from.early.extract(from.expected_number)) {
    on_next_frame(std::move(next.mapped()));
  }
}

void FabricTransport::on_next_frame(Received received) {
  Peer& from = *received.from;
  ++from.expected_number;
  if (received.purpose != Purpose::packets) return on_parting(from, received.purpose);
  ++from.arrived;
  from.parted = from.is_lost = false;
  ready_.push_back(std::move(received));
}

void FabricTransport::copy_out(Received& received) {
  received.copy.resize(in_whole_lines(received.size) / sizeof(Packet));
  std::copy_n(received.frame->packets, received.size,
              reinterpret_cast<std::byte*>(received.copy.data()));
  post_receive(*std::exchange(received.frame, nullptr));
}

// Otherwise a rank that computes would leave the provider no buffer for a peer's query.
void FabricTransport::set_arrivals_aside() {
  for (; set_aside_ < ready_.size(); ++set_aside_) {
    if (ready_[set_aside_].frame != nullptr) copy_out(ready_[set_aside_]);
  }
}

platform::Arrival FabricTransport::peek() {
  if (arrival_.packet != nullptr) return arrival_;
  const unsigned polls = polls_.load(std::memory_order_relaxed) + 1;
  polls_.store(polls, std::memory_order_relaxed);
  if (polls % polls_per_check == 0 || has_doubts_.load(std::memory_order_relaxed)) {
    check_on_other_jobs();
  }
  {
    const Call call(*this);
    // Another read may be a system call, between a message and the program.
    if (ready_.empty() && !std::exchange(owes_empty_result_, false)) poll();
    if (!ready_.empty()) {
      opened_ = std::move(ready_.front());
      ready_.pop_front();
      if (set_aside_ > 0) --set_aside_;
      opened_at_ = 0;
      owes_empty_result_ = true;
      show_packet();
    }
    if (accesses_) accesses_->take_outcomes(outcomes_);
  }
  for (const auto& [completion, has_succeeded] : outcomes_) completion->on_complete(has_succeeded);
  outcomes_.clear();
  return arrival_;
}

void FabricTransport::show_packet() {
  const std::byte* start = opened_.packets() + opened_at_;
  arrival_ = {reinterpret_cast<const Packet*>(start), start + sizeof(Packet), opened_.from->id};
}

void FabricTransport::consume() {
  opened_at_ += in_whole_lines(sizeof(Packet) + arrival_.packet->bulk_bytes());
  if (opened_at_ < opened_.size) return show_packet();
  arrival_ = {};
  if (opened_.is_event) return;
  const Call call(*this);
  if (opened_.frame != nullptr) post_receive(*opened_.frame);
  Peer& from = *opened_.from;
  from.consumed += in_whole_lines(opened_.size);
  if (from.consumed - from.reported_consumed >= Peer::window / 4 && !from.parted) {
    owe_report(from, Purpose::receipt);
  }
}

}  // namespace tutti::host::network::fabric
