#include "front/point_to_point.hpp"

namespace tutti::front {

void fail_receive(message::Status status) { throw Error(status.error, status.failure()); }

PublishedRequest ssend(Call& call, Form form, const Data<const void>& data, int destination,
                       int tag, const Communicator& comm) {
  return send(call, form, data, destination, tag, comm, message::SendMode::synchronous);
}

Ref<Request> start_matched_receive(Call& call, Form form, message::MatchedMessage* message,
                                   const Data<void>& data) {
  if (message == nullptr) {
    const message::Route nowhere{{.rank = no_process}, {0, no_process, any_tag}};
    return call.endpoint().start_receive(nowhere, data.buffer());
  }
  if (call.inspection() != nullptr) {
    call.inspection()->on_matched_receive(form, Inspection::Message::of(data, message->route()),
                                          *message);
  }
  Ref<Request> request = call.endpoint().start_receive(*message, data.buffer());
  request->set_owner(*message->owner());
  call.free(*message, "message");
  return request;
}

}  // namespace tutti::front
