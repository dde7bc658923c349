#include "sim/network/network.hpp"

#include <gtest/gtest.h>

#include <numeric>
#include <random>

#include "base/error.hpp"

namespace tutti::sim {
namespace {

struct Job {
  Nanoseconds start;
  double work, weight, bound;
  std::vector<Sharing::Use> uses;
};

struct Problem {
  std::vector<double> capacities;
  std::vector<Job> jobs;
};

template <class Simulator>
std::vector<double> run_to_end(Simulator& simulator, std::size_t flows) {
  std::vector<double> ends(flows, -1);
  for (Nanoseconds time = 0; (time = simulator.next_time()) != never;) {
    std::vector<Sharing::Token> ended;
    simulator.advance(time, ended);
    for (const Sharing::Token token : ended) ends[token] = to_seconds(time);
  }
  return ends;
}

std::vector<double> solve(const Problem& problem, Sharing sharing) {
  for (const double capacity : problem.capacities) sharing.add_resource(capacity);
  for (Sharing::Token token = 0; const Job& job : problem.jobs) {
    sharing.add_flow(job.start, {token++, job.work, job.weight, job.bound, job.uses});
  }
  return run_to_end(sharing, problem.jobs.size());
}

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

Problem random_problem(unsigned seed, int resources, int jobs) {
  std::mt19937 random(seed);
  const auto between = [&](double low, double high) {
    return std::uniform_real_distribution(low, high)(random);
  };
  Problem problem;
  for (int index = 0; index < resources; ++index) problem.capacities.push_back(between(5, 30));
  for (int index = 0; index < jobs; ++index) {
    Job job{to_nanoseconds(between(0, 3)), between(1, 20), between(0.5, 2), between(2, 30), {}};
    for (auto count = random() % 5; count > 0; --count) {
      job.uses.push_back({static_cast<int>(random() % resources), random() % 3 == 0 ? 0.05 : 1});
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
  EXPECT_EQ(solve(problem, Sharing()), (std::vector<double>{1, 1, 1}));
}

TEST(Sharing, AgreesWithTheDefinition) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    const Problem problem = random_problem(seed, 1 + static_cast<int>(seed % 12), 25);
    const std::vector<double> expected = solve_naively(problem);
    const std::vector<double> ends = solve(problem, Sharing());
    for (std::size_t index = 0; index < ends.size(); ++index) {
      ASSERT_NEAR(ends[index], expected[index], 1e-6) << "seed " << seed << ", flow " << index;
    }
  }
}

TEST(Sharing, StaysCloseWhenItCollectsChanges) {
  for (unsigned seed = 0; seed < 6; ++seed) {
    const Problem problem = random_problem(seed, 1 << seed, 400);
    const std::vector<double> exact = solve(problem, Sharing(problem.jobs.size()));
    const std::vector<double> ends = solve(problem, Sharing());
    const auto sum = [](const auto& times) { return std::reduce(times.begin(), times.end()); };
    EXPECT_NE(ends, exact);
    EXPECT_NEAR(sum(ends) / sum(exact), 1, 0.02) << "seed " << seed;
    EXPECT_NEAR(std::ranges::max(ends) / std::ranges::max(exact), 1, 0.02) << "seed " << seed;
  }
}

TEST(Sharing, KeepsShortFlowsExactAmongManyLongOnes) {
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
  const std::vector<double> exact = solve(problem, Sharing(problem.jobs.size()));
  const std::vector<double> ends = solve(problem, Sharing());
  for (std::size_t index = 100; index < ends.size(); ++index)
    EXPECT_NEAR(ends[index], exact[index], 1e-6);
}

struct Message {
  int from, to;
  Count bytes;
};

/// On a flat machine with links of 1 GB/s and 5 us, so that a route has 10 us.
std::vector<double> times_of(const std::vector<Message>& messages, const char* model,
                             Noise noise = {}, double latency = 5e-6) {
  const auto machine = machine::build(machine::Shape::parse("flat:4"), {.link = {1e9, latency}});
  Network network(*machine, Model::named(model), noise);
  for (Network::Token token = 0; const Message& message : messages) {
    network.transfer(token++, message.from, message.to, message.bytes - 16);
  }
  return run_to_end(network, messages.size());
}

TEST(Network, TimesALoneMessageByTheModelsFactors) {
  EXPECT_NEAR(times_of({{0, 1, 1'000'000}}, "cm02")[0], 10e-6 + 1e-3, 2e-9);
  EXPECT_NEAR(times_of({{0, 1, 1'000'000}}, "lv08")[0], 13.01 * 10e-6 + 1e-3 / 0.97, 2e-9);
  EXPECT_NEAR(times_of({{0, 1, 257}}, "smpi")[0], 2.01467 * 10e-6 + 257e-9 / 0.812084, 2e-9);
  EXPECT_NEAR(times_of({{0, 1, 258}}, "smpi")[0], 1.95341 * 10e-6 + 258e-9 / 0.338112, 2e-9);
  EXPECT_NEAR(times_of({{2, 2, 1'000'000}}, "cm02")[0], 0.2e-6 + 1e-4, 2e-9);
}

TEST(Network, SharesLinksAndLoadsTheWayBack) {
  EXPECT_NEAR(times_of({{1, 0, 1'000'000}, {2, 0, 1'000'000}}, "cm02")[1], 10e-6 + 2e-3, 2e-9);
  EXPECT_NEAR(times_of({{1, 0, 1'000'000}, {0, 1, 1'000'000}}, "cm02")[1], 10e-6 + 1.05e-3, 2e-9);
  EXPECT_NEAR(times_of({{1, 0, 1'000'000}, {2, 3, 1'000'000}}, "cm02")[1], 10e-6 + 1e-3, 2e-9);
}

TEST(Network, CapsAFlowAtAWindowForEachRoundTrip) {
  EXPECT_NEAR(times_of({{0, 1, 4 * mebibyte}}, "cm02", {}, 0.05)[0], 0.1 + 0.2, 2e-9);
}

TEST(Network, DelaysByTheSeed) {
  const std::vector<Message> messages(1001, {3, 3, 16});
  std::vector<double> times = times_of(messages, "cm02", {.seed = 7, .jitter = 10});
  EXPECT_EQ(times, times_of(messages, "cm02", {.seed = 7, .jitter = 10}));
  EXPECT_NE(times, times_of(messages, "cm02", {.seed = 8, .jitter = 10}));
  std::ranges::sort(times);
  EXPECT_GE(times.front(), 0.2e-6);
  EXPECT_NEAR(times[500], 11 * 0.2e-6, 0.4e-6);
}

TEST(Model, TakesAPlatformsSettings) {
  const std::vector<machine::Property> properties{{"smpi/bw-factor", "100:3; 0:2", 1},
                                                  {"network/model", "LV08", 2},
                                                  {"network/crosstraffic", "no", 3},
                                                  {"tracing/filename", "x", 4}};
  const Model model = Model::configured({}, "p.xml", properties);
  EXPECT_EQ(model.latency.at(1), 13.01);
  EXPECT_EQ(model.bandwidth.at(100), 2);
  EXPECT_EQ(model.bandwidth.at(101), 3);
  EXPECT_EQ(model.reverse_load, 0);
  EXPECT_EQ(Model::configured("cm02", "p.xml", properties).latency.at(1), 1);
}

TEST(Model, ReadsOrRefusesEveryMutationOfASetting) {
  std::mt19937 random(1);
  int refused = 0;
  for (int round = 0; round < 5000; ++round) {
    std::string text = "65472:0.94;257:1e1;0:2";
    for (auto edits = random() % 3; edits > 0; --edits) {
      text[random() % text.size()] = ":;-e.09 n"[random() % 9];
    }
    try {
      const machine::Property property{"smpi/lat-factor", text, 7};
      const double factor = Model::configured({}, "p.xml", {&property, 1}).latency.at(300);
      EXPECT_TRUE(factor > 0 && factor <= 1e15) << text;
    } catch (const Error& error) {
      EXPECT_TRUE(std::string_view(error.what()).starts_with("p.xml:7: smpi/lat-factor: "));
      ++refused;
    }
  }
  EXPECT_GT(refused, 500);
  EXPECT_LT(refused, 4500);
}

}  // namespace
}  // namespace tutti::sim
