#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "sim/network/sharing.hpp"

namespace tutti::sim {

struct Job {
  Nanoseconds start;
  double work, weight, bound;
  std::vector<Sharing::Use> uses;
  double latency = 0;
};

struct Problem {
  std::vector<double> capacities;
  std::vector<Job> jobs;
};

struct Solution {
  std::vector<double> ends;  ///< In seconds.
  Count solved_flows = 0;
};

/// Calls `watch(sharing)` with the rates that hold after each event.
template <class Watch>
Solution solve(const Problem& problem, Tolerance tolerance, Watch watch) {
  Sharing sharing(tolerance);
  for (const double capacity : problem.capacities) sharing.add_resource(capacity);
  EventQueue<Sharing::Token> starts;
  for (Sharing::Token token = 0; const Job& job : problem.jobs) starts.add(job.start, token++);
  Solution solution{std::vector<double>(problem.jobs.size(), -1)};
  std::vector<Sharing::Token> ended;
  for (Nanoseconds time = 0; (time = std::min(sharing.next_time(), starts.next_time())) != never;) {
    watch(sharing);
    ended.clear();
    sharing.advance(time, ended);
    for (const Sharing::Token token : ended) solution.ends[token] = to_seconds(time);
    while (starts.next_time() == time) {
      const Sharing::Token token = starts.take_next();
      const Job& job = problem.jobs[token];
      sharing.add_flow({token, job.work, job.weight, job.bound, job.uses, job.latency});
    }
  }
  solution.solved_flows = sharing.solved_flows();
  return solution;
}

inline Solution solve(const Problem& problem, Tolerance tolerance = {}) {
  return solve(problem, tolerance, [](Sharing& /*sharing*/) {});
}

/// The fraction of a flow's work that is left at a time.
inline double work_left(const Problem& problem, Tolerance tolerance, std::size_t flow,
                        double time) {
  const Job& job = problem.jobs[flow];
  double left = job.work;
  double rate = 0;
  double last = 0;
  solve(problem, tolerance, [&](Sharing& sharing) {
    const double now = std::min(to_seconds(sharing.now()), time);
    left -= rate * (now - std::exchange(last, now));
    rate = 0;
    sharing.visit_flows(job.uses[0].resource, [&](Sharing::Token token, double its_rate) {
      if (token == flow) rate = its_rate;
    });
  });
  return left / job.work;
}

/// The same numbers with every C++ library.
class Dice {
 public:
  explicit Dice(unsigned seed) : random_(seed) {}

  unsigned below(unsigned count) { return static_cast<unsigned>(random_() % count); }
  double between(double low, double high) {
    return low + (high - low) * static_cast<double>(random_()) * 0x1p-32;
  }
  /// Even on a logarithmic scale.
  double spread(double low, double high) { return low * std::pow(high / low, between(0, 1)); }

 private:
  std::mt19937 random_;
};

/// Long flows, and up to 1,000 times shorter ones that start all the while. The seed also picks the
/// number of resources, the length of routes, and whether all cross one backbone.
inline Problem random_mix(unsigned seed, int flows) {
  Dice dice(seed);
  Problem problem;
  const auto resources = static_cast<unsigned>(dice.spread(1, flows / 4.0));
  for (unsigned index = 0; index < resources; ++index) {
    problem.capacities.push_back(dice.spread(5, 30));
  }
  const unsigned most_hops = 1 + dice.below(6);
  const bool has_backbone = dice.below(3) == 0;
  const double long_fraction = dice.between(0.3, 0.9);
  const double shortness = dice.spread(10, 1000);
  const double busy_seconds = flows * long_fraction / (has_backbone ? 2 : resources);
  for (int index = 0; index < flows; ++index) {
    const bool is_long = dice.between(0, 1) < long_fraction;
    Job job{to_nanoseconds(dice.between(0, is_long ? busy_seconds / 8 : busy_seconds)),
            dice.spread(5, 20) / (is_long ? 1 : shortness), dice.spread(0.3, 3),
            dice.below(4) == 0 ? dice.spread(0.05, 5) : 30};
    if (has_backbone) job.uses.push_back({0, 1});
    for (unsigned hops = 1 + dice.below(most_hops); hops > 0; --hops) {
      job.uses.push_back({dice.below(resources), dice.below(4) == 0 ? 0.05F : 1});
    }
    if (dice.below(2) == 0) job.latency = dice.between(0, std::min(to_seconds(job.start), 1.0));
    problem.jobs.push_back(job);
  }
  return problem;
}

}  // namespace tutti::sim
