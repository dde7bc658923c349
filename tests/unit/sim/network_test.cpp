#include "sim/network/network.hpp"

#include "sim/network/presets.hpp"
#include "unit/base/refusal.hpp"
#include "unit/sim/flow_problems.hpp"

namespace tutti::sim {
namespace {

std::vector<double> run_to_end(Network& network, std::size_t flows) {
  std::vector<double> ends(flows, -1);
  for (Nanoseconds time = 0; (time = network.next_time()) != never;) {
    std::vector<Network::Token> ended;
    network.advance(time, ended);
    for (const Network::Token token : ended) ends[token] = to_seconds(time);
  }
  return ends;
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

TEST(Network, DoesNotDependOnTheOrderOfCalls) {
  const auto machine = machine::build(machine::Shape::parse("torus:4x4x4"), {});
  Dice dice(1);
  std::vector<Message> messages;
  for (int from = 0; from < 64; ++from) {
    for (int step = 1; step < 64; step += 5) {
      messages.push_back({from, (from + step) % 64, static_cast<Count>(dice.spread(1, 1e6))});
    }
  }
  const auto times_by = [&](std::size_t stride) {
    Network network(*machine, Model::named("smpi"), {});
    for (std::size_t count = 0; count < messages.size(); ++count) {
      const std::size_t index = count * stride % messages.size();
      network.transfer(index, messages[index].from, messages[index].to, messages[index].bytes);
    }
    return run_to_end(network, messages.size());
  };
  EXPECT_EQ(times_by(1), times_by(331));
}

struct Exchange {
  double seconds;
  double solves_per_message;
};

/// Each host sends 256 bytes to every other, and has `window` messages under way.
Exchange all_to_all(const char* shape, int window, Tolerance tolerance = {}) {
  const auto machine = machine::build(machine::Shape::parse(shape), {.link = {10e9, 125e-9}});
  const int hosts = machine->host_count();
  Network network(*machine, Model::named("smpi"), {}, tolerance);
  std::vector<int> sent(hosts);
  const auto send_next = [&](int from) {
    if (++sent[from] >= hosts) return;
    network.transfer(sent[from] * hosts + from, from, (from + sent[from]) % hosts, 256);
  };
  for (int count = 0; count < window * hosts; ++count) send_next(count % hosts);
  Nanoseconds now = 0;
  for (std::vector<Network::Token> ended; network.next_time() != never; ended.clear()) {
    now = network.next_time();
    network.advance(now, ended);
    for (const Network::Token token : ended) send_next(static_cast<int>(token % hosts));
  }
  return {to_seconds(now), static_cast<double>(network.solved_flows()) / hosts / (hosts - 1)};
}

TEST(Network, SolvesEachMessageOfAnAllToAllOnlyAFewDozenTimes) {
  const Exchange exchange = all_to_all("torus:8x8x4", 16);
  EXPECT_GT(exchange.solves_per_message, 1);
  EXPECT_LT(exchange.solves_per_message, 40);
}

TEST(Network, TimesAnAllToAllAsTheExactSolverDoes) {
  const double exact = all_to_all("torus:10x10", 16, Tolerance::none()).seconds;
  EXPECT_NEAR(all_to_all("torus:10x10", 16).seconds / exact, 1, 0.03);
}

TEST(Network, FailsRatherThanPassTheLongestTime) {
  const auto machine = machine::build(machine::Shape::parse("flat:4"), {.link = {1, 0}});
  const auto run = [&](int messages, Count bytes) {
    Network network(*machine, Model::named("cm02"), {});
    for (int index = 0; index < messages; ++index) network.transfer(index, 1 + index, 0, bytes);
    return run_to_end(network, messages)[0];
  };
  EXPECT_NEAR(run(1, 2'000'000'000), 2e9, 20);
  EXPECT_REFUSED(run(1, 4'000'000'000), other, "would pass its limit of 97 years");
  EXPECT_REFUSED(run(2, 2'000'000'000), other, "would pass its limit");
}

TEST(Network, GivesThePublishedFiguresOfAPreset) {
  for (const char* name : {"ethernet-100g", "infiniband-hdr", "infiniband-ndr", "Slingshot-11"}) {
    const Preset& preset = Preset::named(name);
    const auto machine =
        machine::build(machine::Shape::parse("fattree:2x2"), {.link = preset.link()});
    const Model model = preset.model();
    const auto time_of = [&](int to, Count bytes) {
      Network network(*machine, model, {});
      network.transfer(0, 0, to, bytes);
      return model.overheads.send.at(bytes) + run_to_end(network, 1)[0] +
             model.overheads.receive.at(bytes);
    };
    EXPECT_NEAR(time_of(1, 1), preset.latency, 3e-9) << name;
    EXPECT_NEAR(time_of(2, 1), preset.latency + 2 * preset.switch_latency, 3e-9) << name;
    EXPECT_NEAR(64e6 / time_of(1, 64'000'000) / preset.bandwidth, 1, 0.005) << name;
  }
  EXPECT_REFUSED(Preset::named("myrinet"), arg, "use one of ethernet-100g, infiniband-hdr");
}

/// Hosts a and b, which the link l joins. The name of a profile is its text, with ; between lines.
std::unique_ptr<machine::Machine> pair_with(std::string_view link, std::string_view host_a = "") {
  const std::string text = fmt::format(R"(<platform version="4.1"><zone id="z" routing="Full">
      <host id="a" speed="1Gf" core="4" {}><disk read_bw="200Bps" write_bw="100Bps"/></host>
      <host id="b" speed="1Gf"/><link id="l" bandwidth="100Bps" {}/>
      <route src="a" dst="b"><link_ctn id="l"/></route></zone></platform>)",
                                       host_a, link);
  return machine::read_platform("p.xml", text, [](std::string name) {
    std::ranges::replace(name, ';', '\n');
    return name;
  });
}

void expect_times(const std::vector<double>& times, const std::vector<double>& expected) {
  ASSERT_EQ(times.size(), expected.size());
  for (std::size_t index = 0; index < times.size(); ++index) {
    EXPECT_NEAR(times[index], expected[index], 1e-8) << index;
  }
}

std::vector<double> times_of_work(const machine::Machine& machine,
                                  const std::vector<std::pair<int, Work>>& works,
                                  std::optional<double> file_bandwidth = {}) {
  Network network(machine, {.file_bandwidth = file_bandwidth}, {});
  for (Network::Token token = 0; const auto& [host, work] : works) {
    network.start_work(token++, host, work);
  }
  return run_to_end(network, works.size());
}

constexpr Count one_second = 1'000'000'000;

TEST(Network, SharesCoresByWhatEachWorkCanUse) {
  using enum Work::Kind;
  const auto machine = pair_with("");
  expect_times(
      times_of_work(*machine, {{0, {compute, 6 * one_second, 3}}, {0, {compute, one_second, 1}}}),
      {2, 1});
  expect_times(times_of_work(*machine, {{0, {compute, 8 * one_second, 8}}}), {2});
  expect_times(times_of_work(*machine, {{0, {compute, 6 * one_second, 6}},
                                        {0, {compute, 2 * one_second, 2}}}),
               {2, 2});
}

TEST(Network, TimesFilesOnADiskOrElseOnTheSharedFileSystem) {
  using enum Work::Kind;
  const auto machine = pair_with("");
  expect_times(times_of_work(*machine, {{0, {read, 400}}}, 10), {2});
  expect_times(times_of_work(*machine, {{0, {write, 100}}, {0, {write, 300}}}), {2, 4});
  expect_times(times_of_work(*machine, {{0, {write, 100}}, {0, {read, 300}}}), {1, 2});
  expect_times(times_of_work(*machine, {{1, {write, 10}}, {1, {read, 30}}}, 10), {2, 4});
  expect_times(times_of_work(*machine, {{1, {write, 10}}}), {0});
}

TEST(Network, FollowsAProfileOfSpeed) {
  const auto machine = pair_with("", "speed_file='1 0.5;2 0;3 1'");
  EXPECT_TRUE(machine->has_varying_speed(0));
  EXPECT_FALSE(machine->has_varying_speed(1));
  expect_times(times_of_work(*machine, {{0, {Work::Kind::compute, 2 * one_second, 1}}}), {3.5});
}

/// Of messages from a to b that all start at one time.
std::vector<double> times_over(std::string_view link, const std::vector<Count>& sizes,
                               double start = 0) {
  const auto machine = pair_with(link);
  Network network(*machine, {.window_bytes = 0, .reverse_load = 0, .envelope_bytes = 0}, {});
  std::vector<Network::Token> ended;
  network.advance(to_nanoseconds(start), ended);
  for (Network::Token token = 0; const Count bytes : sizes) network.transfer(token++, 0, 1, bytes);
  return run_to_end(network, sizes.size());
}

TEST(Network, FollowsProfilesOfALink) {
  expect_times(times_over("bandwidth_file='1 50;3 400'", {600}), {4});
  expect_times(times_over("bandwidth_file='1 50;3 400'", {100, 500}), {3, 4});
  expect_times(times_over("bandwidth_file='1 50;3 400' sharing_policy='FATPIPE'", {150, 600}),
               {2, 4});
  // It pauses for every second second, and ends all the same.
  expect_times(times_over("bandwidth_file='0 100;1 0;PERIODICITY 2'", {250}), {4.5});
  expect_times(times_over("bandwidth_file='0 100;1 0;LOOPAFTER 2'", {50}, 301.5), {303.5});
  expect_times(times_over("latency='1s' latency_file='5 2'", {100}), {2});
  expect_times(times_over("latency='1s' latency_file='5 2'", {100}, 5), {8});
}

}  // namespace
}  // namespace tutti::sim
