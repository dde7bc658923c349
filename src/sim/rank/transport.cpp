#include "sim/rank/transport.hpp"

namespace tutti::sim {

SimulatedTransport::SimulatedTransport(Guest& guest)
    : guest_(guest),
      stage_(guest.stage()),
      desk_(stage_.desk()),
      seat_(stage_.seat(guest.rank())),
      seats_(stage_.header().seats) {}

platform::Outlet SimulatedTransport::claim(ProcessId to, Count bulk_bytes) {
  guest_.hold_desk();
  if (desk_.outbox_end + Letter::size_for(bulk_bytes) > Stage::box_bytes) {
    // A pause lets the receiver of a large message take it piece by piece.
    const bool needs_inbox = arrival_.packet != nullptr && opened_.bulk_bytes() > 0;
    guest_.hand_over(needs_inbox ? Errand::post : Errand::pause);
  }
  // Linux maps a run of pages for a read, and one for a write.
  for (; mapped_bytes_ < desk_.outbox_end + Letter::size_for(bulk_bytes);
       mapped_bytes_ += 4 * kibibyte) {
    (void)*static_cast<volatile const int*>(&stage_.outbox(mapped_bytes_).peer);
  }
  Letter& letter = stage_.outbox(desk_.outbox_end);
  letter.sent = seat_.clock;
  letter.peer = to.job == deputy_job ? to.rank + seats_ : Stage::seat_of(to);
  letter.round = seat_.round;
  return {&letter.packet, letter.bulk()};
}

void SimulatedTransport::publish() {
  desk_.outbox_end += stage_.outbox(desk_.outbox_end).size();
  guest_.note_traffic();
  guest_.release_desk();
}

platform::Arrival SimulatedTransport::peek() {
  if (arrival_.packet != nullptr) return arrival_;
  guest_.hold_desk();
  while (desk_.has_mail()) {
    if (desk_.inbox_next == desk_.inbox_end) {
      guest_.hand_over(Errand::fetch);
      continue;
    }
    Letter& letter = stage_.inbox(desk_.inbox_next);
    desk_.inbox_next += letter.size();
    // Otherwise it was meant for the rank's previous program.
    if (letter.round == seat_.round) {
      opened_ = letter.packet;
      const ProcessId from = letter.peer < seats_ ? stage_.process_at(letter.peer, letter.round)
                                                  : ProcessId{deputy_job, letter.peer - seats_};
      return arrival_ = {&opened_, letter.bulk(), from};
    }
  }
  guest_.release_desk();
  guest_.note_empty_inbox();
  return {};
}

void SimulatedTransport::consume() {
  arrival_ = {};
  guest_.note_traffic();
  guest_.release_desk();
}

}  // namespace tutti::sim
