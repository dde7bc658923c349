#include "front/send_buffers.hpp"

#include "comm/lineage.hpp"
#include "front/inspection.hpp"

namespace tutti::front {
namespace {

using message::BufferedSends;

/// Uses the communicator's buffer, or else its session's, or else the process's.
void send_from_attached(runtime::Rank& rank, Communicator& comm, const message::Route& route,
                        const message::SendBuffer& data) {
  if (comm.has_send_buffer() && comm.send_buffer().is_attached()) {
    comm.send_buffer().send(comm.endpoint(), route, data, &comm);
  } else if (comm.lineage() != nullptr && comm.lineage()->send_buffer().is_attached()) {
    comm.lineage()->send_buffer().send(comm.endpoint(), route, data, comm.lineage());
  } else {
    rank.buffered_sends().send(comm.endpoint(), route, data);
  }
}

void send_buffered(runtime::Rank& rank, Communicator& comm, const message::Route& route,
                   const message::SendBuffer& data) {
  try {
    send_from_attached(rank, comm, route, data);
  } catch (const Error& error) {
    if (error.error_class() != ErrorClass::buffer) throw;
    rank.leniency().tolerate(Habit::unbuffered_bsend, error);
    rank.overflowing_sends().send(comm.endpoint(), route, data);
  }
}

/// Chooses its buffer at each start.
class PersistentBufferedSend final : public message::Pooled<PersistentBufferedSend> {
 public:
  PersistentBufferedSend(runtime::Rank& rank, Communicator& comm, const message::Route& route,
                         const message::SendBuffer& data)
      : Pooled(rank.endpoint().pool()),
        rank_(rank),
        comm_(comm),
        route_(route),
        data_(data),
        layout_(data.layout) {
    set_persistent();
    set_owner(comm);
  }

 private:
  void launch() override {
    send_buffered(rank_, comm_, route_, data_);
    complete_at_once();
  }

  runtime::Rank& rank_;
  Communicator& comm_;
  message::Route route_;
  message::SendBuffer data_;
  Ref<const Datatype> layout_;
};

}  // namespace

void attach(BufferedSends& buffer, std::optional<void*> address, Count size) {
  if (!address) {
    buffer.attach({.memory = {}, .automatic = true});
    return;
  }
  if (*address == nullptr && size > 0) {
    fail(ErrorClass::buffer, "buffer is a null pointer, but size is {}", size);
  }
  buffer.attach({.memory = {static_cast<std::byte*>(*address), static_cast<std::size_t>(size)}});
}

Detached detach(BufferedSends& buffer) {
  const auto [memory, automatic] = buffer.detach();
  if (automatic) return {std::nullopt, 0};
  return {memory.data(), std::ssize(memory)};
}

Ref<Request> flush(Call& call, Form form, BufferedSends& buffer, const Object* owner) {
  Ref<Request> request = buffer.start_flush();
  if (owner != nullptr) request->set_owner(*owner);
  if (form != Form::blocking) return request;
  call.endpoint().wait(*request);
  return nullptr;
}

Ref<Request> bsend(Call& call, Form form, const Data<const void>& data, int destination, int tag,
                   Communicator& comm) {
  const message::Route route = comm.route_to(destination, tag);
  if (call.inspection() != nullptr) {
    call.inspection()->on_buffered_send(form, Inspection::Message::of(data, route), comm);
  }
  if (form == Form::persistent) {
    return call.endpoint().pool().create<PersistentBufferedSend>(call.rank(), comm, route,
                                                                 data.buffer());
  }
  send_buffered(call.rank(), comm, route, data.buffer());
  return form == Form::blocking ? nullptr : call.endpoint().finished_request();
}

}  // namespace tutti::front
