#include "sim/network/sharing.hpp"

#include <map>

#include "unit/sim/flow_problems.hpp"

namespace tutti::sim {
namespace {

/// Max-min fairness by its definition: raise all open flows until something stops one.
std::vector<double> fair_rates(const Problem& problem, std::vector<std::size_t> open) {
  std::vector<double> rates(problem.jobs.size());
  std::vector<double> rest = problem.capacities;
  while (!open.empty()) {
    std::vector<double> pull(rest.size());
    double step = 1e300;
    for (const std::size_t index : open) {
      const Job& job = problem.jobs[index];
      step = std::min(step, (job.bound - rates[index]) / job.weight);
      for (const Sharing::Use& use : job.uses) pull[use.resource] += use.share * job.weight;
    }
    for (std::size_t index = 0; index < rest.size(); ++index) {
      if (pull[index] > 0) step = std::min(step, rest[index] / pull[index]);
    }
    for (std::size_t index = 0; index < rest.size(); ++index) rest[index] -= step * pull[index];
    std::erase_if(open, [&](std::size_t index) {
      const Job& job = problem.jobs[index];
      rates[index] += step * job.weight;
      return rates[index] > job.bound - 1e-9 ||
             std::ranges::any_of(job.uses, [&](auto use) { return rest[use.resource] < 1e-9; });
    });
  }
  return rates;
}

std::vector<double> solve_naively(const Problem& problem) {
  std::vector<double> ends(problem.jobs.size(), -1);
  std::vector<double> done(problem.jobs.size());
  for (double now = 0; std::ranges::count(ends, -1) > 0;) {
    std::vector<std::size_t> running;
    double next = 1e300;
    for (std::size_t index = 0; index < ends.size(); ++index) {
      const double start = to_seconds(problem.jobs[index].start);
      if (start > now) next = std::min(next, start);
      if (start <= now && ends[index] < 0) running.push_back(index);
    }
    const std::vector<double> rates = fair_rates(problem, running);
    for (const std::size_t index : running) {
      next = std::min(next, now + (problem.jobs[index].work - done[index]) / rates[index]);
    }
    for (const std::size_t index : running) {
      done[index] += rates[index] * (next - now);
      if (done[index] > problem.jobs[index].work - 1e-9) ends[index] = next;
    }
    now = next;
  }
  return ends;
}

Problem small_problem(unsigned seed, unsigned resources) {
  Dice dice(seed);
  Problem problem;
  for (unsigned index = 0; index < resources; ++index) {
    problem.capacities.push_back(dice.between(5, 30));
  }
  for (int index = 0; index < 25; ++index) {
    Job job{to_nanoseconds(dice.between(0, 3)),
            dice.between(1, 20),
            dice.between(0.5, 2),
            dice.between(2, 30),
            {}};
    for (auto count = dice.below(5); count > 0; --count) {
      job.uses.push_back({dice.below(resources), dice.below(3) == 0 ? 0.05F : 1});
    }
    problem.jobs.push_back(job);
  }
  return problem;
}

TEST(Sharing, GivesWhatOneFlowCannotUseToTheOthers) {
  // The first is held to 2 by its own link, so the others split 8 of the 10 by their weights.
  const Problem problem{
      {10, 2},
      {{0, 2, 1, 100, {{0, 1}, {1, 1}}}, {0, 2, 1, 100, {{0, 1}}}, {0, 6, 3, 100, {{0, 1}}}}};
  EXPECT_EQ(solve(problem).ends, (std::vector<double>{1, 1, 1}));
}

void expect_as_defined(const Problem& problem, Tolerance tolerance) {
  const std::vector<double> expected = solve_naively(problem);
  const std::vector<double> ends = solve(problem, tolerance).ends;
  for (std::size_t index = 0; index < ends.size(); ++index) {
    ASSERT_NEAR(ends[index], expected[index], 1e-6) << "flow " << index;
  }
}

TEST(Sharing, AgreesWithTheDefinitionOnFewFlows) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    expect_as_defined(small_problem(seed, 1 + seed % 12), {});
  }
}

