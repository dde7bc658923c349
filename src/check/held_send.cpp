#include "check/held_send.hpp"

namespace tutti::check {

/// It lives until its message is matched or cancelled.
struct HeldSend::Copy final : message::Listener {
  Copy(Pool& own_pool, HeldSend& owner)
      : pool(own_pool), bytes(pool, owner.data_.bytes), waiting(&owner) {}

  void on_done(const Request& done) override {
    if (waiting != nullptr) {
      waiting->outcome().cancelled = done.status().cancelled;
      waiting->let_go();
    }
    pool.destroy(this);
  }

  Pool& pool;
  Scratch bytes;
  HeldSend* waiting;
  Request* send = nullptr;
};

HeldSend::HeldSend(message::Endpoint& endpoint, List& running, const message::Route& route,
                   const datatype::SendBuffer& data)
    : Pooled(endpoint.pool()),
      endpoint_(endpoint),
      running_(running),
      route_(route),
      data_(data),
      layout_(data.layout) {}

void HeldSend::launch() {
  copy_ = endpoint_.pool().create<Copy>(endpoint_.pool(), *this);
  datatype::pack(data_, copy_->bytes.data());
  const Ref<Request> send =
      endpoint_.start_send(route_, datatype::SendBuffer::raw(copy_->bytes.data(), data_.bytes),
                           message::SendMode::unbuffered);
  copy_->send = send.get();
  if (owner() != nullptr) send->set_owner(*owner());
  started_at_ = endpoint_.platform().clock.now();
  begin();
  running_.push_back(*this);
  if (send->done()) return copy_->on_done(*send);
  send->set_listener(*copy_);
}

void HeldSend::let_go() {
  std::exchange(copy_, nullptr)->waiting = nullptr;
  unlink();
  complete();
}

void HeldSend::cancel() {
  if (copy_ != nullptr) Ref(copy_->send)->cancel();
}

void HeldSend::explain(message::Standstill& standstill) const { copy_->send->explain(standstill); }

}  // namespace tutti::check
