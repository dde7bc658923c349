#include "team/reduction.hpp"

#include <utility>

namespace tutti::detail {
namespace {

bool is_prefix(Kind kind) { return kind == Kind::scan || kind == Kind::exscan; }

/// MPI gives a user's function nothing but the datatype, so a callable's state hangs on that.
int callable_key() {
  static const int key = [] {
    int made = MPI_KEYVAL_INVALID;
    check(MPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, MPI_TYPE_NULL_DELETE_FN, &made, nullptr));
    return made;
  }();
  return key;
}

void combine_with_state(void* left, void* right, MPI_Count* count, MPI_Datatype* type) {
  Operator* op = nullptr;
  int found = 0;
  MPI_Type_get_attr(*type, callable_key(), &op, &found);
  op->combine(op->callable, left, right, *count);
}

MPI_Op operation_with_state(bool commutative) {
  static const MPI_Op ordered = make_operation(combine_with_state, false);
  static const MPI_Op unordered = make_operation(combine_with_state, true);
  return commutative ? unordered : ordered;
}

}  // namespace

Reduction::~Reduction() {
  if (owns_type_) MPI_Type_free(&type_);
}

void Reduction::bind_operator(Call& call) {
  type_ = call.element.type;
  op_ = call.op.handle;
  if (op_ != MPI_OP_NULL) return;
  op_ = operation_with_state(call.op.commutative);
  check(MPI_Type_dup(call.element.type, &type_));
  owns_type_ = true;
  check(MPI_Type_set_attr(type_, callable_key(), &call.op));
}

void Reduction::combine(const void* left, void* right) const {
  check(MPI_Reduce_local_c(left, right, count_, type_, op_));
}

void Reduction::start_call(const Wire& wire, Kind kind, int root, const void* in, void* out) const {
  switch (kind) {
    case Kind::reduce: return wire(MPI_Reduce_c, MPI_Ireduce_c, in, out, count_, type_, op_, root);
    case Kind::scan: return wire(MPI_Scan_c, MPI_Iscan_c, in, out, count_, type_, op_);
    case Kind::exscan: return wire(MPI_Exscan_c, MPI_Iexscan_c, in, out, count_, type_, op_);
    default: return wire(MPI_Allreduce_c, MPI_Iallreduce_c, in, out, count_, type_, op_);
  }
}

void Reduction::start(const Wire& wire, Calls calls) {
  Call& call = *calls[0];
  const Layout& layout = wire.team.layout;
  count_ = call.count;
  bytes_ = count_ * call.element.size;
  bind_operator(call);
  if (layout.is_direct()) {
    if (!receives(call, wire.team.rank)) {
      return start_call(wire, call.kind, call.root, call.source, nullptr);
    }
    const void* in =
        call.source == call.destination ? MPI_IN_PLACE : separate_source(call, count_, operand_);
    return start_call(wire, call.kind, call.root, in, call.destination);
  }
  collects_ = !layout.is_consecutive() && (!call.op.commutative || is_prefix(call.kind));
  if (collects_) return collection_.start(wire, calls);
  operand_ = Scratch(calls.back()->source, bytes_);
  for (std::size_t slot = calls.size() - 1; slot-- > 0;) {
    combine(calls[slot]->source, operand_.data());
  }
  result_ = Scratch(bytes_);
  start_call(wire, is_prefix(call.kind) ? Kind::exscan : call.kind, layout.rank_of(call.root),
             operand_.data(), result_.data());
}

void Reduction::deliver(const Membership& team, Calls calls) {
  if (team.layout.is_direct()) return;
  if (collects_) return deliver_from_all(team, calls);
  if (is_prefix(calls[0]->kind)) return deliver_prefixes(team, calls);
  for (std::size_t slot = 0; slot < calls.size(); ++slot) {
    if (!receives(*calls[slot], team.roles[slot])) continue;
    copy_bytes(calls[slot]->destination, result_.data(), bytes_);
  }
}

// `result_` starts as what the places before this one come to, and takes in one role at a time.
void Reduction::deliver_prefixes(const Membership& team, Calls calls) {
  for (std::size_t slot = 0; slot < calls.size(); ++slot) {
    const Call& call = *calls[slot];
    copy_bytes(operand_.data(), call.source, bytes_);
    if (team.roles[slot] != 0) combine(result_.data(), operand_.data());
    if (receives(call, team.roles[slot])) {
      copy_bytes(call.destination, (call.kind == Kind::scan ? operand_ : result_).data(), bytes_);
    }
    std::swap(operand_, result_);
  }
}

void Reduction::deliver_from_all(const Membership& team, Calls calls) const {
  std::byte* prefixes = collection_.deliver(team);
  const Kind kind = calls[0]->kind;
  const int last = is_prefix(kind) ? team.roles.back() : team.layout.size() - 1;
  for (int role = 1; role <= last; ++role) {
    combine(prefixes + (role - 1) * bytes_, prefixes + role * bytes_);
  }
  for (std::size_t slot = 0; slot < calls.size(); ++slot) {
    const int role = team.roles[slot];
    if (!receives(*calls[slot], role)) continue;
    const int end = kind == Kind::scan ? role : kind == Kind::exscan ? role - 1 : last;
    copy_bytes(calls[slot]->destination, prefixes + end * bytes_, bytes_);
  }
}

}  // namespace tutti::detail