TEST(Sharing, AgreesWithTheDefinitionWithNoTolerance) {
  for (unsigned seed = 0; seed < 6; ++seed) {
    SCOPED_TRACE(seed);
    expect_as_defined(random_mix(seed, 150), Tolerance::none());
  }
}

/// The highest load of any resource at any time, as a fraction of its capacity.
double highest_load(const Problem& problem, Tolerance tolerance) {
  double highest = 0;
  std::vector<double> rates;
  std::vector<double> loads;
  solve(problem, tolerance, [&](Sharing& sharing) {
    rates.assign(problem.jobs.size(), 0);
    loads.assign(problem.capacities.size(), 0);
    for (Sharing::Index resource = 0; resource < loads.size(); ++resource) {
      sharing.visit_flows(resource, [&](Sharing::Token flow, double rate) { rates[flow] = rate; });
    }
    for (std::size_t flow = 0; flow < rates.size(); ++flow) {
      if (rates[flow] == 0) continue;
      highest = std::max(highest, rates[flow] / problem.jobs[flow].bound);
      for (const Sharing::Use& use : problem.jobs[flow].uses) {
        loads[use.resource] += use.share * rates[flow] / problem.capacities[use.resource];
      }
    }
    highest = std::max(highest, std::ranges::max(loads));
  });
  return highest;
}

TEST(Sharing, NeverExceedsACapacityOrABound) {
  const Tolerance careless{.exact_flows = 2,
                           .rate = 0.2,
                           .debt = 0.2,
                           .least_wait = 0.2,
                           .most_wait = 0.2,
                           .latency = 0.5};
  for (unsigned seed = 0; seed < 24; ++seed) {
    const Problem problem = random_mix(seed, seed < 22 ? 300 : 1500);
    EXPECT_NEAR(highest_load(problem, seed % 2 == 0 ? Tolerance() : careless), 1, 1e-7)
        << "seed " << seed;
  }
}

/// Each flow ends within 3% of the exact time. Rates may fall a hundredfold as a crowd arrives, and
/// then the last bit of a flow decides its end, for the exact solver too. For such a one, the 3%
/// are of its work: all that is left of it in one solution when it ends in the other.
void expect_within_three_percent(const Problem& problem) {
  const std::vector<double> exact = solve(problem, Tolerance::none()).ends;
  const std::vector<double> ends = solve(problem).ends;
  std::size_t judged_by_work = 0;
  double errors_of_short = 0;
  int short_flows = 0;
  for (std::size_t flow = 0; flow < ends.size(); ++flow) {
    const Job& job = problem.jobs[flow];
    const double error = std::abs(ends[flow] - exact[flow]);
    if (job.work < 5) {
      errors_of_short += error / (exact[flow] - to_seconds(job.start) + job.latency);
      ++short_flows;
    }
    if (error <= 0.03 * exact[flow]) continue;
    ASSERT_LE(++judged_by_work, 1 + ends.size() / 500);
    const Tolerance slower = ends[flow] > exact[flow] ? Tolerance() : Tolerance::none();
    EXPECT_LT(work_left(problem, slower, flow, std::min(ends[flow], exact[flow])), 0.03) << flow;
  }
  EXPECT_LT(errors_of_short / short_flows, 0.03) << "of their own durations, on average";
  EXPECT_NEAR(std::ranges::max(ends) / std::ranges::max(exact), 1, 0.015);
}

TEST(Sharing, StaysWithinThreePercentOfTheExactSolver) {
  for (unsigned seed = 0; seed < 54; ++seed) {
    SCOPED_TRACE(seed);
    expect_within_three_percent(random_mix(seed, seed < 2 ? 2500 : 500));
  }
}

TEST(Sharing, StaysWithinThreePercentWhileALargeCrowdDrains) {
  expect_within_three_percent(random_mix(100, 6000));
}

