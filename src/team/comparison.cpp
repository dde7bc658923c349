#include "team/comparison.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <string_view>

#include "team/agreement.hpp"
#include "team/checker.hpp"
#include "team/faults.hpp"
#include "team/shape.hpp"
#include "team/text.hpp"

namespace tutti::detail {
namespace {

constexpr std::int64_t no_opinion = -1;

std::string readable_name(const std::type_info& type) {
  const std::unique_ptr<char, void (*)(void*)> name(
      abi::__cxa_demangle(type.name(), nullptr, nullptr, nullptr), std::free);
  return name ? name.get() : type.name();
}

/// Only a class with a name says what it computes. Two lambdas may well compute the same.
bool names_an_operator(const std::type_info* type) {
  if (type == nullptr) return false;
  const std::string name = readable_name(*type);
  constexpr std::array anonymous{"{lambda", "'lambda", "$_", "(*)", "std::function<"};
  return std::ranges::none_of(
      anonymous, [&](const char* mark) { return name.find(mark) != std::string::npos; });
}

std::int64_t hash_of(std::string_view name) {
  return static_cast<std::int64_t>(std::hash<std::string_view>()(name) >> 1);
}

/// Without the name of a struct, which a role that was compiled without RTTI does not have.
std::string outline_of(const Element& element) {
  constexpr std::array families{"struct", "bool", "int", "uint", "float", "Roster"};
  std::string outline;
  for (int level = 0; level < element.depth; ++level) outline += "sequence of ";
  outline += families.at(static_cast<std::size_t>(element.family));
  const Count bytes = element.depth == 0 ? element.size : element.leaf_size;
  if (element.family == Family::other) return text(outline, " of ", bytes, " bytes");
  const bool has_one_size = element.family == Family::boolean && bytes == 1;
  return has_one_size || element.family == Family::roster ? outline : text(outline, 8 * bytes);
}

std::string name_of(const Operator& op) {
  constexpr std::array builtins{"a callable",  "sum",          "product",     "min",     "max",
                                "logical_and", "logical_or",   "logical_xor", "bit_and", "bit_or",
                                "bit_xor",     "index_of_max", "index_of_min"};
  if (op.builtin != Builtin::custom) return builtins.at(static_cast<std::size_t>(op.builtin));
  if (names_an_operator(op.functor)) return readable_name(*op.functor);
  return op.commutative ? "a commutative callable" : builtins[0];
}

bool has_root(Kind kind) {
  return kind == Kind::bcast || kind == Kind::scatter || kind == Kind::gather ||
         kind == Kind::reduce;
}

/// As in "reduce of 1 x int32 with sum, root 0".
std::string description_of(const Call& call, bool knows_count) {
  std::string words = call.name;
  if (call.kind == Kind::barrier || call.kind == Kind::split) return words;
  const Element& element = call.element;
  words +=
      knows_count && !call.varying && element.depth == 0 ? text(" of ", call.count, " x ") : " of ";
  words += element.structure != nullptr ? readable_name(*element.structure) : outline_of(element);
  if (is_reduction(call.kind)) words += text(" with ", name_of(call.op));
  return has_root(call.kind) ? text(words, ", root ", call.root) : words;
}

}  // namespace

Comparison::Terms Comparison::terms_at(std::size_t slot) const {
  const Call& call = *calls_[slot];
  const int role = wire_.team.roles[slot];
  Terms terms;
  terms.fill(no_opinion);
  terms[kind] = static_cast<int>(call.kind);
  // A team of one place judges its calls with no exchange.
  const bool is_alone = wire_.team.layout.place_count() == 1;
  terms[seeks_agreement] = is_alone || needs_agreement(call, checks_) ? 1 : 0;
  if (!fault_in(call, role, wire_.team.layout.size()).empty()) return terms;
  terms[form] = form_of(call);
  terms[element] = hash_of(outline_of(call.element));
  if (call.element.structure != nullptr) terms[structure] = hash_of(call.element.structure->name());
  terms[builtin] = static_cast<int>(call.op.builtin);
  if (names_an_operator(call.op.functor)) terms[functor] = hash_of(call.op.functor->name());
  terms[commutative] = call.op.commutative ? 1 : 0;
  terms[root] = call.root;
  if (!learns_count(call, role) && !call.varying) terms[count] = call.count;
  return terms;
}

void Comparison::exchange_terms() {
  extremes_.fill({no_opinion, std::numeric_limits<std::int64_t>::min()});
  for (std::size_t slot = 0; slot < calls_.size(); ++slot) {
    const Terms terms = terms_at(slot);
    for (std::size_t term = 0; term < term_count; ++term) {
      if (terms[term] == no_opinion) continue;
      Extremes& known = extremes_[term];
      known = {std::max(known.highest, terms[term]), std::max(known.negated_lowest, -terms[term])};
    }
  }
  wire_(MPI_Allreduce, MPI_Iallreduce, MPI_IN_PLACE, extremes_.data(), 2 * term_count, MPI_INT64_T,
        MPI_MAX);
}

Comparison::Term Comparison::first_difference() const {
  return static_cast<Term>(std::ranges::find_if(extremes_, &Extremes::differ) - extremes_.begin());
}

bool Comparison::calls_differ() const { return first_difference() != term_count; }

// The first role at each extreme.
void Comparison::choose_roles() {
  const Term term = first_difference();
  roles_.fill(std::numeric_limits<int>::max());
  for (std::size_t slot = calls_.size(); slot-- > 0;) {
    const std::int64_t value = terms_at(slot)[term];
    if (value == extremes_[term].highest) roles_[0] = wire_.team.roles[slot];
    if (value == -extremes_[term].negated_lowest) roles_[1] = wire_.team.roles[slot];
  }
  wire_(MPI_Allreduce, MPI_Iallreduce, MPI_IN_PLACE, roles_.data(), 2, MPI_INT, MPI_MIN);
}

// The other places contribute zeros.
void Comparison::exchange_descriptions() {
  std::ranges::sort(roles_);
  for (std::size_t slot = 0; slot < calls_.size(); ++slot) {
    const int role = wire_.team.roles[slot];
    if (role != roles_[0] && role != roles_[1]) continue;
    const Call& call = *calls_[slot];
    auto& [words, line] = descriptions_[role == roles_[0] ? 0 : 1];
    description_of(call, !learns_count(call, role)).copy(words.data(), words.size() - 1);
    (call.line != nullptr ? call.line : line_of(call.site)).copy(line.data(), line.size() - 1);
  }
  wire_(MPI_Allreduce, MPI_Iallreduce, MPI_IN_PLACE, descriptions_.data(),
        static_cast<int>(sizeof descriptions_), MPI_BYTE, MPI_BOR);
}

std::string Comparison::cause() const {
  switch (first_difference()) {
    case kind: return "the roles of a team are in different operations";
    case element:
    case structure: return "the roles of a team disagree on the element type";
    case builtin:
    case functor:
    case commutative: return "the roles of a team disagree on the operator";
    case root: return "the roles of a team disagree on the root";
    case count: return "the roles of a team disagree on the number of elements";
    default: return "the roles of a team call different forms of an operation";
  }
}

std::string Comparison::details() const {
  std::array<std::string, 2> calls;
  for (std::size_t side = 0; side < calls.size(); ++side) {
    calls[side] = text("\n  role ", roles_[side], "  calls ", descriptions_[side].call.data());
  }
  const std::size_t width = std::max(calls[0].size(), calls[1].size()) + 4;
  for (std::string& call : calls) call.resize(width, ' ');
  return text(calls[0], descriptions_[0].line.data(), calls[1], descriptions_[1].line.data());
}

}  // namespace tutti::detail
