#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "base/object.hpp"
#include "datatype/basic.hpp"
#include "datatype/datatype.hpp"
#include "op/kernel.hpp"

namespace tutti::op {

/// The user's function, whose real type only its ABI knows.
using UserFunction = void (*)();

/// Calls `user` for inout[i] = in[i] op inout[i], with the caller's own handle for `type`, and in
/// several pieces if `count` is too large for it.
using Trampoline = void (*)(UserFunction user, const void* in, void* inout, Count count,
                            const datatype::Datatype& type);

/// A predefined or a user's reduction. A Reducer applies it.
class Operation : public Object {
 public:
  Operation(Builtin builtin, InstructionSet instruction_set);
  Operation(UserFunction function, Trampoline trampoline, bool commutative)
      : commutative_(commutative), function_(function), trampoline_(trampoline) {}

  bool is_builtin() const { return builtin_.has_value(); }
  std::optional<Builtin> builtin() const { return builtin_; }
  bool commutative() const { return commutative_; }
  /// "MPI_SUM", or "a user operation".
  std::string_view name() const;

  /// Null for a user operation, and where the standard does not allow the type.
  Kernel kernel(datatype::Basic basic) const { return kernels_[static_cast<std::size_t>(basic)]; }

  void call_user(const void* in, void* inout, Count count, const datatype::Datatype& type) const {
    trampoline_(function_, in, inout, count, type);
  }

 private:
  std::optional<Builtin> builtin_;
  bool commutative_;
  UserFunction function_ = nullptr;
  Trampoline trampoline_ = nullptr;
  std::array<Kernel, datatype::basic_count> kernels_{};
};

/// A new object for a predefined operation. Each rank makes its own on first use.
inline Ref<Operation> make_builtin(Builtin builtin,
                                   InstructionSet instruction_set = best_instruction_set()) {
  return make_ref<Operation>(builtin, instruction_set);
}

inline Ref<Operation> make_user(UserFunction function, Trampoline trampoline, bool commutative) {
  return make_ref<Operation>(function, trampoline, commutative);
}

}  // namespace tutti::op
