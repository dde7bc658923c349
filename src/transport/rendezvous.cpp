#include "transport/rendezvous.hpp"

#include <bit>

namespace tutti::transport {
namespace {

/// Below this, the system call and the pinning of pages cost more than the second copy.
constexpr Count smallest_crowded_single_copy = 128 * kibibyte;
/// With a core each, both ranks copy at once, and the ring wins until the message outgrows a
/// core's own cache.
constexpr Count smallest_near_single_copy = 2 * mebibyte;
/// One large message in this many goes through the ring anyway, to keep the Copier's verdict fresh.
constexpr unsigned copies_per_sample = 16;

}  // namespace

platform::header::RequestToSend Rendezvous::propose(const SendBuffer& data, bool attended,
                                                    Count most_eager) {
  platform::header::RequestToSend proposal{.bytes = data.bytes};
  if (connection_.shares_memory()) {
    if (!data.contiguous() || !prefers_kernel_copy(data.bytes)) return proposal;
    proposal.method = Method::kernel_copy;
    proposal.address = std::bit_cast<std::uintptr_t>(data.address);
    proposal.attended = attended && !context().crowded;
    return proposal;
  }
  const platform::Transport::Abilities& abilities = context().abilities;
  if (abilities.overlaps_handshake) {
    proposal.eager_bytes = std::min({most_eager, data.bytes, connection_.piece_bytes(data)});
  }
  if (data.contiguous() && data.bytes - proposal.eager_bytes >= abilities.smallest_write) {
    proposal.method = Method::network;
  }
  return proposal;
}

// Between cores that share no cache, two copies through the ring beat one by the kernel; but they
// need both ranks to be running.
bool Rendezvous::prefers_kernel_copy(Count bytes) {
  const Count chosen = context().settings.smallest_single_copy;
  bool faster = false;
  if (context().crowded) {
    faster = bytes >= smallest_crowded_single_copy;
  } else if (chosen > 0) {
    faster = bytes >= chosen;
  } else {
    faster = bytes >= smallest_near_single_copy && connection_.copier_.reader_is_near() &&
             ++connection_.kernel_copies_ % copies_per_sample != 0;
  }
  return faster && process_memory() != nullptr;
}

Rendezvous::Plan Rendezvous::plan(Method proposed, bool attended, const ReceiveBuffer& rest) {
  if (rest.contiguous()) {
    if (proposed == Method::kernel_copy && process_memory() != nullptr) {
      return {Method::kernel_copy, attended ? rest.bytes / 2 & -cache_line : 0};
    }
    if (proposed == Method::network && rest.bytes >= context().abilities.smallest_write) {
      return {Method::network, rest.bytes};
    }
  }
  return {Method::pipeline, rest.bytes};
}

std::uint64_t Rendezvous::open(Method method, const ReceiveBuffer& part, RequestId receive) {
  if (method == Method::kernel_copy) return std::bit_cast<std::uintptr_t>(part.address);
  if (method != Method::network) return 0;
  return context().network->expose(connection_.process(),
                                   {part.address, static_cast<std::size_t>(part.bytes)}, receive);
}

bool Rendezvous::read(std::uintptr_t address, const ReceiveBuffer& part) {
  if (process_memory()->read(connection_.presence_->card, address, part.address, part.bytes)) {
    return true;
  }
  connection_.reach_ = Connection::Reach::denied;
  return false;
}

Connection::Progress Rendezvous::write(const platform::header::ClearToSend& clearance,
                                       const SendBuffer& part, RequestId send) {
  using enum Connection::Progress;
  if (clearance.method == Method::network) {
    if (!context().network->write(connection_.process(), clearance.key,
                                  {part.address, static_cast<std::size_t>(part.bytes)}, send)) {
      return refused;
    }
    connection_.balance_ += 2;  // Its end is an event on each side.
    return pending;
  }
  if (clearance.method != Method::kernel_copy) return refused;
  platform::ProcessMemory* memory = process_memory();
  if (memory != nullptr &&
      memory->write(connection_.presence_->card, part.address, clearance.key, part.bytes)) {
    return done;
  }
  connection_.reach_ = Connection::Reach::denied;
  return refused;
}

platform::ProcessMemory* Rendezvous::process_memory() {
  using enum Connection::Reach;
  platform::ProcessMemory* memory = context().platform.process_memory;
  const platform::Presence& other = *connection_.presence_;
  if (connection_.reach_ == untried && other.has_card.load(std::memory_order_acquire)) {
    const bool is_allowed =
        context().settings.single_copy && memory != nullptr && memory->can_reach(other.card);
    connection_.reach_ = is_allowed ? works : denied;
  }
  return connection_.reach_ == works ? memory : nullptr;
}

}  // namespace tutti::transport
