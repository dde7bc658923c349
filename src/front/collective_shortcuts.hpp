#pragma once

#include "collective/shortcuts.hpp"
#include "front/forms.hpp"

// Lets a blocking collective on plain bytes try collective/shortcuts.hpp. If anything is unusual or
// wrong, these return false and leave it to the call's own checks.

namespace tutti::front::shortcut {

[[gnu::always_inline]] inline bool may_apply(const Call& call, Form form, Communicator& comm) {
  return form == Form::blocking && call.inspection() == nullptr &&
         collective::shortcut::may_apply(comm.channel());
}

/// Neither null nor MPI_IN_PLACE.
inline bool is_ordinary(const void* address) {
  return reinterpret_cast<std::uintptr_t>(address) > in_place_address;
}

/// A buffer whose blocks are runs of bytes, one after another.
template <class Void>
struct Plain {
  [[gnu::always_inline]] Plain(const Call& call, const DataArgument<Void>& argument)
      : address(static_cast<ByteOf<Void>*>(argument.address.value)) {
    const Datatype* type = call.find<Datatype>(argument.type.value);
    Count product = 0;
    if (type != nullptr && type->committed() && type->is_contiguous(2) &&
        type->true_lower_bound() == 0 && is_ordinary(address) && argument.count.value >= 0 &&
        !__builtin_mul_overflow(argument.count.value, type->size(), &product)) [[likely]] {
      bytes = product;
    }
  }

  bool is_valid() const { return bytes >= 0; }

  ByteOf<Void>* address;
  Count bytes = -1;  ///< Of one block.
};

/// Calls `attempt(own, all, bytes)` for a rank that has a block of its own, and those of all ranks.
template <class Own, class All, class Attempt>
[[gnu::always_inline]] inline bool with_all_blocks(const Call& call, const DataArgument<Own>& own,
                                                   const DataArgument<All>& all, int rank,
                                                   Attempt attempt) {
  const Plain blocks(call, all);
  if (!blocks.is_valid() || blocks.bytes > mebibyte) return false;
  ByteOf<Own>* address = nullptr;
  if (!is_in_place(own.address.value)) {
    const Plain block(call, own);
    address = block.address;
    if (block.bytes != blocks.bytes || address == blocks.address + rank * block.bytes) return false;
  }
  return attempt(address, blocks.address, blocks.bytes);
}

[[gnu::always_inline]] inline bool bcast(const Call& call, const Received& argument, int root,
                                         Communicator& comm) {
  const Plain data(call, argument);
  return data.is_valid() &&
         collective::shortcut::bcast(comm.channel(), data.address, data.bytes, root);
}

[[gnu::always_inline]] inline bool gather(const Call& call, const Sent& sent,
                                          const Received& received, int root, Communicator& comm) {
  const auto attempt = [&](const std::byte* own, std::byte* all, Count bytes) {
    return collective::shortcut::gather(comm.channel(), own, all, bytes, root);
  };
  if (comm.rank() == root) return with_all_blocks(call, sent, received, root, attempt);
  const Plain own(call, sent);
  return own.is_valid() && attempt(own.address, nullptr, own.bytes);
}

[[gnu::always_inline]] inline bool scatter(const Call& call, const Sent& sent,
                                           const Received& received, int root, Communicator& comm) {
  const auto attempt = [&](std::byte* own, const std::byte* all, Count bytes) {
    return collective::shortcut::scatter(comm.channel(), all, own, bytes, root);
  };
  if (comm.rank() == root) return with_all_blocks(call, received, sent, root, attempt);
  const Plain own(call, received);
  return own.is_valid() && attempt(own.address, nullptr, own.bytes);
}

[[gnu::always_inline]] inline bool allgather(const Call& call, const Sent& sent,
                                             const Received& received, Communicator& comm) {
  return with_all_blocks(
      call, sent, received, comm.rank(), [&](const std::byte* own, std::byte* all, Count bytes) {
        return collective::shortcut::allgather(comm.channel(), own, all, bytes, Kind::allgather);
      });
}

[[gnu::always_inline]] inline bool alltoall(const Call& call, const Sent& sent,
                                            const Received& received, Communicator& comm) {
  const Plain in(call, sent);
  const Plain out(call, received);
  return in.is_valid() && in.bytes == out.bytes && in.address != out.address &&
         collective::shortcut::alltoall(comm.channel(), in.address, out.address, in.bytes);
}

}  // namespace tutti::front::shortcut
