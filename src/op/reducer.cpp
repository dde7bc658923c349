#include "op/reducer.hpp"

#include <type_traits>

#include "base/error.hpp"
#include "datatype/buffer.hpp"
#include "op/selection.hpp"

namespace tutti::op {
namespace {

using datatype::Combiner;
using datatype::Datatype;

static_assert(std::is_trivially_copyable_v<Reducer>);

const Datatype& original_of(const Datatype& type) {
  const Datatype* original = &type;
  while (original->contents().combiner == Combiner::dup) {
    original = original->contents().types[0].get();
  }
  return *original;
}

}  // namespace

void Reducer::check_without_kernel(const Operation& operation, const Datatype& type) {
  const std::optional<Builtin> builtin = operation.builtin();
  if (builtin == Builtin::replace || builtin == Builtin::no_op) {
    fail(ErrorClass::op, "op is {}, which only one-sided calls accept; it cannot reduce {}",
         operation.name(), type.description());
  }
  if (type.size() == 0) return;
  const bool is_pair = original_of(type).contents().combiner == Combiner::value_index;
  if (is_pair && (builtin == Builtin::minloc || builtin == Builtin::maxloc)) return;
  if (is_pair || type.contents().combiner == Combiner::named) {
    fail(ErrorClass::op, "op is {}, which is not defined for {}", operation.name(),
         type.description());
  }
  if (type.array_length() > 0) {
    fail(ErrorClass::op, "op is {}, which is not defined for {}, made of {}", operation.name(),
         type.description(), datatype::info(type.shape().basic).name);
  }
  fail(ErrorClass::op,
       "op is {}, but {} is not a dense array of one predefined type; use MPI_Op_create",
       operation.name(), type.description());
}

void Reducer::combine_without_kernel(const void* left, const void* right, void* result,
                                     Count count) const {
  if (count == 0) return;
  if (const std::optional<Builtin> builtin = operation_->builtin()) {
    if (type_->size() == 0) return;
    combine_value_index(*builtin, original_of(*type_), left, right, result, count);
    return;
  }
  TUTTI_ASSERT(result != left || result == right || type_->size() == 0);
  if (result != right) {
    datatype::copy(datatype::SendBuffer::of(right, count, *type_),
                   datatype::ReceiveBuffer::of(result, count, *type_));
  }
  operation_->call_user(left, result, count, *type_);
}

}  // namespace tutti::op
