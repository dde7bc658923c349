#include "front/reductions.hpp"

#include <vector>

#include "op/substitute_type.hpp"

namespace tutti::front {
namespace {

/// For a rank whose type and operation are not significant, as the core has no empty Reducer.
op::Reducer idle_reducer(Call& call) {
  runtime::Rank& rank = call.rank();
  return {*rank.predefined<Operation>(runtime::row_for(op::Builtin::bor)),
          *rank.predefined<Datatype>(runtime::row_for(datatype::Basic::byte))};
}

[[noreturn, gnu::cold]] void refuse_total(const char* name) {
  fail(ErrorClass::count, "the sum of {} over all ranks does not fit 64 bits", name);
}

using Algorithm = collective::Task (*)(Peers, const void*, void*, Count, const op::Reducer&);

Ref<Request> perform_reduction(Inspection* inspection, Form form, Kind kind, Algorithm algorithm,
                               const void* in, void* out, Count count, const op::Reducer& reducer,
                               Communicator& comm) {
  if (inspection != nullptr) {
    inspection->on_reduction(form, kind, {in, out, count, &reducer.type(), &reducer.operation()},
                             comm);
  }
  return perform(form, comm, kind, kept_by(reducer),
                 [=](Peers peers) { return algorithm(peers, in, out, count, reducer); });
}

}  // namespace

const Datatype& substitute_type(runtime::Rank& rank, const Operation& op, const Datatype& type) {
  // Reducer has the words for a derived type, and for the operations that cannot reduce.
  if (!type.predefined() || !op.commutative()) return op::Reducer(op, type).type();
  const datatype::Basic basic =
      op::substitute_for(type.shape().basic, op, op::Use::reduction, rank.leniency());
  return *rank.predefined<Datatype>(runtime::row_for(basic));
}

void reduce_local(Call& call, const Data<const void>& in, const Data<void>& inout,
                  const Operation& op) {
  const op::Reducer reducer = reducer_for(call.rank(), op, in.type);
  if (in.count == 0) return;
  if (in.address == inout.address && in.address != nullptr) {
    call.leniency().tolerate(Habit::aliased_buffers, ErrorClass::buffer,
                             "inbuf and inoutbuf are both {}, but must not overlap", in.address);
  }
  reducer.combine(in.address, inout.address, inout.address, in.count);
}

// Flattened, as GCC's budget for inlining runs out in this file.
[[gnu::flatten]] Ref<Request> reduce(Call& call, Form form, Named<const void*> sent,
                                     Named<void*> received, Named<Count> length, Named<Token> type,
                                     Named<Token> op, int root, Communicator& comm) {
  const Role role(comm, root);
  const bool idle = root == no_process;
  const op::Reducer reducer = idle ? idle_reducer(call) : checked_reducer(call, type, op);
  const Count count = idle ? 0 : checked_count(length, reducer.type());
  const void* in = role.has_block ? sent.value : nullptr;
  void* out = role.is_root ? received.value : nullptr;
  if (role.is_root && role.has_block) {
    in = operand_of(call, sent, count, received, count, reducer.type(), comm);
  } else if (role.is_root) {
    check_address(out, received.name, count, reducer.type());
  } else {
    check_address(in, sent.name, count, reducer.type());
  }
  if (shortcut::may_apply(call, form, comm) &&
      collective::shortcut::reduce(comm.channel(), in, out, count, reducer, root)) {
    return nullptr;
  }
  if (call.inspection() != nullptr) {
    call.inspection()->on_reduction(
        form, Kind::reduce, {in, out, count, &reducer.type(), &reducer.operation(), root}, comm);
  }
  return perform(form, comm, Kind::reduce, kept_by(reducer), [=](Peers peers) {
    return collective::reduce(peers, in, out, count, reducer, root);
  });
}

Ref<Request> reduce_scatter(Call& call, Form form, Named<const void*> sent, Named<void*> received,
                            const NumbersArgument& lengths, Named<Token> type, Named<Token> op,
                            Communicator& comm) {
  const op::Reducer reducer = checked_reducer(call, type, op);
  const datatype::Integers given = lengths.with_length(comm.size());
  std::vector<Count> counts;
  counts.reserve(static_cast<std::size_t>(comm.size()));
  Count total = 0;
  for (int rank = 0; rank < comm.size(); ++rank) {
    counts.push_back(checked_count(given, lengths.name(), rank));
    if (__builtin_add_overflow(total, counts.back(), &total)) refuse_total(lengths.name());
  }
  reducer.type().packed_size(total);
  const void* in =
      operand_of(call, sent, total, received, given[comm.rank()], reducer.type(), comm);
  if (call.inspection() != nullptr) {
    call.inspection()->on_reduction(
        form, Kind::reduce_scatter,
        {in, received.value, given[comm.rank()], &reducer.type(), &reducer.operation(), {}, counts},
        comm);
  }
  return perform(form, comm, Kind::reduce_scatter, kept_by(reducer),
                 [=, out = received.value, counts = std::move(counts)](Peers peers) {
                   return collective::reduce_scatter(peers, in, out, counts, reducer);
                 });
}

[[gnu::flatten]] Ref<Request> reduce_scatter_block(Call& call, Form form, Named<const void*> sent,
                                                   Named<void*> received, Named<Count> length,
                                                   Named<Token> type, Named<Token> op,
                                                   Communicator& comm) {
  const op::Reducer reducer = checked_reducer(call, type, op);
  const Count count = checked_count(length, reducer.type());
  Count total = 0;
  if (__builtin_mul_overflow(count, comm.size(), &total)) refuse_total(length.name);
  reducer.type().packed_size(total);
  const void* in = operand_of(call, sent, total, received, count, reducer.type(), comm);
  return perform_reduction(call.inspection(), form, Kind::reduce_scatter_block,
                           collective::reduce_scatter_block, in, received.value, count, reducer,
                           comm);
}

Ref<Request> any_scan(Inspection* inspection, Form form, Kind kind, const void* in, void* out,
                      Count count, const op::Reducer& reducer, Communicator& comm) {
  return perform_reduction(inspection, form, kind,
                           kind == Kind::scan ? collective::scan : collective::exscan, in, out,
                           count, reducer, comm);
}

}  // namespace tutti::front
