// The part of an Inspection that deals with messages, requests and handles.

#include "front/inspection.hpp"

#include "check/inspector.hpp"
#include "check/trace_events.hpp"
#include "rma/window.hpp"

namespace tutti::front {

using check::Listener;

Inspection::Inspection(runtime::Rank& rank, const char* call, platform::Site site)
    : rank_(rank), call_(call), site_(site), is_outermost_(inspector().enter(call, site)) {}

Inspection::~Inspection() { inspector().leave(call_, is_outermost_); }

check::Operation& Inspection::open_operation(const Communicator& comm) {
  operation_ = std::make_unique<check::Operation>(check::Origin(call_, site_));
  operation_->communicator = &comm;
  return *operation_;
}

void Inspection::launch(Form form) {
  operation_->form = form;
  if (form == Form::persistent) {
    inspector().tell(&Listener::on_prepared, *operation_);
  } else {
    inspector().begin(*operation_);
  }
}

check::Operation& Inspection::open_messages(const std::optional<Message>& sent,
                                            const std::optional<Message>& received,
                                            const Communicator& comm) {
  check::Operation& operation = open_operation(comm);
  if (sent) {
    operation.to = sent->route;
    operation.sent.push_back({sent->address, sent->count, sent->type});
  }
  if (received) {
    operation.from = received->route;
    operation.received.push_back({received->address, received->count, received->type});
  }
  operation.overwrites_sent = std::string_view(call_).find("_replace") != std::string_view::npos;
  return operation;
}

void Inspection::on_messages(Form form, std::optional<Message> sent,
                             std::optional<Message> received, const Communicator& comm) {
  open_messages(sent, received, comm);
  launch(form);
}

void Inspection::on_buffered_send(Form form, Message sent, const Communicator& comm) {
  open_messages(sent, std::nullopt, comm).is_buffered = true;
  launch(form);
}

void Inspection::on_matched_receive(Form form, Message received,
                                    const message::MatchedMessage& message) {
  const auto& comm = static_cast<const Communicator&>(*message.owner());
  open_messages(std::nullopt, received, comm).matched_message = &message;
  launch(form);
}

message::SendMode Inspection::standard_mode(const message::Route& route) const {
  const check::Checker* checker = inspector().checker();
  return checker != nullptr ? checker->standard_mode(route.peer) : message::SendMode::standard;
}

message::Status Inspection::receive(Form form, void* address, Count count, const Datatype& type,
                                    int source, int tag, const Communicator& comm) {
  const message::Route route = comm.route_from(source, tag);
  on_messages(form, std::nullopt, Message{address, count, &type, route}, comm);
  if (form != Form::blocking) return {};
  const message::Status status =
      endpoint().receive(route, datatype::ReceiveBuffer::of(address, count, type));
  on_received(status);
  return status;
}

Ref<Request> Inspection::send(Form form, const void* address, Count count, const Datatype& type,
                              int destination, int tag, const Communicator& comm,
                              message::SendMode mode) {
  const Message sent{address, count, &type, comm.route_to(destination, tag)};
  const bool is_standard = mode == message::SendMode::standard;
  open_messages(sent, std::nullopt, comm).is_synchronous = !is_standard;
  launch(form);
  const auto data = datatype::SendBuffer::of(sent.address, sent.count, *sent.type);
  if (form == Form::blocking) {
    endpoint().send(sent.route, data, is_standard ? standard_mode(sent.route) : mode);
    return nullptr;
  }
  check::Checker* checker = is_standard ? inspector().checker() : nullptr;
  Ref<Request> request = checker != nullptr ? checker->hold_back(sent.route, data) : nullptr;
  if (!request) {
    request = form == Form::persistent ? endpoint().prepare_send(sent.route, data, mode)
                                       : endpoint().start_send(sent.route, data, mode);
  } else if (form == Form::persistent) {
    request->set_persistent();
  } else {
    request->set_owner(comm);
    request->start();
  }
  request->set_owner(comm);
  return request;
}

void Inspection::on_partitioned(std::optional<Message> sent, std::optional<Message> received,
                                int partitions, const Communicator& comm) {
  check::Operation& operation = open_messages(sent, received, comm);
  operation.is_partitioned = true;
  operation.partitions = partitions;
  launch(Form::persistent);
}

void Inspection::on_partition(const Request& request, int partition) const {
  check::Operation* operation = inspector().operation_of(request);
  if (operation != nullptr && operation->is_running) {
    inspector().tell(&Listener::on_partition, *operation, partition);
  }
}

void Inspection::on_one_sided(Access access, const rma::Window& window, int target,
                              Count bytes) const {
  const auto [verb, form, is_get] = access;
  if (target != no_process) {
    inspector().tell(&Listener::on_one_sided, window.communicator(), target, bytes, is_get);
  }
  inspector().tell(&Listener::on_action, {.event = {.verb = verb,
                                                    .form = static_cast<replay::Form>(form),
                                                    .flags = is_get ? replay::flag::only_reads : 0,
                                                    .peer = check::traced_rank(target),
                                                    .bytes = bytes},
                                          .subject = &window});
}

void Inspection::on_start(const Request& request) const {
  if (check::Operation* operation = inspector().operation_of(request))
    inspector().begin(*operation);
}

void Inspection::on_received(message::Status status) {
  inspector().conclude(*operation_, status, {call_, site_});
}

void Inspection::on_finished(const Request& request, bool is_last) const {
  check::Operation* operation = inspector().operation_of(request);
  if (operation == nullptr) return;
  inspector().conclude(*operation, request.status(), {call_, site_});
  if (is_last && !request.persistent()) inspector().forget(request);
}

void Inspection::on_made(const Request& request) {
  if (!operation_) {
    operation_ = std::make_unique<check::Operation>(check::Origin(call_, site_));
    launch(request.persistent() ? Form::persistent : Form::nonblocking);
  }
  inspector().track(request, std::move(operation_));
}

void Inspection::on_made(const Communicator& communicator) {
  if (&communicator == rank_.parent().get()) return;
  const check::Origin origin(call_, site_);
  inspector().tell(&Listener::on_communicator, communicator, origin);
  if (!inspector().is_checking() || !communicator.is_reordered()) return;
  if (const auto warning = inspector().checker()->on_reordered(communicator, origin)) {
    rank_.surroundings().warn(*warning);
  }
}

void Inspection::on_made(const Datatype& type) {
  inspector().tell(&Listener::on_datatype, type, {call_, site_});
}

void Inspection::on_freed(const Object& object) const {
  inspector().tell(&Listener::on_freed, object, {call_, site_});
}

// The program may learn of a freed request's end in other ways, so its buffers are its own again.
void inspect_freeing(Inspection& inspection, const Request& request) {
  check::Inspector& inspector = inspection.inspector();
  if (check::Operation* operation = inspector.operation_of(request)) {
    inspector.tell(&Listener::on_abandoned, *operation, request);
  }
  inspector.forget(request);
}
void inspect_freeing(Inspection& inspection, const Communicator& communicator) {
  inspection.on_freed(communicator);
}
void inspect_freeing(Inspection& inspection, const Datatype& type) { inspection.on_freed(type); }

}  // namespace tutti::front
