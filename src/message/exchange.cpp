// The forms of MPI_Sendrecv.

#include "message/endpoint.hpp"

namespace tutti::message {
namespace {

/// Completes with the receive's status, when both halves have.
class ExchangeRequest final : public Pooled<ExchangeRequest>, Listener {
 public:
  /// `outgoing` is a copy of the data, if the send needs one.
  ExchangeRequest(Pool& pool, Ref<Request> send, Ref<Request> receive, Scratch outgoing)
      : Pooled(pool),
        send_(std::move(send)),
        receive_(std::move(receive)),
        outgoing_(std::move(outgoing)) {}

  /// Only the receive can be withdrawn without the other side's help.
  void cancel() override { receive_->cancel(); }
  void explain(Standstill& standstill) const override {
    for (const Request* half : {receive_.get(), send_.get()}) {
      if (!half->done()) standstill.add(*half);
    }
  }

 private:
  void launch() override {
    begin();
    for (Request* half : {send_.get(), receive_.get()}) {
      if (!half->done()) half->set_listener(*this);
    }
    on_done(*receive_);
  }

  void on_done(const Request& /*half*/) override {
    if (!send_->done() || !receive_->done()) return;
    outcome() = receive_->status();
    if (send_->status().error != ErrorClass::success) outcome().error = send_->status().error;
    complete();
  }

  Ref<Request> send_;
  Ref<Request> receive_;
  Scratch outgoing_;
};

Ref<Request> start_both(Endpoint& endpoint, const Route& to, const SendBuffer& data,
                        const Route& from, const ReceiveBuffer& buffer, SendMode mode,
                        Scratch outgoing) {
  Ref<Request> receive = endpoint.start_receive(from, buffer);
  Ref<Request> both =
      endpoint.pool().create<ExchangeRequest>(endpoint.pool(), endpoint.start_send(to, data, mode),
                                              std::move(receive), std::move(outgoing));
  both->start();
  return both;
}

}  // namespace

Status Endpoint::exchange(const Route& to, const SendBuffer& data, const Route& from,
                          const ReceiveBuffer& buffer, SendMode mode) {
  const Ref<Request> send =
      mode == SendMode::standard && try_send(to, data) ? nullptr : send_or_start(to, data, {mode});
  const Status status = receive(from, buffer);
  if (send) wait_for_send(*send);
  progress_.flush_network();
  return status;
}

Status Endpoint::exchange_in_place(const Route& to, const Route& from, const ReceiveBuffer& buffer,
                                   SendMode mode) {
  const Scratch outgoing(pool_, buffer.bytes);
  datatype::pack(buffer, outgoing.data());
  return exchange(to, SendBuffer::raw(outgoing.data(), buffer.bytes), from, buffer, mode);
}

Ref<Request> Endpoint::start_exchange(const Route& to, const SendBuffer& data, const Route& from,
                                      const ReceiveBuffer& buffer, SendMode mode) {
  return start_both(*this, to, data, from, buffer, mode, {});
}

Ref<Request> Endpoint::start_exchange_in_place(const Route& to, const Route& from,
                                               const ReceiveBuffer& buffer, SendMode mode) {
  Scratch outgoing(pool_, buffer.bytes);
  datatype::pack(buffer, outgoing.data());
  const SendBuffer data = SendBuffer::raw(outgoing.data(), buffer.bytes);
  return start_both(*this, to, data, from, buffer, mode, std::move(outgoing));
}

}  // namespace tutti::message
