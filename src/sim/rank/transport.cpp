#include "sim/rank/transport.hpp"

#include <dlfcn.h>

#include "sim/exports.hpp"
#include "sim/frames.hpp"

namespace tutti::sim {
namespace {

/// Past this, the ranks' peers are no longer in the cache anyway.
constexpr int most_ranks_with_all_peers = 64;

bool is_nonblocking(std::string_view call) {
  return call.starts_with("MPI_I") || call.starts_with("MPI_Start");
}

}  // namespace

SimulatedTransport::SimulatedTransport(RankContext& context)
    : context_(context),
      segment_(context.segment()),
      block_(segment_.request_block()),
      slot_(segment_.slot(context.rank())),
      slots_(segment_.header().slots),
      has_overheads_(segment_.header().overheads.any()) {}

platform::Transport::Abilities SimulatedTransport::abilities() const {
  const Header& header = segment_.header();
  return {.largest_bulk = SharedSegment::largest_bulk,
          .retires_peers = header.is_light && header.ranks > most_ranks_with_all_peers};
}

platform::Outlet SimulatedTransport::claim(ProcessId to, Count bulk_bytes) {
  context_.hold_turn();
  if (block_.outbox_end + Frame::size_for(bulk_bytes) > SharedSegment::box_bytes) {
    // A pause lets the receiver of a large message take it piece by piece.
    const bool needs_inbox = arrival_.packet != nullptr && opened_.bulk_bytes() > 0;
    context_.hand_over(needs_inbox ? Operation::flush : Operation::pause);
  }
  // Linux maps a run of pages for a read, and one for a write.
  for (; mapped_bytes_ < block_.outbox_end + Frame::size_for(bulk_bytes);
       mapped_bytes_ += 4 * kibibyte) {
    (void)*static_cast<volatile const int*>(&segment_.outbox(mapped_bytes_).peer);
  }
  Frame& frame = segment_.outbox(block_.outbox_end);
  frame.sent = slot_.clock;
  frame.peer = to.job == proxy_job ? to.rank + slots_ : SharedSegment::slot_of(to);
  frame.round = slot_.round;
  frame.packet.stamp = 0;
  return {&frame.packet, frame.bulk()};
}

bool SimulatedTransport::is_folded(const std::byte* payload) const {
  static auto* const ask = reinterpret_cast<IsFolded*>(dlsym(RTLD_DEFAULT, is_folded_symbol));
  return ask(payload);
}

platform::Packet* SimulatedTransport::claim_folded(ProcessId to) {
  platform::Packet* packet = claim(to, 0).packet;
  packet->stamp = folded_stamp;
  return packet;
}

void SimulatedTransport::charge(const Overhead& overhead, const platform::Packet& packet) {
  if (const std::optional<Count> bytes = bytes_begun_by(packet)) {
    context_.charge_overhead(to_nanoseconds(overhead.at(*bytes)));
  }
}

void SimulatedTransport::publish() {
  Frame& frame = segment_.outbox(block_.outbox_end);
  if (has_overheads_) {
    const Overheads& overheads = segment_.header().overheads;
    charge(is_nonblocking(context_.call_name()) ? overheads.nonblocking_send : overheads.send,
           frame.packet);
    frame.sent = slot_.clock;
  }
  block_.outbox_end += size_of(frame);
  context_.note_traffic();
  context_.release_turn();
}

platform::Arrival SimulatedTransport::peek() {
  if (arrival_.packet != nullptr) return arrival_;
  context_.hold_turn();
  while (block_.has_mail()) {
    if (block_.inbox_next == block_.inbox_end) {
      context_.hand_over(Operation::fetch);
      continue;
    }
    Frame& frame = segment_.inbox(block_.inbox_next);
    block_.inbox_next += size_of(frame);
    // Otherwise it was meant for the rank's previous program.
    if (frame.round == slot_.round) {
      opened_ = frame.packet;
      if (has_overheads_) charge(segment_.header().overheads.receive, opened_);
      const ProcessId from = frame.peer < slots_ ? segment_.process_at(frame.peer, frame.round)
                                                 : ProcessId{proxy_job, frame.peer - slots_};
      return arrival_ = {&opened_, sim::is_folded(frame) ? nullptr : frame.bulk(), from};
    }
  }
  context_.release_turn();
  context_.note_empty_inbox();
  return {};
}

void SimulatedTransport::consume() {
  arrival_ = {};
  context_.note_traffic();
  context_.release_turn();
}

}  // namespace tutti::sim
