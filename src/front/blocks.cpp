#include "front/blocks.hpp"

#include <new>
#include <vector>

namespace tutti::front {

void refuse_offset(Count steps, Offset extent, const char* name) {
  fail(ErrorClass::arg, "{} gives {} extents of {} bytes, which do not fit 64 bits", name, steps,
       extent);
}

template <class Void, class Types>
CheckedBlocks<Void> checked_blocks(Call& call, Form form,
                                   const BlocksArgument<Void, Types>& argument, int length,
                                   Communicator& comm) {
  using Blocks = collective::Blocks<ByteOf<Void>>;
  using Buffer = typename Blocks::Buffer;
  constexpr bool typed = std::is_same_v<Types, TypesArgument>;
  const datatype::Integers counts = argument.counts.with_length(length);
  const datatype::Integers displacements = argument.displacements.with_length(length);
  const Datatype* type = nullptr;
  if constexpr (!typed) type = &committed_type(call, argument.types);

  Scratch list(comm.channel().endpoint().pool(), length * Count{sizeof(Buffer)});
  auto* const buffers = reinterpret_cast<Buffer*>(list.data());
  bool has_layouts = false;
  for (int index = 0; index < length; ++index) {
    const Count count = checked_count(counts, argument.counts.name(), index);
    // Programs leave the types and displacements of empty blocks unset.
    if (count == 0) {
      new (buffers + index) Buffer();
      continue;
    }
    Offset offset = displacements[index];
    if constexpr (typed) {
      type = &argument.types.at(call, index);
      if (!type->committed()) {
        const std::string name = fmt::format("{}[{}]", argument.types.first.name, index);
        check_uncommitted(call.rank(), *type, name.c_str(), count);
      }
    } else {
      offset = checked_offset(offset, type->extent(), argument.displacements.name());
    }
    type->packed_size(count);
    // MPI_BOTTOM may come with absolute displacements.
    if (offset == 0 || is_in_place(argument.address.value)) {
      check_address(argument.address.value, argument.address.name, count, *type);
    }
    new (buffers + index)
        Buffer(Buffer::of(displaced(argument.address.value, offset), count, *type));
    has_layouts = has_layouts || !buffers[index].contiguous();
  }
  // Nothing else keeps the types of a w form from being freed by another thread.
  if (form != Form::blocking || (typed && has_layouts)) {
    return {Blocks::listed(std::vector<Buffer>(buffers, buffers + length))};
  }
  return {Blocks::borrowed(buffers), nullptr, std::move(list)};
}

template CheckedBlocks<void> checked_blocks(Call&, Form, const BlocksArgument<void>&, int,
                                            Communicator&);
template CheckedBlocks<void> checked_blocks(Call&, Form, const TypedBlocksArgument<void>&, int,
                                            Communicator&);
template CheckedBlocks<const void> checked_blocks(Call&, Form, const BlocksArgument<const void>&,
                                                  int, Communicator&);
template CheckedBlocks<const void> checked_blocks(Call&, Form,
                                                  const TypedBlocksArgument<const void>&, int,
                                                  Communicator&);

}  // namespace tutti::front
