#pragma once

#include "collective/blocks.hpp"
#include "front/data.hpp"

namespace tutti::front {

/// The buffers of a collective, one for each of `length` ranks or neighbours.
template <class Void>
struct CheckedBlocks {
  collective::Blocks<ByteOf<Void>> blocks;
  const Datatype* type = nullptr;  ///< What a request has to keep alive, if anything.
  Scratch list{};                  ///< What `blocks` refers to, in a blocking call.
};

[[noreturn, gnu::cold]] void refuse_offset(Count steps, Offset extent, const char* name);

/// The distance in bytes that `steps` extents make.
inline Offset checked_offset(Count steps, Offset extent, const char* name) {
  Offset bytes = 0;
  if (__builtin_mul_overflow(steps, extent, &bytes)) refuse_offset(steps, extent, name);
  return bytes;
}

template <class Void>
[[gnu::always_inline]] inline CheckedBlocks<Void> checked_blocks(Call& call, Form /*form*/,
                                                                 const DataArgument<Void>& argument,
                                                                 int length,
                                                                 Communicator& /*comm*/) {
  const Datatype& type = committed_type(call, argument.type);
  const Count count = checked_count(argument.count, type);
  checked_offset(count, type.extent(), argument.count.name);
  check_address(argument.address.value, argument.address.name, length > 0 ? count : 0, type);
  return {collective::Blocks<ByteOf<Void>>::uniform(argument.address.value, count, type), &type};
}

template <class Void, class Types>
CheckedBlocks<Void> checked_blocks(Call& call, Form form,
                                   const BlocksArgument<Void, Types>& argument, int length,
                                   Communicator& comm);

}  // namespace tutti::front
