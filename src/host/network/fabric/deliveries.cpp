#include "host/network/fabric/deliveries.hpp"

#include "base/error.hpp"

namespace tutti::host::network {

Deliveries::Deliveries(Port& port, Directory& directory, std::uint64_t first_tag)
    : port_(port),
      directory_(directory),
      next_tag_(first_tag),
      // The other half is for frames, which must always find a buffer.
      most_awaited_(std::min(most_at_once, port.info().rx_attr->size / 2)) {}

std::uint64_t Deliveries::await(Delivery delivery) {
  if (awaited_ == most_awaited_) return 0;
  try {
    delivery.memory = port_.register_memory(delivery.data, FI_RECV);
  } catch (const Error&) {
    return 0;
  }
  if (next_tag_ == 0) ++next_tag_;
  const std::uint64_t tag = delivery.tag = next_tag_;
  next_tag_ += delivery.data.size() / delivery.piece_bytes + 1;
  auto awaited = std::make_unique<Delivery>(std::move(delivery));
  if (!try_start(*awaited)) return 0;
  ++awaited_;
  all_.emplace(awaited.get(), std::move(awaited));
  return tag;
}

void Deliveries::send(Delivery delivery) {
  auto sent = std::make_unique<Delivery>(std::move(delivery));
  refused_.push_back(sent.get());
  all_.emplace(sent.get(), std::move(sent));
  retry();
}

void Deliveries::retry() {
  refused_.remove_if([this](Delivery* delivery) { return try_start(*delivery); });
}

bool Deliveries::try_start(Delivery& delivery) {
  delivery.kind = Operation::Kind::delivery;
  const std::uint64_t tag = delivery.tag & port_.tag_mask();
  int error = 0;
  if (delivery.to) {
    if (sending_ == most_at_once) return false;
    try {
      if (!delivery.memory) delivery.memory = port_.register_memory(delivery.data, FI_SEND);
    } catch (const Error& failure) {
      directory_.give_up_on(delivery.peer, failure.what());
    }
    error = port_.send_tagged(*delivery.to, tag, delivery.piece(), delivery.memory, delivery);
    if (error == 0) ++sending_;
  } else {
    error = port_.receive_tagged(tag, delivery.piece(), delivery.memory, delivery);
  }
  if (error != 0 && error != FI_EAGAIN) directory_.give_up_on(delivery.peer, port_.describe(error));
  return error == 0;
}

std::unique_ptr<Delivery> Deliveries::on_completion(const Completion& completion) {
  auto& delivery = static_cast<Delivery&>(*completion.operation);
  if (completion.error != 0) directory_.give_up_on(delivery.peer, port_.describe(completion.error));
  if (delivery.to) {
    --sending_;
  } else if (completion.bytes != delivery.piece().size()) {
    directory_.give_up_on(delivery.peer, "a message was cut short");
  }
  delivery.done += delivery.piece().size();
  if (delivery.done < delivery.data.size()) {
    ++delivery.tag;
    if (!try_start(delivery)) refused_.push_back(&delivery);
    return nullptr;
  }
  if (!delivery.to) --awaited_;
  return std::move(all_.extract(&delivery).mapped());
}

}  // namespace tutti::host::network
