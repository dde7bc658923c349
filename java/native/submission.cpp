#include "submission.hpp"

namespace tutti::java {
namespace {

using detail::Builtin;
using detail::element_of;
using detail::Kind;

detail::Element element_for(Type type) {
  switch (type) {
    case Type::int8: return element_of<jbyte>();
    case Type::int16: return element_of<jshort>();
    case Type::int32: return element_of<jint>();
    case Type::int64: return element_of<jlong>();
    case Type::float32: return element_of<jfloat>();
    case Type::float64: return element_of<jdouble>();
    case Type::indexed_int64: return element_of<Indexed<jlong>>();
    default: return element_of<Indexed<jdouble>>();
  }
}

template <Builtin which>
detail::Operator search_operator(Type type) {
  detail::IndexOf<which> stateless;
  return type == Type::indexed_int64 ? detail::operator_of<Indexed<jlong>>(stateless)
                                     : detail::operator_of<Indexed<jdouble>>(stateless);
}

detail::Operator operator_for(Builtin builtin, Type type) {
  if (builtin == Builtin::index_of_max) return search_operator<Builtin::index_of_max>(type);
  if (builtin == Builtin::index_of_min) return search_operator<Builtin::index_of_min>(type);
  return {builtin, true, detail::handle_of(builtin)};
}

const char* name_of(const detail::Call& call) {
  constexpr std::array plain{"barrier", "bcast",     "scatter", "gather", "allgather", "alltoall",
                             "reduce",  "allreduce", "scan",    "exscan", "split"};
  constexpr std::array varying{"", "", "scatterv", "gatherv", "allgatherv", "alltoallv"};
  if (call.op.builtin == Builtin::index_of_max) return "indexOfMax";
  if (call.op.builtin == Builtin::index_of_min) return "indexOfMin";
  const auto kind = static_cast<std::size_t>(call.kind);
  return call.varying ? varying.at(kind) : plain.at(kind);
}

}  // namespace

std::byte* Submission::memory_for(JNIEnv* env, const Region& region,
                                  std::unique_ptr<std::byte[]>& copy) const {
  if (region.length == 0) return nullptr;
  if (region.is_direct) {
    auto* start = static_cast<std::byte*>(env->GetDirectBufferAddress(region.data));
    return start == nullptr ? nullptr : start + region.offset * call.element.size;
  }
  copy.reset(new (std::nothrow) std::byte[region.length * call.element.size]);
  return copy.get();
}

void Submission::describe(JNIEnv* env, Type type, Builtin builtin, const Region& source,
                          const Region& destination) {
  type_ = type;
  call.element = element_for(type);
  call.op = operator_for(builtin, type);
  call.name = name_of(call);
  call.infallible = call.kind == Kind::barrier;
  if (!call.fault.empty()) return;
  call.source = memory_for(env, source, source_copy_);
  call.source_length = source.length;
  call.destination = memory_for(env, destination, destination_copy_);
  call.destination_length = destination.length;
  if ((source.length > 0 && !call.source) || (destination.length > 0 && !call.destination)) {
    call.fault = "there is no native memory for the data";
  }
  if (source_copy_) read_array(env, type, source, source_copy_.get());
  if (call.kind == Kind::split) call.destination = &new_seat_;
}

void Submission::deliver(JNIEnv* env, jobject array, jint offset) const {
  if (call.destination_length == 0) return;
  // Unlike MPI's, this broadcast has a destination at the root too.
  if (call.kind == Kind::bcast && call.source != nullptr && call.source != call.destination) {
    std::memmove(call.destination, call.source, call.count * call.element.size);
  }
  if (!destination_copy_) return;
  write_array(env, type_, destination_copy_.get(),
              {array, false, offset, static_cast<jint>(call.destination_length)});
}

}  // namespace tutti::java
