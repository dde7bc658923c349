#pragma once

#include "team/inner_movement.hpp"

namespace tutti::detail {

/// Combines the operands of a place's roles, and makes one MPI call with the result. Where that
/// would change their order and the order matters, every place collects and combines them all.
class Reduction {
 public:
  Reduction() = default;
  Reduction(const Reduction&) = delete;
  Reduction& operator=(const Reduction&) = delete;
  ~Reduction();

  /// The calls have valid arguments, and a destination wherever they receive.
  void start(const Wire& wire, Calls calls);
  /// Follows the end of the MPI call.
  void deliver(const Membership& team, Calls calls);

 private:
  void bind_operator(Call& call);
  void start_call(const Wire& wire, Kind kind, int root, const void* in, void* out) const;
  /// Sets `right` to `left` combined with `right`.
  void combine(const void* left, void* right) const;
  void deliver_prefixes(const Membership& team, Calls calls);
  void deliver_from_all(const Membership& team, Calls calls) const;

  MPI_Datatype type_ = MPI_DATATYPE_NULL;
  MPI_Op op_ = MPI_OP_NULL;
  bool owns_type_ = false;
  bool collects_ = false;
  Count count_ = 0;
  Count bytes_ = 0;
  Scratch operand_;
  Scratch result_;
  Collection collection_;
};

}  // namespace tutti::detail
