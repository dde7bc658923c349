#include "op/substitute_type.hpp"

#include <bit>

namespace tutti::op {
namespace {

using datatype::Basic;

struct Substitute {
  Basic basic;
  Habit habit;
};

/// `first` is of one byte, and each type after it is twice as large as the one before.
Basic of_same_size(Basic basic, Basic first) {
  const auto size = static_cast<unsigned>(datatype::info(basic).size);
  return static_cast<Basic>(static_cast<int>(first) + std::countr_zero(size));
}

std::optional<Substitute> find_substitute(Basic basic, Use use, AbiFamily abi) {
  // MPICH orders bytes as C's `char`. Open MPI, like Fortran, has no negative characters.
  const Basic small = abi == AbiFamily::mpich ? Basic::c_char : Basic::uint8;
  const bool accumulates = use == Use::accumulate;
  if (basic == Basic::character) return Substitute{small, Habit::operation_on_characters};
  if (basic == Basic::byte) {
    return Substitute{small, accumulates ? Habit::accumulating_bytes : Habit::reducing_bytes};
  }
  if (basic == Basic::packed && accumulates) return Substitute{small, Habit::accumulating_packed};
  if (datatype::info(basic).category == datatype::Category::fortran_integer) {
    return Substitute{of_same_size(basic, Basic::logical1), Habit::logic_on_fortran_integers};
  }
  if (basic >= Basic::logical1 && basic <= Basic::logical16) {
    return Substitute{of_same_size(basic, Basic::integer1), Habit::arithmetic_on_sized_logicals};
  }
  return std::nullopt;
}

}  // namespace

Basic substitute_for(Basic basic, const Operation& operation, Use use, const Leniency& leniency) {
  constexpr const char* refusal = "op is {}, which is not defined for {}";
  const std::string_view name = datatype::info(basic).name;
  const std::optional<Substitute> found = find_substitute(basic, use, leniency.abi());
  if (!found || operation.kernel(found->basic) == nullptr) {
    fail(ErrorClass::op, refusal, operation.name(), name);
  }
  leniency.tolerate(found->habit, ErrorClass::op, refusal, operation.name(), name);
  return found->basic;
}

}  // namespace tutti::op
