#include "front/data.hpp"

#include <optional>
#include <utility>
#include <vector>

namespace tutti::front {
namespace {

/// The distance in bytes that `steps` extents make.
Offset checked_offset(Count steps, Offset extent, const char* name) {
  Offset bytes = 0;
  if (__builtin_mul_overflow(steps, extent, &bytes)) {
    fail(ErrorClass::arg, "{} gives {} extents of {} bytes, which do not fit 64 bits", name, steps,
         extent);
  }
  return bytes;
}

}  // namespace

datatype::Integers NumbersArgument::with_length(int length) const {
  if (length > 0) require_address(first_);
  if (wide_) return {static_cast<const Count*>(first_.value), length};
  return {static_cast<const int*>(first_.value), length};
}

const Datatype& TypesArgument::at(const Call& call, Count index) const {
  require_address(first);
  const Token token = decode(first.value, index);
  const Datatype* type = call.find<Datatype>(token);
  if (type == nullptr) {
    const std::string name = fmt::format("{}[{}]", first.name, index);
    refuse_handle(runtime::kind_of<Datatype>, name.c_str(), token.bits, token.row);
  }
  return *type;
}

// A type is ready for use as soon as it is made, so only the rule is at stake.
void check_uncommitted(const runtime::Rank& rank, const Datatype& type, const char* name,
                       Count count) {
  constexpr const char* refusal = "{} is {}, which is not committed; call MPI_Type_commit first";
  const datatype::Contents& contents = type.contents();
  std::optional<Habit> habit;
  if (contents.combiner == datatype::Combiner::dup) {
    habit = Habit::uncommitted_dup;
  } else if (contents.combiner == datatype::Combiner::resized && contents.types[0]->committed() &&
             (count != 0 || rank.leniency().abi() == AbiFamily::openmpi)) {
    habit = Habit::uncommitted_resized;
  } else if (count == 0) {
    habit = Habit::uncommitted_without_data;
  }
  if (!habit) fail(ErrorClass::type, refusal, name, type.description());
  rank.leniency().tolerate(*habit, ErrorClass::type, refusal, name, type.description());
}

void check_special_address(const void* address, const char* name, Count count,
                           const Datatype& type) {
  // With nothing to move any address will do. Rust, for one, gives empty arrays the address 1.
  if (count == 0 || type.size() == 0) return;
  if (is_in_place(address)) {
    fail(ErrorClass::buffer, "{} is MPI_IN_PLACE, which is not allowed here", name);
  }
  if (type.true_lower_bound() == 0) {
    fail(ErrorClass::buffer, "{} is a null pointer, but the count is {}", name, count);
  }
}

Count checked_count(const datatype::Integers& counts, const char* name, Count index) {
  const Count count = counts[index];
  if (count < 0) {
    fail(ErrorClass::count, "{}[{}] is {}, but must not be negative", name, index, count);
  }
  return count;
}

template <class Void>
CheckedBlocks<Void> checked_blocks(Call& call, const DataArgument<Void>& argument, int length) {
  const Datatype& type = committed_type(call, argument.type);
  const Count count = checked_count(argument.count, type);
  checked_offset(count, type.extent(), argument.count.name);
  check_address(argument.address.value, argument.address.name, length > 0 ? count : 0, type);
  return {collective::Blocks<ByteOf<Void>>::uniform(argument.address.value, count, type), &type};
}

template <class Void, class Types>
CheckedBlocks<Void> checked_blocks(Call& call, const BlocksArgument<Void, Types>& argument,
                                   int length) {
  using Buffer = datatype::BasicBuffer<ByteOf<Void>>;
  constexpr bool typed = std::is_same_v<Types, TypesArgument>;
  const datatype::Integers counts = argument.counts.with_length(length);
  const datatype::Integers displacements = argument.displacements.with_length(length);
  const Datatype* type = nullptr;
  if constexpr (!typed) type = &committed_type(call, argument.types);

  std::vector<Buffer> buffers(static_cast<std::size_t>(length));
  for (int index = 0; index < length; ++index) {
    const Count count = checked_count(counts, argument.counts.name(), index);
    // Programs leave the types and displacements of empty blocks unset.
    if (count == 0) continue;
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
    buffers[static_cast<std::size_t>(index)] =
        Buffer::of(displaced(argument.address.value, offset), count, *type);
  }
  return {collective::Blocks<ByteOf<Void>>::listed(std::move(buffers))};
}

template CheckedBlocks<void> checked_blocks(Call&, const DataArgument<void>&, int);
template CheckedBlocks<void> checked_blocks(Call&, const BlocksArgument<void>&, int);
template CheckedBlocks<void> checked_blocks(Call&, const TypedBlocksArgument<void>&, int);
template CheckedBlocks<const void> checked_blocks(Call&, const DataArgument<const void>&, int);
template CheckedBlocks<const void> checked_blocks(Call&, const BlocksArgument<const void>&, int);
template CheckedBlocks<const void> checked_blocks(Call&, const TypedBlocksArgument<const void>&,
                                                  int);

}  // namespace tutti::front
