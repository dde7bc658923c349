#pragma once

#include <concepts>
#include <cstddef>
#include <cstring>
#include <optional>
#include <span>

#include "base/leniency.hpp"
#include "datatype/basic.hpp"
#include "datatype/datatype.hpp"

// The standard's type constructors, with its arguments in its order. They check every number, and
// fail with ErrorClass::value_too_large if a size or a bound would leave 64 bits. Arrays of one
// call have equal lengths: the caller checks that `count` or `ndims` is not negative, and the
// pointers.

namespace tutti::datatype {

/// A view of the caller's array of `int`, MPI_Aint or MPI_Count.
class Integers {
 public:
  template <std::signed_integral T>
    requires(sizeof(T) == sizeof(int) || sizeof(T) == sizeof(Count))
  Integers(const T* first, Count size)
      : first_(first), size_(size), wide_(sizeof(T) == sizeof(Count)) {}

  template <class Array>
    requires requires(const Array& array) { array.data(); }
  Integers(const Array& array) : Integers(array.data(), static_cast<Count>(array.size())) {}

  Count size() const { return size_; }
  Count operator[](Count index) const {
    if (!wide_) return static_cast<const int*>(first_)[index];
    Count value = 0;  // Copied, as `long` and `long long` may not alias.
    std::memcpy(&value, static_cast<const Count*>(first_) + index, sizeof value);
    return value;
  }

 private:
  const void* first_;
  Count size_;
  bool wide_;
};

/// Committed if `old` is.
Ref<Datatype> make_dup(const Datatype& old);
Ref<Datatype> make_contiguous(Count count, const Datatype& old,
                              Flavour flavour = Flavour::ordinary);
Ref<Datatype> make_vector(Count count, Count block_length, Count stride, const Datatype& old,
                          Flavour flavour = Flavour::ordinary);
Ref<Datatype> make_hvector(Count count, Count block_length, Offset stride, const Datatype& old,
                           Flavour flavour = Flavour::ordinary);
Ref<Datatype> make_indexed(Integers block_lengths, Integers displacements, const Datatype& old,
                           Flavour flavour = Flavour::ordinary);
Ref<Datatype> make_hindexed(Integers block_lengths, Integers displacements, const Datatype& old,
                            Flavour flavour = Flavour::ordinary);
Ref<Datatype> make_indexed_block(Count block_length, Integers displacements, const Datatype& old,
                                 Flavour flavour = Flavour::ordinary);
Ref<Datatype> make_hindexed_block(Count block_length, Integers displacements, const Datatype& old,
                                  Flavour flavour = Flavour::ordinary);
Ref<Datatype> make_struct(Integers block_lengths, Integers displacements,
                          std::span<const Datatype* const> types,
                          Flavour flavour = Flavour::ordinary);
Ref<Datatype> make_resized(const Datatype& old, Offset lower_bound, Offset extent,
                           Flavour flavour = Flavour::ordinary);

/// An ABI's values of the constants that describe arrays; the defaults are the standard ABI's. The
/// array constructors take the caller's own values, so that Contents can give them back unchanged.
struct ArrayConstants {
  int order_c = 12;
  int order_fortran = 15;
  int distribute_none = 16;
  int distribute_block = 17;
  int distribute_cyclic = 18;
  int default_argument = 19;  ///< MPI_DISTRIBUTE_DFLT_DARG
};

Ref<Datatype> make_subarray(Integers sizes, Integers subsizes, Integers starts, int order,
                            const Datatype& old, Flavour flavour = Flavour::ordinary,
                            const ArrayConstants& constants = {}, const Leniency& leniency = {});
Ref<Datatype> make_darray(int size, int rank, Integers global_sizes, Integers distributions,
                          Integers arguments, Integers grid_sizes, int order, const Datatype& old,
                          Flavour flavour = Flavour::ordinary, const ArrayConstants& constants = {},
                          const Leniency& leniency = {});

// The next three make unnamed predefined types, already committed. The standard wants one handle
// for equal arguments, so the caller keeps what they return.

/// Either of `precision` and `range` may be `undefined`.
Ref<Datatype> make_f90_real(int precision, int range);
Ref<Datatype> make_f90_complex(int precision, int range);
Ref<Datatype> make_f90_integer(int range);

/// The named type, such as MPI_DOUBLE_INT, that MPI_Type_get_value_index gives for these members.
std::optional<Basic> named_pair(const Datatype& value, const Datatype& index);

enum class TypeClass { integer, real, complex, logical };

/// MPI_Type_match_size.
Basic match_size(TypeClass type_class, Count size);

}  // namespace tutti::datatype
