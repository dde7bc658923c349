#include "op/reducer.hpp"

#include <type_traits>

#include "base/error.hpp"
#include "datatype/buffer.hpp"

namespace tutti::op {
namespace {

using datatype::Combiner;
using datatype::Datatype;

static_assert(std::is_trivially_copyable_v<Reducer>);

}  // namespace

void Reducer::check_without_kernel(const Operation& operation, const Datatype& type) {
  const std::optional<Builtin> builtin = operation.builtin();
  if (builtin == Builtin::replace || builtin == Builtin::no_op) {
    fail(ErrorClass::op, "op is {}, which only one-sided calls accept; it cannot reduce {}",
         operation.name(), type.description());
  }
  if (type.size() == 0) return;
  if (type.contents().combiner == Combiner::named) {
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
  // A predefined operation lacks a kernel only for a type with no data.
  if (count == 0 || operation_->builtin()) return;
  TUTTI_ASSERT(result != left || result == right || type_->size() == 0);
  if (result != right) {
    datatype::copy(datatype::SendBuffer::of(right, count, *type_),
                   datatype::ReceiveBuffer::of(result, count, *type_));
  }
  operation_->call_user(left, result, count, *type_);
}

}  // namespace tutti::op
