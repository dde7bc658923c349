// Sends, receives and probes.

#include <algorithm>

#include "cli/replay/player/player.hpp"

namespace tutti::player {

void Player::send(const Event& event) {
  const bool is_buffered = (event.flags & flag::buffered) != 0;
  const bool is_synchronous = (event.flags & flag::synchronous) != 0;
  if (is_buffered && !has_send_buffer_) MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
  has_send_buffer_ |= is_buffered;
  const auto start = [&](auto function, auto... rest) {
    function(shared_.sent, checked_bytes(event.bytes), MPI_BYTE, to_rank(event.peer),
             to_tag(event.tag), handle<MPI_Comm>(event.object), rest...);
  };
  if (event.form == Form::blocking) {
    start(is_buffered ? MPI_Bsend_c : is_synchronous ? MPI_Ssend_c : MPI_Send_c);
  } else {
    start(is_buffered      ? MPI_Ibsend_c
          : is_synchronous ? MPI_Issend_c
                           : MPI_Isend_c,
          &request(event).handle);
  }
}

void Player::play_message(const Event& event) {
  void* const buffer = shared_.received;
  const Count room = shared_.trace.buffer_bytes();
  const int source = to_rank(event.source);
  const int tag = to_tag(event.source_tag);
  const auto comm = [&] { return handle<MPI_Comm>(event.object); };
  const auto complete = [&](auto blocking, auto nonblocking, auto... arguments) {
    event.form == Form::blocking ? blocking(arguments..., MPI_STATUS_IGNORE)
                                 : nonblocking(arguments..., &request(event).handle);
  };
  const auto partition_bytes = [&] {
    return checked_bytes(event.bytes) / std::max<Count>(event.count, 1);
  };
  switch (event.verb) {
    case Verb::send: return send(event);
    case Verb::receive:
      return complete(MPI_Recv_c, MPI_Irecv_c, buffer, room, MPI_BYTE, source, tag, comm());
    case Verb::exchange:
      return complete(MPI_Sendrecv_c, MPI_Isendrecv_c, shared_.sent, checked_bytes(event.bytes),
                      MPI_BYTE, to_rank(event.peer), to_tag(event.tag), buffer, room, MPI_BYTE,
                      source, tag, comm());
    case Verb::probe: MPI_Probe(source, tag, comm(), MPI_STATUS_IGNORE); break;
    case Verb::matched_probe: {
      MPI_Message message = MPI_MESSAGE_NULL;
      MPI_Mprobe(source, tag, comm(), &message, MPI_STATUS_IGNORE);
      return keep(event.made, message);
    }
    case Verb::matched_receive:
      return complete(MPI_Mrecv_c, MPI_Imrecv_c, buffer, room, MPI_BYTE,
                      &handle<MPI_Message>(event.object));
    case Verb::partitioned_send:
      MPI_Psend_init_c(shared_.sent, to_int(event.count), partition_bytes(), MPI_BYTE,
                       to_rank(event.peer), to_tag(event.tag), comm(), MPI_INFO_NULL,
                       &request(event).handle);
      break;
    case Verb::partitioned_receive:
      MPI_Precv_init_c(buffer, to_int(event.count), partition_bytes(), MPI_BYTE, source, tag,
                       comm(), MPI_INFO_NULL, &request(event).handle);
      break;
    case Verb::ready: MPI_Pready(to_int(event.count), request(event).handle); break;
    default:
      for (int has_arrived = 0; has_arrived == 0;) {
        MPI_Parrived(request(event).handle, to_int(event.count), &has_arrived);
      }
  }
}

}  // namespace tutti::player
