#include "check/messages.hpp"

#include <cstring>

namespace tutti::check {
namespace {

message::Route route_for_notes(ProcessId peer) { return {peer, {message::note_context}}; }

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
  const std::string*& last = last_written_[send.to->peer];
  if (last != nullptr && *last == bytes) return;
  last = &*written_.emplace(bytes).first;
  endpoint_.send_or_start(route_for_notes(send.to->peer),
                          datatype::SendBuffer::of(std::span(*last)), {});
}

message::NoteId Messages::read(ProcessId /*from*/, std::string_view bytes) {
  if (bytes.size() != sizeof(Note)) return message::no_note;
  if (const auto known = ids_.find(bytes); known != ids_.end()) return known->second;
  std::memcpy(&notes_.emplace_back(), bytes.data(), sizeof(Note));
  return ids_.emplace(bytes, notes_.size() - 1).first->second;
}

void Messages::check_types(const Operation& receive, const message::Status& status) const {
  if (status.note == message::no_note || status.bytes == 0) return;
  const auto& [origin, element] = notes_.at(status.note);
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

// A ring shows at once what is put into it. Over a link, the reply to one more note proves it.
void Messages::see_off() {
  std::vector<Ref<message::Request>> farewells;
  for (const auto& [peer, note] : last_written_) {
    if (endpoint_.peers()[peer].has_ring()) continue;
    farewells.push_back(endpoint_.start_send(route_for_notes(peer),
                                             datatype::SendBuffer::of(std::span(*note)),
                                             message::SendMode::synchronous));
  }
  for (const Ref<message::Request>& farewell : farewells) endpoint_.wait(*farewell);
}

void Messages::check_all_received(const Origin& finalization) {
  endpoint_.for_each_held([&](const message::HeldMessage& held) {
    if (held.message.note != message::no_note &&
        held.key.context % collective::contexts_per_communicator == 0) {
      report_unreceived(held, finalization);
    }
    return true;
  });
}

void Messages::report_unreceived(const message::HeldMessage& held,
                                 const Origin& finalization) const {
  const Origin& origin = notes_.at(held.message.note).origin;
  reporter_.end_job(
      "a message is never received",
      {{held.message.peer->id.rank,
        fmt::format("sends it{}{} to rank {}, tag {}", origin.call().empty() ? "" : " in ",
                    origin.call(), reporter_.own_rank(), held.key.tag),
        origin.site},
       {reporter_.own_rank(),
        fmt::format("calls {} without having received it", finalization.call()),
        finalization.site}});
}

}  // namespace tutti::check
