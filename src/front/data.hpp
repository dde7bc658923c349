#pragma once

#include <cstdint>
#include <type_traits>

#include "datatype/buffer.hpp"
#include "datatype/constructors.hpp"
#include "front/call.hpp"

// The user's buffers. `Void` is `const void` for those that are only read, and otherwise `void`.

namespace tutti::front {

/// What every ABI's MPI_IN_PLACE becomes. It is next to null, so one comparison finds both.
inline constexpr std::uintptr_t in_place_address = 1;

inline bool is_in_place(const void* address) {
  return reinterpret_cast<std::uintptr_t>(address) == in_place_address;
}

template <class Void>
using ByteOf = std::conditional_t<std::is_const_v<Void>, const std::byte, std::byte>;

/// A buffer, a count and a committed type, all checked.
template <class Void>
struct Data {
  Void* address;
  Count count;
  const Datatype& type;

  [[gnu::always_inline]] auto buffer() const {
    return datatype::BasicBuffer<ByteOf<Void>>::of(address, count, type);
  }
};

/// The same three, unchecked.
template <class Void>
struct DataArgument {
  Named<Void*> address;
  Named<Count> count;
  Named<Token> type;
};

/// An array of `int`, MPI_Aint or MPI_Count whose length is not yet known.
class NumbersArgument {
 public:
  template <class T>
  NumbersArgument(Named<const T*> array)
      : first_{array.value, array.name}, wide_(sizeof(T) == sizeof(Count)) {}

  const char* name() const { return first_.name; }
  bool is(const NumbersArgument& other) const { return first_.value == other.first_.value; }
  datatype::Integers with_length(int length) const;

 private:
  Named<const void*> first_;
  bool wide_;
};

/// An array of datatype handles of some ABI.
struct TypesArgument {
  Named<const void*> first;
  Token (*decode)(const void* first, Count index);

  const Datatype& at(const Call& call, Count index) const;
};

/// A buffer of a v form, whose `Types` is one handle, or of a w form.
template <class Void, class Types = Named<Token>>
struct BlocksArgument {
  Named<Void*> address;
  NumbersArgument counts;
  NumbersArgument displacements;
  Types types;
};
template <class Void>
using TypedBlocksArgument = BlocksArgument<Void, TypesArgument>;

/// Memory that holds packed data.
template <class Void>
struct Packed {
  Named<Void*> address;
  Named<Count> size;
};

[[gnu::cold]] void check_uncommitted(const runtime::Rank& rank, const Datatype& type,
                                     const char* name, Count count);
[[gnu::cold]] void check_special_address(const void* address, const char* name, Count count,
                                         const Datatype& type);

/// `count` matters only if it is 0.
[[gnu::always_inline]] inline const Datatype& committed_type(Call& call, Named<Token> handle,
                                                             Count count = 1) {
  const Datatype& type = call.object<Datatype>(handle);
  if (!type.committed()) [[unlikely]] {
    check_uncommitted(call.rank(), type, handle.name, count);
  }
  return type;
}

/// Refuses MPI_IN_PLACE, and null unless it can be MPI_BOTTOM, if there is any data.
[[gnu::always_inline]] inline void check_address(const void* address, const char* name, Count count,
                                                 const Datatype& type) {
  if (reinterpret_cast<std::uintptr_t>(address) <= in_place_address) [[unlikely]] {
    check_special_address(address, name, count, type);
  }
}

[[gnu::always_inline]] inline Count checked_count(Named<Count> count, const Datatype& type) {
  type.packed_size(not_negative(count, ErrorClass::count));
  return count.value;
}

template <class Void>
[[gnu::always_inline]] inline Data<Void> checked(Call& call, const DataArgument<Void>& argument) {
  Named<Token> handle = argument.type;
  // Other libraries let an empty message have no type.
  if (handle.value.row == runtime::null_row && argument.count.value == 0) [[unlikely]] {
    handle.value.row = runtime::row_for(datatype::Basic::byte);
  }
  const Datatype& type = committed_type(call, handle, argument.count.value);
  const Count count = checked_count(argument.count, type);
  check_address(argument.address.value, argument.address.name, count, type);
  return {argument.address.value, count, type};
}

/// An element of an array of counts.
Count checked_count(const datatype::Integers& counts, const char* name, Count index);

}  // namespace tutti::front
