#include "op/operation.hpp"

#include "op/selection.hpp"

namespace tutti::op {
namespace {

constexpr std::array<std::string_view, 14> builtin_names{
    "MPI_SUM",  "MPI_MIN", "MPI_MAX",  "MPI_PROD",   "MPI_BAND",   "MPI_BOR",     "MPI_BXOR",
    "MPI_LAND", "MPI_LOR", "MPI_LXOR", "MPI_MINLOC", "MPI_MAXLOC", "MPI_REPLACE", "MPI_NO_OP"};

bool allows(Builtin builtin, datatype::Category category) {
  using enum datatype::Category;
  const bool integer =
      category == c_integer || category == fortran_integer || category == multi_language;
  switch (builtin) {
    case Builtin::min:
    case Builtin::max: return integer || category == floating;
    case Builtin::sum:
    case Builtin::prod: return integer || category == floating || category == complex;
    case Builtin::band:
    case Builtin::bor:
    case Builtin::bxor: return integer || category == byte;
    // The standard leaves out the multi-language types here, but programs use them.
    case Builtin::land:
    case Builtin::lor:
    case Builtin::lxor:
      return category == c_integer || category == multi_language || category == logical;
    case Builtin::minloc:
    case Builtin::maxloc: return category == pair;
    default: return false;
  }
}

Kernel find_vector_kernel(Builtin builtin, datatype::Basic basic,
                          [[maybe_unused]] InstructionSet instruction_set) {
#if defined(__x86_64__)
  if (instruction_set == InstructionSet::avx512) return find_avx512_kernel(builtin, basic);
  if (instruction_set == InstructionSet::avx2) return find_avx2_kernel(builtin, basic);
#endif
  return find_baseline_kernel(builtin, basic);
}

}  // namespace

Operation::Operation(Builtin builtin, InstructionSet instruction_set)
    : builtin_(builtin), commutative_(builtin != Builtin::replace && builtin != Builtin::no_op) {
  for (std::size_t row = 0; row < datatype::basic_count; ++row) {
    const auto basic = static_cast<datatype::Basic>(row);
    if (!allows(builtin, datatype::info(basic).category)) continue;
    const Kernel vector_kernel = find_vector_kernel(builtin, basic, instruction_set);
    kernels_[row] = vector_kernel != nullptr ? vector_kernel : find_scalar_kernel(builtin, basic);
    TUTTI_ASSERT(kernels_[row] != nullptr);
  }
}

std::string_view Operation::name() const {
  return builtin_ ? builtin_names[static_cast<std::size_t>(*builtin_)] : "a user operation";
}

}  // namespace tutti::op
