#pragma once

#include "base/types.hpp"
#include "datatype/datatype.hpp"
#include "op/operation.hpp"

namespace tutti::op {

/// An operation on a type that it is known to accept. It keeps neither alive.
///
/// A predefined operation gives the same bits on every processor, at every position in a buffer and
/// for either order of its operands. Integers wrap, and logical results are 0 or 1. For MPI_MIN and
/// MPI_MAX, -0 is below +0; a NaN wins there and in MPI_MINLOC and MPI_MAXLOC.
class Reducer {
 public:
  /// Fails with ErrorClass::op unless `operation` is the user's, or `type` is a dense array of a
  /// type that the standard allows for it. MPI_REPLACE and MPI_NO_OP allow none.
  Reducer(const Operation& operation, const datatype::Datatype& type)
      : Reducer(operation, type, find_kernel(operation, type)) {
    if (kernel_ == nullptr && operation.is_builtin()) [[unlikely]] {
      check_without_kernel(operation, type);
    }
  }
  /// The same, but a predefined operation that has no kernel for `type` is applied to the type that
  /// `Substitute` returns for these arguments, which is one that the constructor accepts.
  template <auto Substitute, class Context>
  [[gnu::always_inline]] static Reducer with_substitute(Context& context,
                                                        const Operation& operation,
                                                        const datatype::Datatype& type) {
    const datatype::Datatype* used = &type;
    Kernel kernel = find_kernel(operation, type);
    if (kernel == nullptr && operation.is_builtin()) [[unlikely]] {
      used = &Substitute(context, operation, type);
      kernel = find_kernel(operation, *used);
    }
    return {operation, *used, kernel};
  }

  const Operation& operation() const { return *operation_; }
  const datatype::Datatype& type() const { return *type_; }
  bool is_builtin() const { return operation_->is_builtin(); }

  /// result[i] = left[i] op right[i] for `count` elements, given by their origins. `result` may be
  /// `right`, and may be `left` if `is_builtin()`. Gaps and padding are not written.
  void combine(const void* left, const void* right, void* result, Count count) const {
    if (kernel_ == nullptr) {
      combine_without_kernel(left, right, result, count);
      return;
    }
    const Offset first = type_->true_lower_bound();
    kernel_(displaced(left, first), displaced(right, first), displaced(result, first),
            count * type_->array_length());
  }

 private:
  Reducer(const Operation& operation, const datatype::Datatype& type, Kernel kernel)
      : operation_(&operation), type_(&type), kernel_(kernel) {}

  [[gnu::always_inline]] static Kernel find_kernel(const Operation& operation,
                                                   const datatype::Datatype& type) {
    return type.array_length() > 0 ? operation.kernel(type.shape().basic) : nullptr;
  }
  static void check_without_kernel(const Operation& operation, const datatype::Datatype& type);
  void combine_without_kernel(const void* left, const void* right, void* result, Count count) const;

  const Operation* operation_;
  const datatype::Datatype* type_;
  Kernel kernel_;
};

}  // namespace tutti::op