TEST(Sharing, KeepsShortFlowsCloseAmongManyLongOnes) {
  // The long ones are held back by resource 0, so they leave most of resource 1 to the others.
  Problem problem{{1, 10}, {}};
  for (int index = 0; index < 100; ++index) {
    problem.jobs.push_back({0, 1000, 1, 10, {{0, 1}}});
    if (index % 10 == 0) problem.jobs.back().uses.push_back({1, 1});
  }
  for (int index = 0; index < 40; ++index) {
    problem.jobs.push_back(
        {to_nanoseconds(0.3 * index - index % 3 * 0.2), 2.0 + index % 4, 1, 10, {{1, 1}}});
  }
  const std::vector<double> exact = solve(problem, Tolerance::none()).ends;
  const std::vector<double> ends = solve(problem).ends;
  for (std::size_t index = 100; index < ends.size(); ++index) {
    EXPECT_NEAR(ends[index], exact[index],
                0.03 * (exact[index] - to_seconds(problem.jobs[index].start)));
  }
}

TEST(Sharing, KeepsFewFlowsExactBesideALargeCrowd) {
  const Problem few = small_problem(1, 4);
  Problem all = few;
  all.capacities.push_back(500);
  Dice dice(1);
  for (int index = 0; index < 2000; ++index) {
    all.jobs.push_back({to_nanoseconds(dice.between(0, 3)), dice.between(1, 4), 1, 500, {{4, 1}}});
  }
  const std::vector<double> expected = solve_naively(few);
  const std::vector<double> ends = solve(all).ends;
  for (std::size_t index = 0; index < expected.size(); ++index) {
    EXPECT_NEAR(ends[index], expected[index], 1e-6) << "flow " << index;
  }
}

TEST(Sharing, KeepsWithinCapacityAfterFlowsOfFarGreaterWeight) {
  Dice dice(1);
  Problem problem{{100}, {}};
  for (int index = 0; index < 400; ++index) {
    const bool is_heavy = index % 20 == 0;
    problem.jobs.push_back({to_nanoseconds(dice.between(0, 1)),
                            dice.between(1, 2),
                            dice.between(1, 2) * (is_heavy ? 1e14 : 1),
                            100,
                            {{0, 1}}});
  }
  EXPECT_NEAR(highest_load(problem, {}), 1, 1e-7);
}

TEST(Sharing, DrainsABackboneInFarFewerThanSquareSteps) {
  constexpr int flows = 20'000;
  Dice dice(1);
  Problem problem{{flows}, {}};
  double work = 0;
  for (int index = 0; index < flows; ++index) {
    problem.jobs.push_back(
        {to_nanoseconds(dice.between(0, 0.1)), dice.between(1, 2), 1, flows, {{0, 1}}});
    work += problem.jobs.back().work;
  }
  const Solution solution = solve(problem);
  EXPECT_GE(std::ranges::max(solution.ends), work / flows);
  EXPECT_LT(std::ranges::max(solution.ends), 1.03 * work / flows);
  EXPECT_LT(solution.solved_flows, Count{300} * flows);
}

TEST(EventQueue, KeepsTheOrderOfEntryAtEqualTimes) {
  Dice dice(1);
  EventQueue<int> queue;
  std::multimap<Nanoseconds, int> expected;
  for (int item = 0; item < 30'000; ++item) {
    const Nanoseconds time = dice.below(item % 2 == 0 ? 10 : 1000);
    queue.add(time, item);
    expected.emplace(time, item);
    if (item % 5000 == 4999) {
      queue.remove_if([](int entry) { return entry % 3 == 0; });
      std::erase_if(expected, [](const auto& entry) { return entry.second % 3 == 0; });
    }
    while (!expected.empty() && dice.below(5) < 2) {
      ASSERT_EQ(queue.next_time(), expected.begin()->first);
      ASSERT_EQ(queue.take_next(), expected.begin()->second);
      expected.erase(expected.begin());
    }
    ASSERT_EQ(queue.size(), expected.size());
  }
}

}  // namespace
}  // namespace tutti::sim
