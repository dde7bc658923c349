#include "front/datatypes.hpp"

namespace tutti::front {
namespace {

using datatype::Combiner;

Ref<Datatype> named_type(Call& call, datatype::Basic basic) {
  return call.rank().predefined<Datatype>(runtime::row_for(basic));
}

/// The standard wants the same handle for the same arguments.
template <class Make>
Ref<Datatype> unnamed_type(Call& call, Combiner combiner, int first, int second, Make make) {
  runtime::Rank::UnnamedTypes& known = call.rank().unnamed_types();
  const std::tuple key{combiner, first, second};
  const auto found = known.find(key);
  return found != known.end() ? found->second : known.emplace(key, make()).first->second;
}

void check_flavour(const Call& call, const Datatype& type) {
  if (!call.is_large() && !type.contents().large_counts().empty()) {
    fail(ErrorClass::type, "datatype is {}, which was made with large counts; call {}_c",
         type.description(), call.name());
  }
}

void check_room(const char* name, std::size_t room, std::size_t needed) {
  if (room < needed) fail(ErrorClass::arg, "{} is {}, but the type has {}", name, room, needed);
}

}  // namespace

Ref<Datatype> type_dup(Call& call, const Datatype& old) {
  Ref<Datatype> copy = datatype::make_dup(old);
  // If a copy callback fails, the delete callbacks need a handle for it.
  call.rank().registry<Datatype>().publish(*copy);
  HandleTable::withdraw(*copy);
  call.rank().type_attributes().copy(old, *copy);
  return copy;
}

void type_free(Call& call, const Datatype& type) {
  if (type.predefined()) {
    constexpr const char* refusal = "datatype is {}, which is predefined and cannot be freed";
    if (type.contents().combiner == Combiner::named)
      fail(ErrorClass::type, refusal, type.description());
    return call.leniency().tolerate(Habit::freeing_fortran_kind, ErrorClass::type, refusal,
                                    type.description());
  }
  call.check_freeable(type, "datatype");
  const Ref<const Datatype> alive = &type;
  // MPI_Type_get_contents gives out more references to a type, which share its attributes.
  if (HandleTable::user_references(type) == 1) {
    call.rank().type_attributes().clear(type);
  }
  call.free(type, "datatype");
}

Ref<Datatype> type_create_f90_real(Call& call, int precision, int range) {
  return unnamed_type(call, Combiner::f90_real, precision, range,
                      [=] { return datatype::make_f90_real(precision, range); });
}

Ref<Datatype> type_create_f90_complex(Call& call, int precision, int range) {
  return unnamed_type(call, Combiner::f90_complex, precision, range,
                      [=] { return datatype::make_f90_complex(precision, range); });
}

Ref<Datatype> type_create_f90_integer(Call& call, int range) {
  if (range == undefined) {
    call.leniency().tolerate(Habit::undefined_integer_range, ErrorClass::arg,
                             "r is MPI_UNDEFINED, but must be given");
  }
  return unnamed_type(call, Combiner::f90_integer, 0, range,
                      [=] { return datatype::make_f90_integer(range); });
}

Ref<Datatype> type_match_size(Call& call, datatype::TypeClass type_class, int size) {
  return named_type(call, datatype::match_size(type_class, size));
}

Ref<Datatype> type_get_value_index(Call& call, const Datatype& value, const Datatype& index) {
  const std::optional<datatype::Basic> pair = datatype::named_pair(value, index);
  return pair ? named_type(call, *pair) : nullptr;
}

std::tuple<Count, Count, Count, Count, Combiner> type_get_envelope(Call& call,
                                                                   const Datatype& type) {
  check_flavour(call, type);
  const datatype::Contents& contents = type.contents();
  return {std::ssize(contents.integers()), std::ssize(contents.addresses()),
          std::ssize(contents.large_counts()), std::ssize(contents.types), contents.combiner};
}

void check_room_for_contents(const Call& call, const Datatype& type, std::size_t integers,
                             std::size_t addresses, std::size_t large_counts, std::size_t types) {
  const datatype::Contents& contents = type.contents();
  if (contents.combiner == Combiner::named) {
    fail(ErrorClass::type, "datatype is {}, and a named type has no contents", type.description());
  }
  check_flavour(call, type);
  check_room("max_integers", integers, contents.integers().size());
  check_room("max_addresses", addresses, contents.addresses().size());
  check_room("max_large_counts", large_counts, contents.large_counts().size());
  check_room("max_datatypes", types, contents.types.size());
}

}  // namespace tutti::front
