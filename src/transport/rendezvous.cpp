#include "transport/rendezvous.hpp"

#include <bit>
#include <new>

#include "transport/remote_buffer.hpp"

namespace tutti::transport {
namespace {

using platform::MemoryKey;

/// When ranks share cores, the kernel's one slow copy beats two fast ones only if the messages of
/// all ranks together overflow the caches.
Count smallest_crowded_kernel_copy(int ranks) {
  return std::max(64 * mebibyte / ranks, 2 * mebibyte);
}

/// For more than this, memcpy may leave the string instruction for a loop that fetches each line
/// before it overwrites it. That is several times slower if the lines are in a far core's cache.
constexpr Count mapped_piece_bytes = 128 * kibibyte;

template <class Buffer, class Copy>
void in_mapped_pieces(const Buffer& buffer, Copy copy) {
  for (Count at = 0; at < buffer.bytes; at += mapped_piece_bytes) {
    copy(at, buffer.window(at, std::min(buffer.bytes - at, mapped_piece_bytes)));
  }
}

Count half_of(const ReceiveBuffer& buffer) { return buffer.bytes / 2 & -cache_line; }

}  // namespace

Rendezvous::Proposal Rendezvous::propose(const SendBuffer& data, bool attended, Count most_eager) {
  if (connection_.shares_memory()) return propose_on_node(data, attended);
  platform::header::RequestToSend proposal{.bytes = data.bytes};
  const platform::Transport::Abilities& abilities = context().abilities;
  if (abilities.overlaps_handshake) {
    proposal.eager_bytes = static_cast<std::uint32_t>(
        std::min({most_eager, data.bytes, connection_.piece_bytes(data)}));
  }
  if (data.contiguous() && data.bytes - proposal.eager_bytes >= abilities.smallest_write) {
    proposal.method = Method::network;
  }
  return {proposal};
}

platform::header::RequestToSend Rendezvous::offer(const SendBuffer& data) {
  // The header has no room to say where in its elements a buffer starts.
  if (data.skipped > 0) return {.bytes = data.bytes};
  return {
      .bytes = data.bytes,
      .address = std::bit_cast<std::uintptr_t>(data.address),
      .key = data.contiguous() ? key_of(data) : std::bit_cast<MemoryKey>(&data.layout->element()),
      .method = data.contiguous() ? Method::pipeline : Method::pipeline_with_gaps};
}

Rendezvous::Proposal Rendezvous::propose_on_node(const SendBuffer& data, bool waits) {
  // Taking over is slow if there are gaps, and a sender that waits is only short of a core.
  Proposal proposal{waits && !data.contiguous()
                        ? platform::header::RequestToSend{.bytes = data.bytes}
                        : offer(data)};
  platform::header::RequestToSend& header = proposal.header;
  header.attended = waits && !context().crowded;
  if (data.contiguous() && header.key != MemoryKey::none && prefers_mapped_copy(data.bytes)) {
    header.method = Method::mapped;
  } else if (data.contiguous() && prefers_kernel_copy(data.bytes)) {
    header.method = Method::kernel_copy;
  } else if (!header.attended && data.bytes > Connection::smallest_in_large_crate) {
    using enum shm::LargeCrates::Need;
    const Count piece = connection_.piece_for_crates(data, false);
    const int crates = connection_.gather_crates(divide_up(data.bytes, piece),
                                                 can_be_fetched(data) ? if_cheap : insists);
    header.eager_bytes = static_cast<std::uint32_t>(std::min(crates * piece, data.bytes));
    proposal.staged_piece_bytes = piece;
  }
  return proposal;
}

bool Rendezvous::can_be_fetched(const SendBuffer& data) {
  return connection_.shares_memory() && data.skipped == 0 && process_memory() != nullptr;
}

// Between cores that share no cache, two copies beat one: after a single copy, the program's next
// stores to its buffer each have to take a line back from the far core.
bool Rendezvous::prefers_mapped_copy(Count bytes) {
  shm::Copier& copier = connection_.copier_;
  return context().crowded || (copier.may_rely_on_verdict(bytes) && !copier.reader_is_far());
}

// With a core each, the pipeline's two copies run at once, and beat one by the kernel at any size.
bool Rendezvous::prefers_kernel_copy(Count bytes) {
  const Count smallest =
      context().crowded ? smallest_crowded_kernel_copy(context().platform.bootstrap.job().node_size)
                        : context().settings.smallest_single_copy;
  return smallest > 0 && bytes >= smallest && process_memory() != nullptr;
}

// A sender that does not attend may be gone for long, so nothing is left for it to write.
Rendezvous::Plan Rendezvous::plan(const Source& source, const ReceiveBuffer& rest) {
  const bool lets_sender_write = source.attended && key_of(rest) != MemoryKey::none;
  if (source.method == Method::mapped && map(source.key) != nullptr) {
    return {Method::mapped, lets_sender_write ? half_of(rest) : 0};
  }
  if (rest.contiguous()) {
    if (source.method == Method::kernel_copy && process_memory() != nullptr) {
      return {lets_sender_write ? Method::mapped : Method::kernel_copy,
              source.attended ? half_of(rest) : 0};
    }
    if (source.method == Method::network && rest.bytes >= context().abilities.smallest_write) {
      return {Method::network, rest.bytes};
    }
  }
  return {lets_sender_write ? Method::mapped : Method::pipeline, rest.bytes};
}

std::uint64_t Rendezvous::open(Method method, const ReceiveBuffer& part, RequestId receive) {
  if (method == Method::kernel_copy) return std::bit_cast<std::uintptr_t>(part.address);
  if (method == Method::mapped) return static_cast<std::uint64_t>(key_of(part));
  if (method != Method::network) return 0;
  return context().network->expose(connection_.process(),
                                   {part.address, static_cast<std::size_t>(part.bytes)}, receive);
}

bool Rendezvous::read(const Source& source, Count offset, const ReceiveBuffer& part) {
  if (try_read(source, offset, part)) return true;
  connection_.reach_ = Connection::Reach::denied;
  return false;
}

bool Rendezvous::read_unasked(const Source& source, Count offset, const ReceiveBuffer& part) {
  bool has_read = false;
  try {
    has_read = try_read(source, offset, part);
  } catch (const std::bad_alloc&) {
    return false;  // The pipeline needs no memory.
  }
  // A failure proves nothing then, as the sender may have freed its buffer.
  if (may_have_finished()) return false;
  if (!has_read) connection_.reach_ = Connection::Reach::denied;
  return has_read;
}

bool Rendezvous::may_have_finished() const {
  order_memory();
  return connection_.has_unread();
}

bool Rendezvous::try_read(const Source& source, Count offset, const ReceiveBuffer& part) {
  if (const std::byte* mapped = source.has_gaps() ? nullptr : map(source.key)) {
    in_mapped_pieces(part, [&](Count at, const ReceiveBuffer& piece) {
      datatype::unpack(mapped + offset + at, piece);
    });
    return true;
  }
  platform::ProcessMemory* kernel = process_memory();
  if (kernel == nullptr) return false;
  const RemoteBuffer remote{
      *kernel, connection_.presence_->card, source.address,
      source.has_gaps() ? std::bit_cast<const datatype::ElementLayout*>(source.key) : nullptr,
      [this] { return may_have_finished(); }};
  return remote.read(offset, part, context().pool);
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
  if (clearance.method == Method::mapped) {
    std::byte* mapped = prefers_mapped_copy(part.bytes) ? map(MemoryKey{clearance.key}) : nullptr;
    if (mapped == nullptr) return refused;
    in_mapped_pieces(
        part, [&](Count at, const SendBuffer& piece) { datatype::pack(piece, mapped + at); });
    return done;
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

MemoryKey Rendezvous::key_of(const SendBuffer& buffer) const {
  const platform::ProcessMemory* memory = context().platform.process_memory;
  return memory != nullptr && buffer.contiguous() && context().settings.single_copy
             ? memory->key_of(buffer.address, buffer.bytes)
             : MemoryKey::none;
}

// Whoever has sent a key has a card.
std::byte* Rendezvous::map(MemoryKey key) const {
  platform::ProcessMemory* memory = context().platform.process_memory;
  return key != MemoryKey::none && memory != nullptr && context().settings.single_copy
             ? memory->map(connection_.presence_->card, key)
             : nullptr;
}

}  // namespace tutti::transport
