#pragma once

#include "front/arguments.hpp"
#include "front/collective_shortcuts.hpp"
#include "front/forms.hpp"

// Reduction operations, and the collectives that apply them.

namespace tutti::front {

inline Ref<Operation> op_create(Call& /*call*/, ReductionFunction user, bool commutative) {
  return op::make_user(user.function, user.trampoline, commutative);
}
inline bool op_commutative(Call& /*call*/, const Operation& op) { return op.commutative(); }
inline void op_free(Call& call, const Operation& op) { call.free(op, "op"); }

void reduce_local(Call& call, const Data<const void>& in, const Data<void>& inout,
                  const Operation& op);

/// For a predefined operation that has no kernel for `type`. Fails unless that is tolerated.
[[gnu::cold]] const Datatype& substitute_type(runtime::Rank& rank, const Operation& op,
                                              const Datatype& type);

[[gnu::always_inline]] inline op::Reducer reducer_for(runtime::Rank& rank, const Operation& op,
                                                      const Datatype& type) {
  return op::Reducer::with_substitute<substitute_type>(rank, op, type);
}

[[gnu::always_inline]] inline op::Reducer checked_reducer(Call& call, Named<Token> type,
                                                          Named<Token> op) {
  const Datatype& committed = committed_type(call, type);
  return reducer_for(call.rank(), call.object<Operation>(op), committed);
}

inline Kept kept_by(const op::Reducer& reducer) { return {&reducer.type(), &reducer.operation()}; }

/// Checks the buffers of a rank that gives `in_count` elements and gets `out_count`, and returns
/// where its operand is: for MPI_IN_PLACE that is `out`, as the core expects.
[[gnu::always_inline]] inline const void* operand_of(const Call& call, Named<const void*> in,
                                                     Count in_count, Named<void*> out,
                                                     Count out_count, const Datatype& type,
                                                     const Communicator& comm) {
  if (is_in_place(in.value) && !comm.is_inter()) {
    check_address(out.value, out.name, in_count, type);
    return out.value;
  }
  check_address(in.value, in.name, in_count, type);
  check_address(out.value, out.name, out_count, type);
  if (in.value == out.value) [[unlikely]] {
    check_alias(call.rank(), out_count > 0 ? in.value : nullptr, comm);
  }
  return in.value;
}

[[gnu::always_inline]] inline Ref<Request> allreduce(Call& call, Form form, Named<const void*> sent,
                                                     Named<void*> received, Named<Count> length,
                                                     Named<Token> type, Named<Token> op,
                                                     Communicator& comm) {
  const op::Reducer reducer = checked_reducer(call, type, op);
  const Count count = checked_count(length, reducer.type());
  const void* in = operand_of(call, sent, count, received, count, reducer.type(), comm);
  if (shortcut::may_apply(call, form, comm) &&
      collective::shortcut::allreduce(comm.channel(), in, received.value, count, reducer)) {
    return nullptr;
  }
  if (call.inspection() != nullptr) [[unlikely]] {
    call.inspection()->on_reduction(
        form, Kind::allreduce, {in, received.value, count, &reducer.type(), &reducer.operation()},
        comm);
  }
  return perform(form, comm, Kind::allreduce, kept_by(reducer),
                 [=, out = received.value](Peers peers) {
                   return collective::allreduce(peers, in, out, count, reducer);
                 });
}

Ref<Request> reduce(Call& call, Form form, Named<const void*> sent, Named<void*> received,
                    Named<Count> length, Named<Token> type, Named<Token> op, int root,
                    Communicator& comm);
Ref<Request> reduce_scatter(Call& call, Form form, Named<const void*> sent, Named<void*> received,
                            const NumbersArgument& lengths, Named<Token> type, Named<Token> op,
                            Communicator& comm);
Ref<Request> reduce_scatter_block(Call& call, Form form, Named<const void*> sent,
                                  Named<void*> received, Named<Count> length, Named<Token> type,
                                  Named<Token> op, Communicator& comm);

/// For arguments that have been checked.
Ref<Request> any_scan(Inspection* inspection, Form form, Kind kind, const void* in, void* out,
                      Count count, const op::Reducer& reducer, Communicator& comm);

[[gnu::always_inline]] inline Ref<Request> scan_of_kind(Call& call, Form form, Kind kind,
                                                        Named<const void*> sent,
                                                        Named<void*> received, Named<Count> length,
                                                        Named<Token> type, Named<Token> op,
                                                        Communicator& comm) {
  const op::Reducer reducer = checked_reducer(call, type, op);
  const Count count = checked_count(length, reducer.type());
  const bool has_result = kind == Kind::scan || comm.rank() > 0;
  const void* in =
      operand_of(call, sent, count, received, has_result ? count : 0, reducer.type(), comm);
  // A rank without a result must not go on alone when the others refuse the same arguments.
  if (!has_result && sent.value == received.value && count > 0)
    check_alias(call.rank(), sent.value, comm);
  if (shortcut::may_apply(call, form, comm) &&
      collective::shortcut::scan(comm.channel(), in, received.value, count, reducer, kind)) {
    return nullptr;
  }
  return any_scan(call.inspection(), form, kind, in, received.value, count, reducer, comm);
}

[[gnu::always_inline]] inline Ref<Request> scan(Call& call, Form form, Named<const void*> sent,
                                                Named<void*> received, Named<Count> length,
                                                Named<Token> type, Named<Token> op,
                                                Communicator& comm) {
  return scan_of_kind(call, form, Kind::scan, sent, received, length, type, op, comm);
}

[[gnu::always_inline]] inline Ref<Request> exscan(Call& call, Form form, Named<const void*> sent,
                                                  Named<void*> received, Named<Count> length,
                                                  Named<Token> type, Named<Token> op,
                                                  Communicator& comm) {
  return scan_of_kind(call, form, Kind::exscan, sent, received, length, type, op, comm);
}

}  // namespace tutti::front
