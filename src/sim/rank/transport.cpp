#include "sim/rank/transport.hpp"

namespace tutti::sim {

SimulatedTransport::SimulatedTransport(RankContext& context)
    : context_(context),
      segment_(context.segment()),
      block_(segment_.request_block()),
      slot_(segment_.slot(context.rank())),
      slots_(segment_.header().slots) {}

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
  return {&frame.packet, frame.bulk()};
}

void SimulatedTransport::publish() {
  block_.outbox_end += segment_.outbox(block_.outbox_end).size();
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
    block_.inbox_next += frame.size();
    // Otherwise it was meant for the rank's previous program.
    if (frame.round == slot_.round) {
      opened_ = frame.packet;
      const ProcessId from = frame.peer < slots_ ? segment_.process_at(frame.peer, frame.round)
                                                 : ProcessId{proxy_job, frame.peer - slots_};
      return arrival_ = {&opened_, frame.bulk(), from};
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
