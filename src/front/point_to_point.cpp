#include "front/point_to_point.hpp"

namespace tutti::front {

void fail_receive(message::Status status) { throw Error(status.error, status.failure()); }

Ref<Request> ssend(Call& call, Form form, const Data<const void>& data, int destination, int tag,
                   const Communicator& comm) {
  return send(call, form, data, destination, tag, comm, message::SendMode::synchronous);
}

Ref<Request> bsend(Call& call, Form form, const Data<const void>& data, int destination, int tag,
                   const Communicator& comm) {
  message::BufferedSends& buffered = call.rank().buffered_sends();
  const message::Route route = comm.route_to(destination, tag);
  if (form == Form::persistent) return owned_by(comm, buffered.prepare_send(route, data.buffer()));
  buffered.send(route, data.buffer());
  return form == Form::blocking ? nullptr : call.endpoint().finished_request();
}

Ref<Request> start_matched_receive(Call& call, message::MatchedMessage* message,
                                   const Data<void>& data) {
  if (message == nullptr) {
    const message::Route nowhere{{.rank = no_process}, {0, no_process, any_tag}};
    return call.endpoint().start_receive(nowhere, data.buffer());
  }
  Ref<Request> request = call.endpoint().start_receive(*message, data.buffer());
  request->set_owner(*message->owner());
  call.free(*message, "message");
  return request;
}

void buffer_attach(Call& call, std::optional<void*> address, Count size) {
  if (!address) {
    call.rank().buffered_sends().attach({.memory = {}, .automatic = true});
    return;
  }
  if (*address == nullptr && size > 0) {
    fail(ErrorClass::buffer, "buffer is a null pointer, but size is {}", size);
  }
  const std::span memory(static_cast<std::byte*>(*address), static_cast<std::size_t>(size));
  call.rank().buffered_sends().attach({.memory = memory});
}

std::tuple<std::optional<void*>, Count> buffer_detach(Call& call) {
  const auto [memory, automatic] = call.rank().buffered_sends().detach();
  if (automatic) return {std::nullopt, 0};
  return {memory.data(), std::ssize(memory)};
}

Ref<Request> buffer_flush(Call& call, Form form) {
  Ref<Request> request = call.rank().buffered_sends().start_flush();
  if (form != Form::blocking) return request;
  call.endpoint().wait(*request);
  return nullptr;
}

}  // namespace tutti::front
