#pragma once

#include <utility>

#include "front/actions.hpp"
#include "front/entry.hpp"
#include "front/send_buffers.hpp"

// Sends, receives and probes. A function with a Form returns the
// request, or null for the blocking form.

namespace tutti::front {

/// Makes the communicator the one whose handler gets the request's errors.
[[gnu::always_inline]] inline Ref<Request> owned_by(const Communicator& comm,
                                                    Ref<Request> request) {
  request->set_owner(comm);
  return request;
}

[[noreturn, gnu::cold]] void fail_receive(message::Status status);

/// Ends a blocking receive. The status is stored even if the message was truncated.
template <class Abi>
[[gnu::always_inline]] inline Ref<Request> conclude(const message::Status& status,
                                                    StatusOut<Abi> out) {
  out.store(status);
  if (status.error != ErrorClass::success) fail_receive(status);
  return nullptr;
}

/// Publishes a request that is to be used again, once a wait or a test has freed it.
[[gnu::always_inline]] inline PublishedRequest publish_reusable(Call& call,
                                                                const Ref<Request>& request,
                                                                message::SpareRequests& spares) {
  const Handle handle = call.publish_request(request);
  if (request->is_confined()) request->set_spares(spares);
  return {handle};
}

[[gnu::always_inline]] inline PublishedRequest send(
    Call& call, Form form, const Data<const void>& data, int destination, int tag,
    const Communicator& comm, message::SendMode mode = message::SendMode::standard) {
  if (call.inspection() != nullptr) [[unlikely]] {
    return {call.publish_request(call.inspection()->send(form, data.address, data.count, data.type,
                                                         destination, tag, comm, mode))};
  }
  const message::Route route = comm.route_to(destination, tag);
  const message::SendBuffer buffer = data.buffer();
  message::Endpoint& endpoint = call.endpoint();
  if (form == Form::blocking) {
    endpoint.send(route, buffer, mode);
    return {};
  }
  if (form == Form::persistent) {
    return {call.publish_request(owned_by(comm, endpoint.prepare_send(route, buffer, mode)))};
  }
  if (const Ref<Request> request = endpoint.send_or_start(route, buffer, {mode})) {
    return {call.publish_request(owned_by(comm, request))};
  }
  // One that is done has no error to report, and need not keep the communicator.
  message::SpareRequests& spares = call.handles().finished_sends;
  if (!spares.empty()) return {spares.take_one().handle()};
  return publish_reusable(call, endpoint.finished_request(), spares);
}

PublishedRequest ssend(Call& call, Form form, const Data<const void>& data, int destination,
                       int tag, const Communicator& comm);

/// The same in a call that may be inspected.
template <class Abi>
[[gnu::always_inline]] inline Ref<Request> conclude(Inspection* inspection,
                                                    const message::Status& status,
                                                    StatusOut<Abi> out) {
  if (inspection != nullptr) inspection->on_received(status);
  return conclude(status, out);
}

template <class Abi>
[[gnu::always_inline]] inline PublishedRequest recv(Entry<Abi>& call, Form form,
                                                    const Data<void>& data, int source, int tag,
                                                    const Communicator& comm,
                                                    StatusOut<Abi> status) {
  if (call.inspection() != nullptr) [[unlikely]] {
    const message::Status found =
        call.inspection()->receive(form, data.address, data.count, data.type, source, tag, comm);
    if (form == Form::blocking) return {call.publish_request(conclude(found, status))};
  }
  const message::Route route = comm.route_from(source, tag);
  const message::ReceiveBuffer buffer = data.buffer();
  message::Endpoint& endpoint = call.endpoint();
  if (form == Form::blocking) {
    return {call.publish_request(conclude(endpoint.receive(route, buffer), status))};
  }
  if (form == Form::persistent) {
    return {call.publish_request(owned_by(comm, endpoint.prepare_receive(route, buffer)))};
  }
  message::SpareRequests& spares = call.handles().receives;
  if (!spares.empty()) {
    auto& spare = static_cast<message::ReceiveRequest&>(spares.take_one());
    spare.reuse(route, buffer);
    spare.set_first_owner(comm);
    endpoint.launch(spare);
    return {spare.handle()};
  }
  const Ref<Request> request = owned_by(comm, endpoint.start_receive(route, buffer));
  // An inspector has to hear of every request.
  if (call.inspection() != nullptr) return {call.publish_request(request)};
  return publish_reusable(call, request, spares);
}

/// Gives the mode of the exchange's send.
template <class Void>
[[gnu::always_inline]] inline message::SendMode inspect_sendrecv(
    Call& call, Form form, const Data<Void>& sent, const message::Route& to,
    const Data<void>& received, const message::Route& from, const Communicator& comm) {
  Inspection* inspection = call.inspection();
  if (inspection == nullptr) [[likely]] {
    return message::SendMode::standard;
  }
  inspection->on_messages(form, Inspection::Message::of(sent, to),
                          Inspection::Message::of(received, from), comm);
  return inspection->standard_mode(to);
}

template <class Abi>
[[gnu::always_inline]] inline Ref<Request> sendrecv(Entry<Abi>& call, Form form,
                                                    const Data<const void>& sent, int destination,
                                                    int send_tag, const Data<void>& received,
                                                    int source, int receive_tag,
                                                    const Communicator& comm,
                                                    StatusOut<Abi> status) {
  const message::Route to = comm.route_to(destination, send_tag);
  const message::Route from = comm.route_from(source, receive_tag);
  const message::SendMode mode = inspect_sendrecv(call, form, sent, to, received, from, comm);
  if (form == Form::blocking) {
    return conclude(call.inspection(),
                    call.endpoint().exchange(to, sent.buffer(), from, received.buffer(), mode),
                    status);
  }
  return owned_by(comm,
                  call.endpoint().start_exchange(to, sent.buffer(), from, received.buffer(), mode));
}

template <class Abi>
Ref<Request> sendrecv_replace(Entry<Abi>& call, Form form, const Data<void>& data, int destination,
                              int send_tag, int source, int receive_tag, const Communicator& comm,
                              StatusOut<Abi> status) {
  const message::Route to = comm.route_to(destination, send_tag);
  const message::Route from = comm.route_from(source, receive_tag);
  const message::SendMode mode = inspect_sendrecv(call, form, data, to, data, from, comm);
  if (form == Form::blocking) {
    return conclude(call.inspection(),
                    call.endpoint().exchange_in_place(to, from, data.buffer(), mode), status);
  }
  return owned_by(comm, call.endpoint().start_exchange_in_place(to, from, data.buffer(), mode));
}

template <class Abi>
[[gnu::always_inline]] inline void report_probe(const Call& call, const message::Probed& probed,
                                                const Communicator& comm, StatusOut<Abi> status) {
  status.store(probed.status);
  if (call.inspection() != nullptr) [[unlikely]] {
    inspect_probe(*call.inspection(), comm, probed.status.source, probed.status.tag,
                  probed.message.get());
  }
}

template <class Abi>
void probe(Entry<Abi>& call, int source, int tag, const Communicator& comm, StatusOut<Abi> status) {
  using enum message::Endpoint::Probe;
  report_probe(call, call.endpoint().probe(comm.route_from(source, tag), look), comm, status);
}

/// Apart, so that a loop of probes keeps nothing in registers for an Inspection.
template <class Abi>
[[gnu::cold, gnu::noinline]] bool inspected_iprobe(Inspection& inspection, int source, int tag,
                                                   const Communicator& comm,
                                                   StatusOut<Abi> status) {
  using enum message::Endpoint::Probe;
  const auto probed = comm.endpoint().try_probe(comm.route_from(source, tag), look);
  if (!probed) return false;
  status.store(probed->status);
  inspect_probe(inspection, comm, probed->status.source, probed->status.tag, nullptr);
  return true;
}

template <class Abi>
[[gnu::always_inline]] inline bool iprobe(Entry<Abi>& call, int source, int tag,
                                          const Communicator& comm, StatusOut<Abi> status) {
  if (call.inspection() != nullptr) [[unlikely]] {
    return inspected_iprobe(*call.inspection(), source, tag, comm, status);
  }
  using enum message::Endpoint::Probe;
  const auto probed = call.endpoint().try_probe(comm.route_from(source, tag), look);
  if (probed) status.store(probed->status);
  return probed.has_value();
}

template <class Abi>
FoundMessage matched(const Call& call, const message::Probed& probed, const Communicator& comm,
                     StatusOut<Abi> status) {
  report_probe(call, probed, comm, status);
  if (probed.message) probed.message->set_owner(comm);
  return {probed.message, !probed.message};
}

template <class Abi>
FoundMessage mprobe(Entry<Abi>& call, int source, int tag, const Communicator& comm,
                    StatusOut<Abi> status) {
  using enum message::Endpoint::Probe;
  return matched(call, call.endpoint().probe(comm.route_from(source, tag), match), comm, status);
}

template <class Abi>
std::pair<bool, FoundMessage> improbe(Entry<Abi>& call, int source, int tag,
                                      const Communicator& comm, StatusOut<Abi> status) {
  using enum message::Endpoint::Probe;
  const auto probed = call.endpoint().try_probe(comm.route_from(source, tag), match);
  if (!probed) return {};
  return {true, matched(call, *probed, comm, status)};
}

/// Takes the user's reference to the message. Null stands for MPI_MESSAGE_NO_PROC.
Ref<Request> start_matched_receive(Call& call, Form form, message::MatchedMessage* message,
                                   const Data<void>& data);

template <class Abi>
Ref<Request> mrecv(Entry<Abi>& call, Form form, const Data<void>& data, MessageSlot<Abi> slot,
                   StatusOut<Abi> status) {
  Ref<Request> request = start_matched_receive(call, form, slot.message, data);
  call.write_message(&slot.handle, {});
  if (form != Form::blocking) return request;
  call.endpoint().wait(*request);
  if (request->status().error != ErrorClass::success) call.keep_and_report_to(request->owner());
  return conclude(slot.message != nullptr ? call.inspection() : nullptr, request->status(), status);
}

}  // namespace tutti::front
