// Long payloads in large crates, on both sides.
//
// A rendezvous whose sender does not wait is staged: its start follows the request to send at once,
// while the data is still in the sender's cache. That takes no credit, since an unexpected message
// keeps the crates and copies nothing.

#include "message/endpoint.hpp"

namespace tutti::message {

bool Sender::try_send_in_crate(Peer& peer, const Envelope& envelope, const SendBuffer& data,
                               std::uint8_t label) const {
  if (data.bytes > eager_limit_ || peer.credit < charge_for(data.bytes) || !peer.unsent.empty() ||
      !peer.replies.empty() || peer.connection.crated_piece_bytes(data, false) < data.bytes ||
      !peer.connection.send_in_crate(header::EagerFirst{data.bytes}, envelope, data, label)) {
    return false;
  }
  peer.credit -= charge_for(data.bytes);
  return true;
}

// A piece that finds no slot waits among the replies, which no other piece can overtake.
void Sender::stage(SendRequest& send, Count bytes, Count piece_bytes) {
  Peer& peer = *send.peer_;
  while (send.sent_ < bytes) {
    const SendBuffer piece =
        send.data_.window(send.sent_, std::min(piece_bytes, bytes - send.sent_));
    reply(peer, peer.connection.fill_crate(header::EagerNext{send.sent_}, piece));
    send.sent_ += piece.bytes;
  }
}

Receiver::Outcome Receiver::on_crated(Peer& peer, const Packet& packet, bool may_buffer) {
  const auto crated = packet.as<header::Crated>();
  shm::LargeCrates& crates = peer.connection.large_crates();
  const std::byte* payload = crates.at(crated.crate, crated.start);
  UnexpectedMessage* unexpected = peer.buffering;
  Outcome outcome = Outcome::handled;
  if (crated.inner_kind == platform::PacketKind::eager_next && unexpected != nullptr &&
      unexpected->message.is_staged) {
    unexpected->staged_pieces()[unexpected->staged_count++] = {crated.crate, crated.start,
                                                               crated.length};
    unexpected->arrived += crated.length;
    if (unexpected->arrived == unexpected->message.eager_bytes) peer.buffering = nullptr;
  } else {
    outcome = on_packet(peer, crated.unwrap(packet), payload, may_buffer);
    if (outcome == Outcome::left) return outcome;
    crates.keep(crated.crate);
  }
  peer.connection.note_crated(crated);
  return outcome;
}

std::optional<Status> Endpoint::try_receive_crated(Peer& peer, const Packet& packet,
                                                   const Envelope& wanted,
                                                   const ReceiveBuffer& buffer) {
  const auto crated = packet.as<header::Crated>();
  Packet whole = crated.unwrap(packet);
  const Count bytes = whole.length;
  if (whole.kind != platform::PacketKind::eager_first ||
      whole.as<header::EagerFirst>().bytes != bytes) {
    return std::nullopt;
  }
  whole.kind = platform::PacketKind::eager;
  if (!is_whole_match(whole, wanted, buffer)) return std::nullopt;
  const Status status{.source = whole.envelope.source,
                      .tag = whole.envelope.tag,
                      .bytes = bytes,
                      .message_bytes = bytes,
                      .note = peer.note};
  transport::Connection& connection = peer.connection;
  connection.expect_reply();
  transport::read_shared(connection.large_crates().at(crated.crate, crated.start),
                         buffer.window(0, bytes));
  connection.large_crates().keep(crated.crate);
  connection.note_crated(crated);
  connection.consume();
  receiver_.repay(peer, bytes);
  progress_.keep_moving(&peer);
  return status;
}

/// Returns how many bytes those were.
Count Receiver::store_staged(ReceiveRequest& receive, Peer& peer,
                             std::span<const StagedPiece> pieces) {
  Count offset = 0;
  for (const auto [crate, start, bytes] : pieces) {
    store(receive, offset, SendBuffer::raw(peer.connection.large_crates().at(crate, start), bytes));
    offset += bytes;
  }
  return offset;
}

}  // namespace tutti::message
