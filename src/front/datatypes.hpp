#pragma once

#include <algorithm>
#include <span>
#include <string_view>
#include <tuple>
#include <utility>

#include "datatype/constructors.hpp"
#include "front/entry.hpp"

// Datatype constructors and queries. The datatype layer checks the numbers.

namespace tutti::front {

using datatype::Integers;

inline datatype::Flavour flavour_of(const Call& call) {
  return call.is_large() ? datatype::Flavour::large : datatype::Flavour::ordinary;
}

inline Ref<Datatype> type_contiguous(Call& call, Count count, const Datatype& old) {
  return datatype::make_contiguous(count, old, flavour_of(call));
}

inline Ref<Datatype> type_vector(Call& call, Count count, Count block_length, Count stride,
                                 const Datatype& old) {
  return datatype::make_vector(count, block_length, stride, old, flavour_of(call));
}

inline Ref<Datatype> type_create_hvector(Call& call, Count count, Count block_length, Offset stride,
                                         const Datatype& old) {
  return datatype::make_hvector(count, block_length, stride, old, flavour_of(call));
}

inline Ref<Datatype> type_indexed(Call& call, Integers block_lengths, Integers displacements,
                                  const Datatype& old) {
  return datatype::make_indexed(block_lengths, displacements, old, flavour_of(call));
}

inline Ref<Datatype> type_create_hindexed(Call& call, Integers block_lengths,
                                          Integers displacements, const Datatype& old) {
  return datatype::make_hindexed(block_lengths, displacements, old, flavour_of(call));
}

inline Ref<Datatype> type_create_indexed_block(Call& call, Count block_length,
                                               Integers displacements, const Datatype& old) {
  return datatype::make_indexed_block(block_length, displacements, old, flavour_of(call));
}

inline Ref<Datatype> type_create_hindexed_block(Call& call, Count block_length,
                                                Integers displacements, const Datatype& old) {
  return datatype::make_hindexed_block(block_length, displacements, old, flavour_of(call));
}

/// An ABI's handles for MPI_LB and MPI_UB.
struct Markers {
  std::uintptr_t lower;
  std::uintptr_t upper;
};
Ref<Datatype> create_struct(Call& call, Integers block_lengths, Integers displacements,
                            const TypesArgument& types, Markers markers);

template <class Abi>
Ref<Datatype> type_create_struct(Entry<Abi>& call, Integers block_lengths, Integers displacements,
                                 const TypesArgument& types) {
  return create_struct(call, block_lengths, displacements, types,
                       {Abi::template decode<Datatype>(Abi::lower_marker()).bits,
                        Abi::template decode<Datatype>(Abi::upper_marker()).bits});
}

inline Ref<Datatype> type_create_subarray(Call& call, Integers sizes, Integers subsizes,
                                          Integers starts, Order order, const Datatype& old) {
  return datatype::make_subarray(sizes, subsizes, starts, order.value, old, flavour_of(call),
                                 order.constants, call.leniency());
}

inline Ref<Datatype> type_create_darray(Call& call, int size, int rank, Integers global_sizes,
                                        Integers distributions, Integers arguments,
                                        Integers grid_sizes, Order order, const Datatype& old) {
  return datatype::make_darray(size, rank, global_sizes, distributions, arguments, grid_sizes,
                               order.value, old, flavour_of(call), order.constants,
                               call.leniency());
}

inline Ref<Datatype> type_create_resized(Call& call, const Datatype& old, Offset lower_bound,
                                         Offset extent) {
  return datatype::make_resized(old, lower_bound, extent, flavour_of(call));
}

Ref<Datatype> type_dup(Call& call, const Datatype& old);
inline void type_commit(Call& /*call*/, Datatype& type) { type.commit(); }
void type_free(Call& call, const Datatype& type);

Ref<Datatype> type_create_f90_real(Call& call, int precision, int range);
Ref<Datatype> type_create_f90_complex(Call& call, int precision, int range);
Ref<Datatype> type_create_f90_integer(Call& call, int range);
Ref<Datatype> type_match_size(Call& call, datatype::TypeClass type_class, int size);
Ref<Datatype> type_get_value_index(Call& call, const Datatype& value, const Datatype& index);

inline Count type_size(Call& /*call*/, const Datatype& type) { return type.size(); }

inline std::pair<Offset, Offset> type_get_extent(Call& /*call*/, const Datatype& type) {
  return {type.lower_bound(), type.extent()};
}

inline std::pair<Offset, Offset> type_get_true_extent(Call& /*call*/, const Datatype& type) {
  return {type.true_lower_bound(), type.true_extent()};
}

/// The numbers of integers, addresses, large counts and types, and the combiner.
std::tuple<Count, Count, Count, Count, datatype::Combiner> type_get_envelope(Call& call,
                                                                             const Datatype& type);

/// Fails unless the type has contents, and arrays of these lengths hold them.
void check_room_for_contents(const Call& call, const Datatype& type, std::size_t integers,
                             std::size_t addresses, std::size_t large_counts, std::size_t types);

template <class Abi>
void type_get_contents(Entry<Abi>& call, const Datatype& type, std::span<int> integers,
                       std::span<typename Abi::Aint> addresses,
                       std::span<typename Abi::Count> large_counts,
                       std::span<typename Abi::Datatype> types) {
  check_room_for_contents(call, type, integers.size(), addresses.size(), large_counts.size(),
                          types.size());
  const datatype::Contents& contents = type.contents();
  std::transform(contents.integers().begin(), contents.integers().end(), integers.begin(),
                 [](Count number) { return static_cast<int>(number); });
  std::copy(contents.addresses().begin(), contents.addresses().end(), addresses.begin());
  std::copy(contents.large_counts().begin(), contents.large_counts().end(), large_counts.begin());
  std::transform(contents.types.begin(), contents.types.end(), types.begin(),
                 [&](const Ref<const Datatype>& old) { return call.publish(old.get()); });
}

inline void type_set_name(Call& /*call*/, Datatype& type, std::string_view name) {
  type.set_name(object_name(name));
}

/// The null handle and the markers have names, though they are not datatypes.
template <class Abi>
int type_get_name(Entry<Abi>& call, Named<Token> type, std::span<char> name) {
  const auto is = [&](auto handle) {
    return type.value.bits == Abi::template decode<Datatype>(handle).bits;
  };
  if (is(Abi::lower_marker())) return copy_text("MPI_LB", name);
  if (is(Abi::upper_marker())) return copy_text("MPI_UB", name);
  if (type.value.row == runtime::null_row) {
    return copy_text(runtime::kind_of<Datatype>.null_name, name);
  }
  return copy_text(call.template object<Datatype>(type).name(), name);
}

inline std::intptr_t get_address(Call& /*call*/, const void* location) {
  return reinterpret_cast<std::intptr_t>(location);
}

}  // namespace tutti::front
