#include "collective/tuning.hpp"

#include <algorithm>
#include <bit>
#include <string>

#include "base/error.hpp"
#include "base/types.hpp"
#include "collective/host_layout.hpp"

namespace tutti::collective {
namespace {

using enum Algorithm;

struct FamilyInfo {
  std::string_view name;
  std::array<Algorithm, 5> algorithms;  ///< Padded with `automatic`.
};

constexpr std::array<FamilyInfo, family_count> families{{
    {"barrier", {board, dissemination, hierarchical}},
    {"bcast", {board, tree, chain, split, hierarchical}},
    {"gather", {tree, direct, hierarchical}},
    {"scatter", {tree, direct, hierarchical}},
    {"allgather", {board, bruck, ring, hierarchical}},
    {"alltoall", {board, bruck, direct, hierarchical}},
    {"reduce", {board, tree, halving, split, hierarchical}},
    {"allreduce", {board, doubling, halving, split, hierarchical}},
    {"reduce_scatter", {board, halving, direct, hierarchical}},
    {"scan", {doubling, chain}},
}};

constexpr std::array<std::string_view, 13> algorithm_names{
    "auto",  "flat",   "hierarchical", "board", "dissemination", "tree",   "chain",
    "split", "direct", "bruck",        "ring",  "doubling",      "halving"};

/// From this size on, a message's bytes cost more than its latency, so more messages do no harm.
constexpr Count long_message = 16 * kibibyte;
/// Up to here, a root talks to everyone in less time than a tree's extra hops take.
constexpr int few_ranks = 8;
/// A leader moves this much through its buffers in about the time that one message costs.
constexpr Count copied_in_a_latency = 4 * kibibyte;

// Halving pays for a rank count that is no power of two with two more transfers of the whole
// vector.
Algorithm long_reduction(int ranks, Count bytes) {
  const bool power_of_two = std::has_single_bit(static_cast<unsigned>(ranks));
  return !power_of_two && bytes / ranks >= long_message ? split : halving;
}

bool hierarchy_is_allowed(const Problem& problem, bool reproducible) {
  if (problem.layout == nullptr) return false;
  switch (problem.family) {
    case Family::reduce:
    case Family::allreduce:
    case Family::reduce_scatter:
      return problem.layout->keeps_brackets() || (problem.commutative && !reproducible);
    case Family::scan: return false;
    default: return true;
  }
}

/// On a power of two of equal hosts, an algorithm that doubles its distance may take the steps that
/// move the most data inside the hosts by itself, and with all of their ranks at work.
bool flat_follows_hosts(const Problem& problem, Algorithm flat_algorithm) {
  const HostLayout& layout = *problem.layout;
  if (!std::has_single_bit(static_cast<unsigned>(layout.hosts())) ||
      layout.smallest_host() != layout.largest_host()) {
    return false;
  }
  switch (problem.family) {
    case Family::bcast: return layout.is_round_robin() && flat_algorithm == split;
    case Family::allgather:
      return layout.is_round_robin() && flat_algorithm == bruck &&
             problem.bytes * problem.ranks >= long_message;
    case Family::reduce:
    case Family::reduce_scatter:
      // The size may only decide where it makes no difference to the brackets.
      return layout.keeps_brackets() && flat_algorithm == halving &&
             problem.bytes >= 2 * long_message;
    default: return false;
  }
}

bool hierarchy_pays(const Problem& problem, Algorithm flat_algorithm) {
  const HostLayout& layout = *problem.layout;
  // With fewer ranks, the steps inside the hosts save no step across them.
  if (problem.ranks < 2 * layout.hosts() || problem.ranks <= few_ranks / 2) return false;
  if (flat_follows_hosts(problem, flat_algorithm)) return false;
  // HostBlocks pads every host to the size of the largest.
  const bool little_padding =
      Count{layout.hosts()} * layout.largest_host() <= problem.ranks + problem.ranks / 4;
  switch (problem.family) {
    case Family::gather:
    case Family::scatter: return little_padding && flat_algorithm == tree;
    case Family::alltoall:
      return little_padding && problem.ranks > few_ranks &&
             problem.bytes * layout.largest_host() <= copied_in_a_latency;
    case Family::reduce:
    case Family::allreduce:
    // One rule for all three and for every size, since it may decide the brackets.
    case Family::reduce_scatter: return problem.ranks > few_ranks;
    default: return true;
  }
}

std::string_view take_until(std::string_view& text, char separator) {
  const std::size_t end = std::min(text.find(separator), text.size());
  std::string_view word = text.substr(0, end);
  text.remove_prefix(std::min(end + 1, text.size()));
  while (word.starts_with(' ')) word.remove_prefix(1);
  while (word.ends_with(' ')) word.remove_suffix(1);
  return word;
}

Family family_named(std::string_view name) {
  std::string known;
  for (std::size_t index = 0; index < family_count; ++index) {
    if (families[index].name == name) return static_cast<Family>(index);
    known += fmt::format("{}{}", index == 0 ? "" : ", ", families[index].name);
  }
  fail(ErrorClass::arg, "TUTTI_ALGORITHMS names \"{}\", which is none of {}", name, known);
}

Algorithm algorithm_named(Family family, std::string_view name) {
  if (name == name_of(automatic)) return automatic;
  if (name == name_of(flat)) return flat;
  std::string known = fmt::format("{}, {}", name_of(automatic), name_of(flat));
  for (const Algorithm algorithm : algorithms_of(family)) {
    if (name_of(algorithm) == name) return algorithm;
    known += fmt::format(", {}", name_of(algorithm));
  }
  fail(ErrorClass::arg, "TUTTI_ALGORITHMS sets {} to \"{}\", which is none of {}", name_of(family),
       name, known);
}

}  // namespace

std::string_view name_of(Family family) { return families[static_cast<std::size_t>(family)].name; }

std::string_view name_of(Algorithm algorithm) {
  return algorithm_names[static_cast<std::size_t>(algorithm)];
}

std::span<const Algorithm> algorithms_of(Family family) {
  const auto& algorithms = families[static_cast<std::size_t>(family)].algorithms;
  return {algorithms.begin(), std::ranges::find(algorithms, automatic)};
}

Tuning::Tuning(std::string_view forced, bool reproducible) : reproducible_(reproducible) {
  while (!forced.empty()) {
    std::string_view entry = take_until(forced, ',');
    if (entry.empty()) continue;
    const Family family = family_named(take_until(entry, '='));
    forced_[static_cast<std::size_t>(family)] = algorithm_named(family, take_until(entry, ','));
  }
}

Algorithm Tuning::choose(const Problem& problem) const {
  const Algorithm forced = forced_[static_cast<std::size_t>(problem.family)];
  if (forced > board) return forced;
  const Algorithm flat_algorithm = best_flat(problem.family, problem.ranks, problem.bytes);
  if (forced != flat && hierarchy_is_allowed(problem, reproducible_) &&
      (forced == hierarchical || hierarchy_pays(problem, flat_algorithm))) {
    return hierarchical;
  }
  return flat_algorithm;
}

Algorithm best_flat(Family family, int ranks, Count bytes) {
  switch (family) {
    case Family::barrier: return dissemination;
    case Family::bcast:
      if (ranks == 2 || bytes < 2 * long_message || bytes / ranks < 256) return tree;
      // A chain moves the data once where `split` moves it twice, but first has to fill.
      return bytes / ranks >= 8 * long_message ? chain : split;
    case Family::gather:
    case Family::scatter: return ranks <= few_ranks || bytes >= long_message / 4 ? direct : tree;
    case Family::allgather: return bytes >= long_message ? ring : bruck;
    case Family::alltoall: return ranks > few_ranks && bytes <= 256 ? bruck : direct;
    case Family::reduce:
      return ranks == 2 || bytes < 2 * long_message ? tree : long_reduction(ranks, bytes);
    case Family::allreduce: return bytes < long_message ? doubling : long_reduction(ranks, bytes);
    case Family::reduce_scatter:
      return ranks <= few_ranks || bytes / ranks >= long_message ? direct : halving;
    case Family::scan: return bytes / ranks >= long_message ? chain : doubling;
  }
  return automatic;
}

}  // namespace tutti::collective
