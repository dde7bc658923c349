#include "collective/planner.hpp"

#include <algorithm>
#include <bit>
#include <limits>

namespace tutti::collective {
namespace {

/// From this size on, a message's bytes cost more than its latency, so more messages do no harm.
/// Between hosts, a measured size takes its place.
constexpr Count long_message_inside = 16 * kibibyte;
/// A rank copies this much in about the time that a message inside its host costs.
constexpr Count copied_in_a_latency = 4 * kibibyte;
/// An exchange between all pairs holds requests and peers for all its messages at once, and they
/// grow with the square of the ranks. Beyond the first number of short messages it has to save a
/// good part of the time, and beyond the second it is ruled out: a simulation would need gigabytes.
constexpr Count many_short_messages = Count{256} * 256;
constexpr Count most_short_messages = Count{512} * 512;
constexpr Count least_saving_percent = 15;

/// A root may send less than the others have room for. Below the first size that has to work, so
/// all such broadcasts go down the same tree, which is chosen for the second size.
constexpr Count shortest_long_bcast = 32 * kibibyte;
constexpr Count usual_short_bcast = 4 * kibibyte;

/// Of what one rank holds. Beyond it latencies are next to nothing, and sums could overflow.
constexpr Count most_estimated_bytes = Count{1} << 40;

bool is_short_bcast(Family family, Count bytes) {
  return family == Family::bcast && bytes < shortest_long_bcast;
}

// Halving pays for a rank count that is no power of two with two more transfers of the whole
// vector.
Algorithm long_reduction(int ranks, Count bytes, Count long_message) {
  const bool power_of_two = std::has_single_bit(static_cast<unsigned>(ranks));
  return !power_of_two && bytes / ranks >= long_message ? Algorithm::split : Algorithm::halving;
}

Algorithm flat_by_thresholds(Family family, int ranks, Count bytes, Count long_message) {
  using enum Algorithm;
  switch (family) {
    case Family::barrier: return dissemination;
    case Family::bcast:
      if (is_short_bcast(family, bytes)) return tree;
      if (ranks == 2 || bytes < 2 * long_message || bytes / ranks < 256) return tree;
      // A chain moves the data once where `split` moves it twice, but first has to fill.
      return bytes / ranks >= 8 * long_message ? chain : split;
    case Family::gather:
    case Family::scatter: return ranks <= few_ranks || bytes >= long_message / 4 ? direct : tree;
    case Family::allgather: return bytes >= long_message ? ring : bruck;
    case Family::alltoall: return ranks > few_ranks && bytes <= 256 ? bruck : direct;
    case Family::reduce:
      return ranks == 2 || bytes < 2 * long_message ? tree
                                                    : long_reduction(ranks, bytes, long_message);
    case Family::allreduce:
      return bytes < long_message ? doubling : long_reduction(ranks, bytes, long_message);
    case Family::reduce_scatter:
      return ranks <= few_ranks || bytes / ranks >= long_message ? direct : halving;
    // The two set different brackets, so no measurement may move this threshold.
    case Family::scan: return bytes / ranks >= long_message_inside ? chain : doubling;
  }
  return automatic;
}

/// The same thresholds, for the size from which a message between the hosts counts as long.
Algorithm flat_by_measurement(const Question& question) {
  using enum Algorithm;
  const Family family = question.family;
  const Crowd& crowd = question.crowd;
  const Count long_message = question.measured->message;
  // So short a ring has no more rounds than the others, and needs no packed copy.
  if (family == Family::allgather && crowd.ranks <= 3) return ring;
  if (family != Family::allreduce) {
    return flat_by_thresholds(family, crowd.ranks, question.bytes, long_message);
  }
  // Between two ranks, halving sends as many bytes as doubling, and saves only arithmetic.
  const Count bytes = std::min(question.bytes, most_estimated_bytes);
  const CostModel costs = switched_cluster(*question.measured);
  const Algorithm in_parts = long_reduction(crowd.ranks, bytes, long_message);
  if (estimate(costs, crowd, family, doubling, bytes) <=
      estimate(costs, crowd, family, in_parts, bytes)) {
    return doubling;
  }
  // For two ranks, `split` is halving in rounds, whose operands are reduced while still in the
  // cache.
  return crowd.ranks == 2 ? split : in_parts;
}

/// Among few ranks, only these save steps across the hosts.
bool hierarchy_pays_for_few(const Question& question, Algorithm flat_algorithm,
                            Count long_message) {
  const Crowd& crowd = question.crowd;
  if (crowd.ranks <= few_ranks / 2) return false;
  // Dealt in turn to a power of two of equal hosts, ranks that double their distance take the steps
  // that move the most data inside the hosts by themselves.
  const bool flat_follows_hosts = crowd.order == Crowd::Order::round_robin &&
                                  std::has_single_bit(static_cast<unsigned>(crowd.hosts)) &&
                                  crowd.least_width == crowd.width;
  switch (question.family) {
    case Family::barrier: return true;
    case Family::bcast: return !flat_follows_hosts || flat_algorithm != Algorithm::split;
    case Family::allgather:
      return !flat_follows_hosts || flat_algorithm != Algorithm::bruck ||
             question.bytes * crowd.ranks < long_message;
    default: return false;
  }
}

Count blocks_at_a_rank(Family family, const Crowd& crowd) {
  switch (family) {
    case Family::gather:
    case Family::scatter:
    case Family::allgather: return crowd.ranks;
    case Family::alltoall: return Count{crowd.ranks} * crowd.width;
    default: return 1;
  }
}

/// Of an exchange between all pairs. Zero for any other algorithm.
Count short_messages_of(Family family, Algorithm algorithm, int ranks, Count bytes) {
  if (family == Family::scan) return algorithm == Algorithm::direct ? Count{ranks} * ranks / 2 : 0;
  const bool between_all_pairs = family == Family::reduce_scatter
                                     ? algorithm == Algorithm::direct
                                     : algorithm == Algorithm::split && family != Family::bcast;
  if (!between_all_pairs || bytes / ranks >= long_message_inside) return 0;
  return Count{ranks} * (family == Family::reduce_scatter ? ranks : owners_of(bytes, ranks));
}

}  // namespace

Plan plan_by_thresholds(const Question& question) {
  const auto& [family, hierarchy, crowd, bytes, measured] = question;
  const Count long_message = measured ? measured->message : long_message_inside;
  const Algorithm flat = measured ? flat_by_measurement(question)
                                  : flat_by_thresholds(family, crowd.ranks, bytes, long_message);
  const bool uses_levels =
      hierarchy == Hierarchy::always ||
      (hierarchy == Hierarchy::if_faster && hierarchy_pays_for_few(question, flat, long_message));
  // A shorter part would be sent whole in every round across the hosts, instead of in halves.
  const auto rails =
      static_cast<int>(std::clamp<Count>(bytes / long_message, 1, crowd.least_width));
  return {uses_levels ? Algorithm::hierarchical : flat,
          flat == Algorithm::chain || flat == Algorithm::ring, rails};
}

Plan plan_by_estimates(const Question& question, const CostModel* simulated) {
  if (simulated != nullptr) return Planner(*simulated, true).plan(question);
  const CostModel costs = switched_cluster(question.measured.value_or(unmeasured_link));
  const Planner planner(costs, false);
  return question.family == Family::scan ? planner.plan_real_scan(question)
                                         : planner.plan(question);
}

// A chain sets other brackets than the other two, so no measurement may decide for or against it.
Plan Planner::plan_real_scan(const Question& question) const {
  const Crowd& crowd = question.crowd;
  const Count bytes = std::min(question.bytes, most_estimated_bytes);
  const CostModel fixed = switched_cluster(unmeasured_link);
  if (estimate(fixed, crowd, Family::scan, Algorithm::chain, bytes) <
      estimate(fixed, crowd, Family::scan, Algorithm::doubling, bytes)) {
    return {Algorithm::chain};
  }
  return best_flat(Family::scan, crowd, bytes, Algorithm::chain).plan;
}

Plan Planner::plan(const Question& question) const {
  const auto& [family, hierarchy, crowd, asked_bytes, measured] = question;
  const Count bytes =
      is_short_bcast(family, asked_bytes)
          ? usual_short_bcast
          : std::min(asked_bytes, most_estimated_bytes / blocks_at_a_rank(family, crowd));
  const Bid flat = best_flat(family, crowd, bytes);
  if (crowd.hosts == 1 || crowd.hosts == crowd.ranks || family == Family::scan) return flat.plan;
  Bid levels = best_hierarchical(family, crowd, bytes);
  if (hierarchy == Hierarchy::never ||
      (hierarchy == Hierarchy::if_faster && flat.time < levels.time)) {
    levels.plan.algorithm = flat.plan.algorithm;
  }
  return levels.plan;
}

Planner::Bid Planner::best_flat(Family family, const Crowd& crowd, Count bytes,
                                Algorithm excluded) const {
  if (!can_estimate(crowd, is_simulated_)) {
    const Algorithm algorithm = flat_by_thresholds(family, crowd.ranks, bytes, long_message_inside);
    if (!is_simulated_) {
      // The data goes onto the board and off it.
      const Count read =
          family == Family::allgather || family == Family::gather || family == Family::scatter
              ? crowd.ranks * bytes
              : bytes;
      return {{algorithm},
              (copied_in_a_latency + bytes + read) * costs_.inside_host.load_percent / 100};
    }
    return {{algorithm}, estimate(costs_, crowd, family, algorithm, bytes)};
  }
  if (is_short_bcast(family, bytes)) {
    const auto time = [&](Algorithm tree, Count size) {
      return estimate(costs_, crowd, family, tree, size);
    };
    const Algorithm tree =
        time(Algorithm::knomial, usual_short_bcast) < time(Algorithm::tree, usual_short_bcast)
            ? Algorithm::knomial
            : Algorithm::tree;
    return {{tree}, time(tree, bytes)};
  }
  Bid best{{}, std::numeric_limits<Count>::max()};
  for (const Algorithm algorithm : algorithms_of(family)) {
    const Count messages = short_messages_of(family, algorithm, crowd.ranks, bytes) * crowd.abreast;
    if (algorithm <= Algorithm::board || algorithm == excluded || messages > most_short_messages)
      continue;
    // With fewer elements than ranks, all work falls on a few. Only free messages make that pay.
    const bool is_lopsided =
        messages > 0 && family != Family::scan && owners_of(bytes, crowd.ranks) < crowd.ranks;
    if (is_lopsided && costs_.per_message > 0) continue;
    Count time = estimate(costs_, crowd, family, algorithm, bytes);
    if (messages > many_short_messages) time += time / 100 * least_saving_percent;
    if (time < best.time) best = {{algorithm}, time};
  }
  return best;
}

Planner::Bid Planner::best_hierarchical(Family family, const Crowd& crowd, Count bytes) const {
  Bid best{{Algorithm::hierarchical}, two_levels(family, crowd, bytes)};
  const auto consider = [&](Plan plan, Count time) {
    if (time < best.time) best = {plan, time};
  };
  if (is_short_bcast(family, bytes)) return best;
  if ((family == Family::bcast || family == Family::allgather) && bytes > 0) {
    Crowd by_host = crowd;
    by_host.order = Crowd::Order::blocks;
    const Algorithm circle = family == Family::bcast ? Algorithm::chain : Algorithm::ring;
    consider({Algorithm::hierarchical, true}, estimate(costs_, by_host, family, circle, bytes));
  } else if (family == Family::allreduce) {
    const auto most = static_cast<int>(std::min<Count>(crowd.least_width, bytes / 8));
    for (int rails = most; rails > 1; rails /= 2) {
      consider({Algorithm::hierarchical, false, rails}, on_rails(crowd, bytes, rails));
    }
  }
  return best;
}

Count Planner::two_levels(Family family, const Crowd& crowd, Count bytes) const {
  using enum Family;
  const auto inside = [&](Family step, Count size) {
    return best_flat(step, Crowd::on_one_host(crowd.width), size).time;
  };
  const auto across = [&](Family step, Count size) {
    return best_flat(step, Crowd::on_a_host_each(crowd.hosts), size).time;
  };
  // The `v` forms have no choice.
  const auto directly = [&](Family step, Count size) {
    return estimate(costs_, Crowd::on_one_host(crowd.width), step, Algorithm::direct, size);
  };
  const Count share = crowd.width * bytes;
  switch (family) {
    case barrier:
      return inside(is_simulated_ ? gather : barrier, 0) + across(barrier, 0) + inside(bcast, 0);
    case gather:
    case scatter: return inside(family, bytes) + across(family, share);
    case allgather:
      return directly(gather, bytes) + inside(bcast, crowd.ranks * bytes) +
             estimate(costs_, Crowd::on_a_host_each(crowd.hosts), family, Algorithm::bruck, share);
    case alltoall:
      return inside(gather, crowd.hosts * share) + across(alltoall, crowd.width * share) +
             inside(scatter, crowd.hosts * share);
    case allreduce: return inside(reduce, bytes) + across(allreduce, bytes) + inside(bcast, bytes);
    case reduce_scatter:
      return inside(reduce, bytes) + across(family, bytes) + directly(scatter, bytes / crowd.ranks);
    default: return inside(family, bytes) + across(family, bytes);
  }
}

Count Planner::on_rails(const Crowd& crowd, Count bytes, int rails) const {
  const Crowd host = Crowd::on_one_host(crowd.width);
  return best_flat(Family::reduce_scatter, host, bytes * crowd.width / rails).time +
         best_flat(Family::allreduce, Crowd::on_a_host_each(crowd.hosts, rails), bytes / rails)
             .time +
         best_flat(Family::allgather, host, bytes / rails).time;
}

}  // namespace tutti::collective
