#include "datatype/constructors.hpp"

#include <utility>

#include "base/error.hpp"
#include "datatype/builder.hpp"

namespace tutti::datatype {
namespace {

void check_count(Count count) {
  if (count < 0) fail(ErrorClass::count, "count is {}, but must not be negative", count);
}

void check_block_length(Count length) {
  if (length < 0) fail(ErrorClass::arg, "blocklength is {}, but must not be negative", length);
}

Count checked_block_length(const Integers& lengths, Count index) {
  const Count length = lengths[index];
  if (length < 0) {
    fail(ErrorClass::arg, "array_of_blocklengths[{}] is {}, but must not be negative", index,
         length);
  }
  return length;
}

// In the next three, strides and displacements count in steps of `unit` bytes.

Ref<Datatype> finish_vector(Builder& builder, Count count, Count block_length, Count stride,
                            Offset unit, const Datatype& old) {
  check_count(count);
  check_block_length(block_length);
  if (count == 0 || block_length == 0) return builder.finish({}, old);
  const Offset bytes = count == 1 ? 0 : checked_product(stride, unit);
  return builder.finish(builder.repeat(builder.block(old, block_length), count, bytes), old);
}

Ref<Datatype> finish_indexed(Builder& builder, const Integers& block_lengths,
                             const Integers& displacements, Offset unit, const Datatype& old) {
  TUTTI_ASSERT(block_lengths.size() == displacements.size());
  Sequence blocks(displacements.size());
  TypeMap block;
  Count length = 0;
  for (Count index = 0; index < displacements.size(); ++index) {
    const Count next_length = checked_block_length(block_lengths, index);
    if (next_length == 0) continue;
    // Blocks of one length share a node, which also lets the layout see that they are alike.
    if (std::exchange(length, next_length) != next_length) block = builder.block(old, length);
    blocks.append(block, checked_product(displacements[index], unit));
  }
  return builder.finish(builder.concatenate(std::move(blocks)), old);
}

Ref<Datatype> finish_indexed_block(Builder& builder, Count block_length,
                                   const Integers& displacements, Offset unit,
                                   const Datatype& old) {
  check_block_length(block_length);
  if (block_length == 0 || displacements.size() == 0) return builder.finish({}, old);
  const TypeMap block = builder.block(old, block_length);
  Sequence blocks(displacements.size());
  for (Count index = 0; index < displacements.size(); ++index) {
    blocks.append(block, checked_product(displacements[index], unit));
  }
  return builder.finish(builder.concatenate(std::move(blocks)), old);
}

}  // namespace

Ref<Datatype> make_dup(const Datatype& old) {
  Ref<Datatype> copy = Builder(Combiner::dup).finish(TypeMap::of(old), old);
  if (old.committed()) copy->commit();
  return copy;
}

Ref<Datatype> make_contiguous(Count count, const Datatype& old, Flavour flavour) {
  check_count(count);
  Builder builder(Combiner::contiguous, flavour, 1);
  builder.record_counts(count);
  return builder.finish(builder.block(old, count), old);
}

Ref<Datatype> make_vector(Count count, Count block_length, Count stride, const Datatype& old,
                          Flavour flavour) {
  Builder builder(Combiner::vector, flavour, 3);
  builder.record_counts(count, block_length, stride);
  return finish_vector(builder, count, block_length, stride, old.extent(), old);
}

Ref<Datatype> make_hvector(Count count, Count block_length, Offset stride, const Datatype& old,
                           Flavour flavour) {
  Builder builder(Combiner::hvector, flavour, 3);
  builder.record_counts(count, block_length);
  builder.record_addresses(stride);
  return finish_vector(builder, count, block_length, stride, 1, old);
}

Ref<Datatype> make_indexed(Integers block_lengths, Integers displacements, const Datatype& old,
                           Flavour flavour) {
  check_count(displacements.size());
  Builder builder(Combiner::indexed, flavour, 1 + 2 * displacements.size());
  builder.record_counts(displacements.size(), block_lengths, displacements);
  return finish_indexed(builder, block_lengths, displacements, old.extent(), old);
}

Ref<Datatype> make_hindexed(Integers block_lengths, Integers displacements, const Datatype& old,
                            Flavour flavour) {
  check_count(displacements.size());
  Builder builder(Combiner::hindexed, flavour, 1 + 2 * displacements.size());
  builder.record_counts(displacements.size(), block_lengths);
  builder.record_addresses(displacements);
  return finish_indexed(builder, block_lengths, displacements, 1, old);
}

Ref<Datatype> make_indexed_block(Count block_length, Integers displacements, const Datatype& old,
                                 Flavour flavour) {
  check_count(displacements.size());
  Builder builder(Combiner::indexed_block, flavour, 2 + displacements.size());
  builder.record_counts(displacements.size(), block_length, displacements);
  return finish_indexed_block(builder, block_length, displacements, old.extent(), old);
}

Ref<Datatype> make_hindexed_block(Count block_length, Integers displacements, const Datatype& old,
                                  Flavour flavour) {
  check_count(displacements.size());
  Builder builder(Combiner::hindexed_block, flavour, 2 + displacements.size());
  builder.record_counts(displacements.size(), block_length);
  builder.record_addresses(displacements);
  return finish_indexed_block(builder, block_length, displacements, 1, old);
}

Ref<Datatype> make_struct(Integers block_lengths, Integers displacements,
                          std::span<const Datatype* const> types, Flavour flavour) {
  const Count count = displacements.size();
  check_count(count);
  TUTTI_ASSERT(block_lengths.size() == count && std::ssize(types) == count);
  Builder builder(Combiner::structure, flavour, 1 + 2 * count);
  builder.record_counts(count, block_lengths);
  builder.record_addresses(displacements);
  builder.record_types(types);
  Sequence blocks(count);
  for (Count index = 0; index < count; ++index) {
    const Datatype& type = *types[static_cast<std::size_t>(index)];
    blocks.append(builder.block(type, checked_block_length(block_lengths, index)),
                  displacements[index]);
  }
  return builder.finish(builder.concatenate(std::move(blocks)));
}

Ref<Datatype> make_resized(const Datatype& old, Offset lower_bound, Offset extent,
                           Flavour flavour) {
  Builder builder(Combiner::resized, flavour, 2);
  builder.record_addresses(lower_bound, extent);
  TypeMap map = TypeMap::of(old);
  map.shape.set_bounds(lower_bound, extent);
  return builder.finish(map, old);
}

}  // namespace tutti::datatype
