#include "team/agreement.hpp"

#include <algorithm>

#include "team/shape.hpp"
#include "team/text.hpp"

namespace tutti::detail {
namespace {

constexpr int longest_cause = 512;

/// A part of a call's signature.
struct Field {
  std::int64_t pack(std::int64_t value) const { return (value & mask()) << shift; }
  std::int64_t of(std::int64_t signature) const { return signature >> shift & mask(); }
  std::int64_t mask() const { return (std::int64_t{1} << width) - 1; }

  int shift;
  int width;
};

constexpr Field kind_field{59, 4};
constexpr Field form_field{57, 2};
constexpr Field type_field{35, 22};
constexpr Field operator_field{31, 4};
constexpr Field root_field{0, 31};

/// The depth overlaps only those bits of the size that stand for 32 KiB and more.
std::int64_t code_of(const Element& element) {
  const std::int64_t size = element.depth == 0 ? element.size : element.leaf_size;
  return (size << 3 | static_cast<int>(element.family)) ^ std::int64_t{element.depth} << 18;
}

/// What must be equal at all roles, besides the count.
std::int64_t signature_of(const Call& call) {
  return kind_field.pack(static_cast<int>(call.kind)) | form_field.pack(form_of(call)) |
         type_field.pack(code_of(call.element)) |
         operator_field.pack(static_cast<int>(call.op.builtin)) | root_field.pack(call.root);
}

/// Only the highest field in which the two extremes differ says anything true about the roles.
std::string difference_between(std::int64_t low, std::int64_t high) {
  constexpr std::array kinds{"barrier", "bcast",     "scatter", "gather", "allgather", "alltoall",
                             "reduce",  "allreduce", "scan",    "exscan", "split"};
  const auto differs = [&](Field field) { return field.of(low) != field.of(high); };
  if (differs(kind_field)) {
    return text("the roles are in different operations: ", kinds.at(kind_field.of(low)), " and ",
                kinds.at(kind_field.of(high)));
  }
  if (differs(form_field)) return "the roles call different forms of the operation";
  if (differs(type_field)) return "the roles disagree on the element type";
  if (differs(operator_field)) return "the roles disagree on the operator";
  return text("the roles disagree on the root: ", root_field.of(low), " and ", root_field.of(high));
}

}  // namespace

void Agreement::raise(Term term, std::int64_t value) {
  terms_[term] = std::max(terms_[term], value);
}

void Agreement::add(const Call& call, int role, const std::string& fault) {
  if (!fault.empty()) {
    if (-role > terms_[faulty_role]) cause_ = fault;
    raise(faulty_role, -role);
    return;
  }
  raise(highest_call, signature_of(call));
  raise(lowest_call, -signature_of(call));
  if (learns_count(call, role)) return;
  const Count count = call.varying ? 0 : call.count;
  raise(most, count);
  raise(fewest, -count);
}

void Agreement::exchange(const Wire& wire) {
  wire(MPI_Allreduce, MPI_Iallreduce, MPI_IN_PLACE, terms_.data(), term_count, MPI_INT64_T,
       MPI_MAX);
}

void Agreement::exchange_fault(const Wire& wire) {
  cause_.resize(longest_cause);
  wire(MPI_Bcast, MPI_Ibcast, cause_.data(), longest_cause, MPI_CHAR,
       wire.team.layout.rank_of(static_cast<int>(-terms_[faulty_role])));
}

std::string Agreement::objection() const {
  if (has_fault()) return text("role ", -terms_[faulty_role], ": ", cause_.c_str());
  if (-terms_[lowest_call] != terms_[highest_call]) {
    return difference_between(-terms_[lowest_call], terms_[highest_call]);
  }
  return text("the roles disagree on the number of elements: one has ", -terms_[fewest],
              " and another ", terms_[most]);
}

}  // namespace tutti::detail
