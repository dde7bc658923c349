#include "host/network/fabric/transfers.hpp"

namespace tutti::host::network::fabric {

Transfers::Transfers(Port& port, Directory& directory, std::uint64_t first_tag)
    : port_(port),
      directory_(directory),
      next_tag_(first_tag),
      // The other half is for frames, which must always find a buffer.
      most_exposed_(std::min(most_at_once, port.info().rx_attr->size / 2)) {}

std::unique_ptr<Transfer> Transfers::prepare(Peer& peer, bool is_outgoing,
                                             std::span<std::byte> data,
                                             platform::RequestId request) {
  std::optional<Registration> memory = port_.try_register(data, is_outgoing ? FI_SEND : FI_RECV);
  if (!memory) return nullptr;
  return std::make_unique<Transfer>(Transfer{{.kind = Operation::Kind::transfer},
                                             &peer,
                                             is_outgoing,
                                             request,
                                             data,
                                             0,
                                             0,
                                             std::move(*memory)});
}

std::uint64_t Transfers::expose(Peer& from, std::span<std::byte> buffer,
                                platform::RequestId receive) {
  if (exposed_.size() == most_exposed_) return 0;
  std::unique_ptr<Transfer> transfer = prepare(from, false, buffer, receive);
  if (!transfer) return 0;
  if (next_tag_ == 0) ++next_tag_;
  const std::uint64_t key = transfer->key = next_tag_;
  next_tag_ += buffer.size() / from.piece_bytes + 1;
  if (!try_start(*transfer)) return 0;
  exposed_.emplace(key, transfer.get());
  all_.emplace(transfer.get(), std::move(transfer));
  return key;
}

void Transfers::withdraw(std::uint64_t key) {
  const auto found = exposed_.find(key);
  if (found == exposed_.end()) return;
  found->second->is_withdrawn = true;
  port_.cancel(*found->second);
}

bool Transfers::write(Peer& to, std::uint64_t key, std::span<const std::byte> data,
                      platform::RequestId send) {
  std::unique_ptr<Transfer> transfer =
      prepare(to, true, {const_cast<std::byte*>(data.data()), data.size()}, send);
  if (!transfer) return false;
  transfer->key = key;
  ++to.operations;
  if (!try_start(*transfer)) refused_.push_back(transfer.get());
  all_.emplace(transfer.get(), std::move(transfer));
  return true;
}

void Transfers::retry() {
  refused_.remove_if([this](Transfer* transfer) { return try_start(*transfer); });
}

bool Transfers::try_start(Transfer& transfer) {
  Peer& peer = *transfer.peer;
  const std::uint64_t tag = (transfer.key + transfer.done / peer.piece_bytes) & port_.tag_mask();
  int error = 0;
  if (transfer.is_outgoing) {
    if (sending_ == most_at_once) return false;
    error = port_.send_tagged(*peer.address, tag, transfer.piece(), transfer.memory, transfer);
    if (error == 0) {
      ++sending_;
      ++peer.sent;
      peer.on_post();
    }
  } else {
    error = port_.receive_tagged(tag, transfer.piece(), transfer.memory, transfer);
  }
  if (error != 0 && error != FI_EAGAIN) directory_.give_up_on(peer.id, port_.describe(error));
  return error == 0;
}

std::unique_ptr<Transfer> Transfers::on_completion(const Completion& completion) {
  auto& transfer = static_cast<Transfer&>(*completion.operation);
  Peer& peer = *transfer.peer;
  if (transfer.is_withdrawn) {
    exposed_.erase(transfer.key);
    all_.erase(&transfer);
    return nullptr;
  }
  if (completion.error != 0) directory_.give_up_on(peer.id, port_.describe(completion.error));
  if (transfer.is_outgoing) {
    --sending_;
    --peer.posted;
    peer.has_moved = true;
  } else if (completion.bytes == transfer.piece().size()) {
    ++peer.arrived;
  } else {
    directory_.give_up_on(peer.id, "a message was cut short");
  }
  transfer.done += transfer.piece().size();
  if (transfer.done < transfer.data.size()) {
    if (!try_start(transfer)) refused_.push_back(&transfer);
    return nullptr;
  }
  if (transfer.is_outgoing) {
    --peer.operations;
  } else {
    exposed_.erase(transfer.key);
  }
  return std::move(all_.extract(&transfer).mapped());
}

}  // namespace tutti::host::network::fabric
