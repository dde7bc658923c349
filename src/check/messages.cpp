#include "check/messages.hpp"

#include <cstring>

#include "collective/execution.hpp"
#include "message/partitioned.hpp"

namespace tutti::check {
namespace {

/// A message whose note has been pushed out by so many different ones is not checked.
constexpr std::size_t most_notes = 16384;

}  // namespace

Messages::Messages(message::Endpoint& endpoint, const Reporter& reporter)
    : endpoint_(endpoint), reporter_(reporter) {
  endpoint.set_note_reader(*this);
}

void Messages::announce(const Operation& send) {
  // Another job may not be checked.
  if (!send.to || send.to->peer.job != endpoint_.platform().bootstrap.job().self.job) return;
  const Note note{send.origin, Digest::of(*send.sent.front().type)};
  const std::string_view bytes(reinterpret_cast<const char*>(&note), sizeof note);
  std::string& last = last_written_[send.to->peer];
  if (last == bytes) return;
  last = bytes;
  write(send.to->peer, last, message::SendMode::standard);
}

void Messages::write(ProcessId peer, const std::string& note, message::SendMode mode) {
  while (!leaving_.empty() && leaving_.front().send->done()) leaving_.pop_front();
  Leaving& leaving = leaving_.emplace_back(note);
  leaving.send = endpoint_.start_send({peer, {message::note_context}},
                                      datatype::SendBuffer::of(std::span(leaving.note)), mode);
}

message::NoteId Messages::read(ProcessId /*from*/, std::string_view bytes) {
  if (bytes.size() != sizeof(Note)) return message::no_note;
  if (const auto known = ids_.find(bytes); known != ids_.end()) return known->second;
  if (notes_.size() == most_notes) {
    ids_.erase(notes_.front());
    notes_.pop_front();
    ++first_id_;
  }
  notes_.push_back(ids_.emplace(bytes, first_id_ + notes_.size()).first);
  return notes_.back()->second;
}

Messages::Note Messages::note_of(message::NoteId id) const {
  Note note;
  if (id - first_id_ < notes_.size())
    std::memcpy(&note, notes_[id - first_id_]->first.data(), sizeof note);
  return note;
}

void Messages::check_types(const Operation& receive, const message::Status& status) const {
  if (status.note == message::no_note || status.bytes == 0) return;
  const auto [origin, element] = note_of(status.note);
  if (element.bytes() == 0 || element.has_packed()) return;
  const datatype::Datatype& type = *receive.received.front().type;
  const Digest sent = element.repeated(status.bytes / element.bytes());
  const Digest expected = Digest::of_prefix(type, status.bytes);
  if (sent.matches(expected)) return;
  const int sender = receive.communicator->peer_group().at(status.source).rank;
  reporter_.end_job(
      "a message and its receive have different types",
      {{sender,
        fmt::format("sends {} in {} to rank {}, tag {}", sent.text(), origin.call(),
                    reporter_.own_rank(), status.tag),
        origin.site},
       {reporter_.own_rank(),
        fmt::format("expects {} in {}", Digest::of(type, receive.received.front().count).text(),
                    receive.description()),
        receive.origin.site}});
}

// A ring shows at once what is put into it. Over the network, the reply to one more note proves it.
void Messages::see_off() {
  for (const auto& [peer, note] : last_written_) {
    if (!endpoint_.peers()[peer].connection.shares_memory())
      write(peer, note, message::SendMode::synchronous);
  }
  for (const Leaving& leaving : std::exchange(leaving_, {})) endpoint_.wait(*leaving.send);
}

void Messages::check_all_received(const Origin& finalization) {
  endpoint_.for_each_unexpected([&](const message::UnexpectedMessage& unexpected) {
    const ContextId use = unexpected.key.context % message::contexts_per_communicator;
    const auto kind = static_cast<collective::Kind>(unexpected.message.label);
    if (use == 0 || use == message::partitioned_context) {
      if (unexpected.message.note != message::no_note) report_unreceived(unexpected, finalization);
    } else if (is_single_operation(kind)) {
      // All ranks have made the same calls, so they differ in the starts of a persistent one.
      reporter_.end_job(
          "a collective is started on only some ranks",
          {{unexpected.message.peer->id().rank,
            fmt::format("starts {}", name_in_form(kind, collective::Form::persistent))},
           {reporter_.own_rank(),
            fmt::format("calls {} without having started it", finalization.call()),
            finalization.site}});
    }
    return true;
  });
}

void Messages::report_unreceived(const message::UnexpectedMessage& unexpected,
                                 const Origin& finalization) const {
  const Origin origin = note_of(unexpected.message.note).origin;
  reporter_.end_job(
      "a message is never received",
      {{unexpected.message.peer->id().rank,
        fmt::format("sends it{}{} to rank {}, tag {}", origin.call().empty() ? "" : " in ",
                    origin.call(), reporter_.own_rank(), unexpected.key.tag),
        origin.site},
       {reporter_.own_rank(),
        fmt::format("calls {} without having received it", finalization.call()),
        finalization.site}});
}

}  // namespace tutti::check
