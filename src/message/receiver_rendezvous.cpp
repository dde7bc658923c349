// How the Receiver gets the data of a rendezvous that it has matched.

#include <algorithm>

#include "message/receiver.hpp"

namespace tutti::message {

using platform::Method;
using platform::PacketKind;

namespace {

/// Null unless the buffer is one run with room for the bytes.
std::byte* run_in(const ReceiveBuffer& buffer, Count offset, Count bytes) {
  return buffer.contiguous() && offset + bytes <= buffer.bytes ? buffer.address + offset : nullptr;
}

}  // namespace

/// Gets the rest of a rendezvous moving, and returns how much of that the sender is to deliver.
Count Receiver::fetch(ReceiveRequest& receive, const Announcement& message) {
  Peer& peer = *message.peer;
  const Count first = message.eager_bytes;
  const Count wanted = receive.status().bytes - first;
  Count senders_bytes = 0;
  if (peers_.is_self(peer)) {
    sender_.copy_own(message.send, receive.buffer_.window(0, wanted));
  } else if (wanted > 0) {
    transport::Rendezvous rendezvous(peer.connection);
    const ReceiveBuffer rest = receive.buffer_.window(first, wanted);
    const auto plan = rendezvous.plan(message.source, rest);
    senders_bytes = plan.senders_bytes;
    if (senders_bytes > 0) clear_to_send(receive, message, plan.method, senders_bytes);
    if (senders_bytes < wanted &&
        !rendezvous.read(message.source, first + senders_bytes,
                         rest.window(senders_bytes, wanted - senders_bytes))) {
      senders_bytes = wanted;
      clear_to_send(receive, message, Method::pipeline, wanted);
    }
    if (senders_bytes > 0 && message.source.may_be_taken_over()) watch_pipeline(receive, message);
  }
  const Count skipped = message.bytes - first - senders_bytes;
  if (senders_bytes == 0 || skipped > 0) {
    sender_.reply(peer, header::Finished{message.send, skipped});
  }
  return senders_bytes;
}

/// Asks for so many bytes after the eager ones.
void Receiver::clear_to_send(ReceiveRequest& receive, const Announcement& message, Method method,
                             Count bytes) {
  receive.peer_ = message.peer;
  receive.end_ = message.eager_bytes + bytes;
  if (receive.id_ == RequestId::none) receive.id_ = receives_.add(receive);
  const std::uint64_t key =
      transport::Rendezvous(message.peer->connection)
          .open(method, receive.buffer_.window(message.eager_bytes, bytes), receive.id_);
  if (method == Method::network) receive.unwritten_key_ = key;
  sender_.reply(*message.peer, header::ClearToSend{message.send, receive.id_, receive.end_, key,
                                                   key != 0 ? method : Method::pipeline});
}

void Receiver::on_data(const header::Data& data, const SendBuffer& piece) {
  ReceiveRequest* receive = receives_.find(data.receive);
  if (receive == nullptr) return;
  if (receive->unwritten_key_ != 0) [[unlikely]] {
    peers_.network()->withdraw(std::exchange(receive->unwritten_key_, 0));
  }
  // The rest has been taken over, or lies beyond a buffer that is too short.
  const Count wanted = std::clamp<Count>(receive->end_ - data.offset, 0, piece.bytes);
  store(*receive, data.offset, piece.window(0, wanted));
  account(*receive, wanted);
}

void Receiver::on_written(const header::Written& written) {
  if (ReceiveRequest* receive = receives_.find(written.receive)) {
    receive->unwritten_key_ = 0;
    account(*receive, written.bytes);
  }
}

std::byte* Receiver::destination_of(ProcessId from, const Packet& piece) {
  if (piece.kind == PacketKind::data) {
    const auto [id, offset] = piece.as<header::Data>();
    const ReceiveRequest* receive = receives_.find(id);
    return receive != nullptr ? run_in(receive->buffer_, offset, piece.length) : nullptr;
  }
  const Peer& peer = peers_[from];
  const Count offset = piece.as<header::EagerNext>().offset;
  if (peer.filling != nullptr) return run_in(peer.filling->buffer_, offset, piece.length);
  return peer.buffering != nullptr ? peer.buffering->payload() + offset : nullptr;
}

}  // namespace tutti::message
