#include "front/data.hpp"

#include <optional>

namespace tutti::front {

datatype::Integers NumbersArgument::with_length(int length) const {
  if (length > 0) require_address(first_);
  if (wide_) return {static_cast<const Count*>(first_.value), length};
  return {static_cast<const int*>(first_.value), length};
}

const Datatype& TypesArgument::at(const Call& call, Count index) const {
  require_address(first);
  const Token token = decode(first.value, index);
  const Datatype* type = call.find<Datatype>(token);
  if (type == nullptr) {
    const std::string name = fmt::format("{}[{}]", first.name, index);
    refuse_handle(runtime::kind_of<Datatype>, name.c_str(), token.bits, token.row);
  }
  return *type;
}

// A type is ready for use as soon as it is made, so only the rule is at stake.
void check_uncommitted(const runtime::Rank& rank, const Datatype& type, const char* name,
                       Count count) {
  constexpr const char* refusal = "{} is {}, which is not committed; call MPI_Type_commit first";
  const datatype::Contents& contents = type.contents();
  std::optional<Habit> habit;
  if (contents.combiner == datatype::Combiner::dup) {
    habit = Habit::uncommitted_dup;
  } else if (contents.combiner == datatype::Combiner::resized && contents.types[0]->committed() &&
             (count != 0 || rank.leniency().abi() == AbiFamily::openmpi)) {
    habit = Habit::uncommitted_resized;
  } else if (count == 0) {
    habit = Habit::uncommitted_without_data;
  }
  if (!habit) fail(ErrorClass::type, refusal, name, type.description());
  rank.leniency().tolerate(*habit, ErrorClass::type, refusal, name, type.description());
}

void check_special_address(const void* address, const char* name, Count count,
                           const Datatype& type) {
  // With nothing to move any address will do. Rust, for one, gives empty arrays the address 1.
  if (count == 0 || type.size() == 0) return;
  if (is_in_place(address)) {
    fail(ErrorClass::buffer, "{} is MPI_IN_PLACE, which is not allowed here", name);
  }
  if (type.true_lower_bound() == 0) {
    fail(ErrorClass::buffer, "{} is a null pointer, but the count is {}", name, count);
  }
}

Count checked_count(const datatype::Integers& counts, const char* name, Count index) {
  const Count count = counts[index];
  if (count < 0) {
    fail(ErrorClass::count, "{}[{}] is {}, but must not be negative", name, index, count);
  }
  return count;
}

}  // namespace tutti::front
