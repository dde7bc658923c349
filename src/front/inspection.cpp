// The part of an Inspection that deals with messages, requests and handles.

#include "front/inspection.hpp"

#include "check/inspector.hpp"

namespace tutti::front {
namespace {

void note_freeing(check::Inspector& inspector, const Object& object) {
  if (inspector.is_checking()) inspector.leaks().on_freed(object);
}

}  // namespace

Inspection::Inspection(runtime::Rank& rank, const char* call, platform::Site site)
    : rank_(rank), call_(call), site_(site), is_outermost_(inspector().enter(call, site)) {}

Inspection::~Inspection() { inspector().leave(is_outermost_); }

check::Operation& Inspection::open_operation(const Communicator& comm) {
  operation_ = std::make_unique<check::Operation>(check::Origin(call_, site_));
  operation_->communicator = &comm;
  return *operation_;
}

void Inspection::launch(Form form) {
  if (form != Form::persistent) inspector().begin(*operation_, form == Form::nonblocking);
}

void Inspection::on_messages(Form form, std::optional<Message> sent,
                             std::optional<Message> received, const Communicator& comm) {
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
  launch(form);
}

message::SendMode Inspection::standard_mode(const message::Route& route) const {
  return inspector().standard_mode(route.peer);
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
  on_messages(form, sent, std::nullopt, comm);
  const auto data = datatype::SendBuffer::of(sent.address, sent.count, *sent.type);
  const bool is_standard = mode == message::SendMode::standard;
  if (form == Form::blocking) {
    endpoint().send(sent.route, data, is_standard ? standard_mode(sent.route) : mode);
    return nullptr;
  }
  Ref<Request> request = is_standard ? inspector().hold_back(sent.route, data) : nullptr;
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

void Inspection::on_partitioned_send(Message whole, int partitions, const Communicator& comm) {
  on_messages(Form::persistent, whole, std::nullopt, comm);
  operation_->partitions = partitions;
  if (inspector().is_checking() && whole.route.peer.rank != no_process)
    inspector().messages().announce(*operation_);
}

void Inspection::on_ready(const Request& send, int partition) const {
  if (check::Operation* operation = inspector().operation_of(send))
    inspector().guard_partition(*operation, partition);
}

void Inspection::on_one_sided(const Communicator& members, int target, Count bytes,
                              bool is_get) const {
  if (target != no_process) inspector().on_one_sided(members, target, bytes, is_get);
}

void Inspection::on_start(const Request& request) const {
  if (check::Operation* operation = inspector().operation_of(request))
    inspector().begin(*operation, true);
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
  if (!inspector().is_checking() || &communicator == rank_.parent().get()) return;
  inspector().leaks().on_made(communicator, check::Leaks::Kind::communicator, {call_, site_});
  if (!communicator.is_reordered()) return;
  if (const auto warning = inspector().on_reordered(communicator, {call_, site_})) {
    rank_.surroundings().warn(*warning);
  }
}

void Inspection::on_made(const Datatype& type) {
  if (!inspector().is_checking() || type.predefined()) return;
  inspector().leaks().on_made(type, check::Leaks::Kind::datatype, {call_, site_});
}

// The program may learn of a freed request's end in other ways, so its buffers are its own again.
void inspect_freeing(Inspection& inspection, const Request& request) {
  inspection.inspector().forget(request);
}
void inspect_freeing(Inspection& inspection, const Communicator& communicator) {
  note_freeing(inspection.inspector(), communicator);
}
void inspect_freeing(Inspection& inspection, const Datatype& type) {
  note_freeing(inspection.inspector(), type);
}

}  // namespace tutti::front
