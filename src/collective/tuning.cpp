#include "collective/tuning.hpp"

#include <algorithm>
#include <string>

#include "base/error.hpp"
#include "base/types.hpp"
#include "collective/host_layout.hpp"
#include "collective/planner.hpp"

namespace tutti::collective {
namespace {

using enum Algorithm;

struct FamilyInfo {
  std::string_view name;
  std::array<Algorithm, 7> algorithms;  ///< Padded with `automatic`.
};

constexpr std::array<FamilyInfo, family_count> families{{
    {"barrier", {board, dissemination, hierarchical}},
    {"bcast", {board, tree, knomial, chain, split, doubling, hierarchical}},
    {"gather", {board, tree, direct, hierarchical}},
    {"scatter", {board, tree, direct, hierarchical}},
    {"allgather", {board, bruck, doubling, ring, hierarchical}},
    {"alltoall", {board, bruck, direct, hierarchical}},
    {"reduce", {board, tree, halving, split, hierarchical}},
    {"allreduce", {board, doubling, halving, split, hierarchical}},
    {"reduce_scatter", {board, halving, direct, hierarchical}},
    {"scan", {board, doubling, direct, chain}},
}};

constexpr std::array<std::string_view, 14> algorithm_names{
    "auto",  "flat",  "hierarchical", "board", "dissemination", "tree",     "knomial",
    "chain", "split", "direct",       "bruck", "ring",          "doubling", "halving"};

bool is_reduction(Family family) {
  return family == Family::reduce || family == Family::allreduce ||
         family == Family::reduce_scatter;
}

bool hierarchy_is_allowed(const Problem& problem, bool reproducible) {
  if (problem.layout == nullptr || problem.family == Family::scan) return false;
  return !is_reduction(problem.family) || problem.layout->keeps_brackets() ||
         (problem.commutative && !reproducible);
}

/// A chain sets other brackets than the other scans, so its choice is part of the result.
bool must_ignore_hosts(const Problem& problem, bool reproducible) {
  return problem.family == Family::scan && (reproducible || !problem.commutative);
}

Hierarchy hierarchy_for(const Problem& problem, Algorithm forced, bool reproducible) {
  if (forced == flat || !hierarchy_is_allowed(problem, reproducible)) return Hierarchy::never;
  if (forced == hierarchical) return Hierarchy::always;
  const HostLayout& layout = *problem.layout;
  // With fewer ranks, the steps inside the hosts save no step across them.
  if (problem.ranks < 2 * layout.hosts()) return Hierarchy::never;
  if (!is_reduction(problem.family) || layout.keeps_brackets()) return Hierarchy::if_faster;
  // One rule for all three reductions and for every size, since it decides the brackets.
  return problem.ranks > few_ranks ? Hierarchy::always : Hierarchy::never;
}

Crowd crowd_of(const Problem& problem) {
  if (problem.layout == nullptr) {
    return problem.rails > 0 ? Crowd::on_a_host_each(problem.ranks, problem.rails)
                             : Crowd::on_one_host(problem.ranks);
  }
  const HostLayout& layout = *problem.layout;
  return {.ranks = problem.ranks,
          .hosts = layout.hosts(),
          .width = layout.largest_host(),
          .least_width = layout.smallest_host(),
          .order = layout.is_consecutive()   ? Crowd::Order::blocks
                   : layout.is_round_robin() ? Crowd::Order::round_robin
                                             : Crowd::Order::scattered};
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

struct Tuning::Plan : collective::Plan {};

/// Estimates take microseconds, and programs repeat their calls.
struct Tuning::RecentPlans {
  struct Entry {
    Question question;
    bool by_thresholds = false;
    Plan plan;
  };

  Entry& entry_for(const Question& question) {
    const auto key = static_cast<std::uint64_t>(question.bytes) ^
                     static_cast<std::uint64_t>(question.crowd.ranks) << 32 ^
                     static_cast<std::uint64_t>(question.hierarchy) << 52 ^
                     static_cast<std::uint64_t>(question.family) << 56;
    return entries[key * 0x9e37'79b9'7f4a'7c15 >> 59];
  }

  std::array<Entry, 32> entries;
};

Tuning::Tuning(std::string_view forced, bool reproducible, const CostModel* simulated)
    : reproducible_(reproducible), simulated_(simulated) {
  while (!forced.empty()) {
    std::string_view entry = take_until(forced, ',');
    if (entry.empty()) continue;
    const Family family = family_named(take_until(entry, '='));
    forced_[static_cast<std::size_t>(family)] = algorithm_named(family, take_until(entry, ','));
  }
}

Tuning::~Tuning() = default;

Algorithm Tuning::choose(const Problem& problem) const {
  const Algorithm forced = forced_[static_cast<std::size_t>(problem.family)];
  return forced > board ? forced : plan(problem, forced).algorithm;
}

bool Tuning::goes_host_by_host(const Problem& problem) const {
  return plan(problem, automatic).goes_host_by_host;
}

int Tuning::rails(const Problem& problem) const { return plan(problem, automatic).rails; }

Tuning::Plan Tuning::plan(const Problem& problem, Algorithm forced) const {
  Question question{problem.family, hierarchy_for(problem, forced, reproducible_),
                    crowd_of(problem), problem.bytes};
  if (problem.measured != nullptr && question.crowd.hosts > 1)
    question.measured = *problem.measured;
  const bool by_thresholds = problem.group_ranks <= few_ranks ||
                             must_ignore_hosts(problem, reproducible_) ||
                             !can_estimate(question.crowd, simulated_ != nullptr);
  Plan plan;
  if (by_thresholds && !question.measured) {
    plan = {plan_by_thresholds(question)};
  } else {
    if (!recent_) recent_ = std::make_unique<RecentPlans>();
    RecentPlans::Entry& entry = recent_->entry_for(question);
    if (entry.question != question || entry.by_thresholds != by_thresholds) {
      entry = {
          question,
          by_thresholds,
          {by_thresholds ? plan_by_thresholds(question) : plan_by_estimates(question, simulated_)}};
    }
    plan = entry.plan;
  }
  // Data that is too short for a chain of all ranks does not make up for the network's latency at
  // each step of a chain of leaders either.
  const bool among_leaders = problem.rails > 0 && problem.ranks < problem.group_ranks;
  if (by_thresholds && among_leaders && plan.algorithm == chain) plan.algorithm = split;
  return plan;
}

}  // namespace tutti::collective
