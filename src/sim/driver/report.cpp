#include "sim/driver/report.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace tutti::sim {
namespace {

constexpr int summary_version = 1;
constexpr std::size_t links_shown = 3;

// What is left out matters if it would take this part of the run, at such rates.
constexpr double least_share = 0.05;
constexpr double file_bytes_per_second = 1e9;
constexpr double memory_bytes_per_second = 5e9;
// Less than these is what any program does on the side. Python reads some 30 MB to start.
constexpr double least_doubtful_seconds = 1e-3;
constexpr Count least_file_bytes = mebibyte;
constexpr Count least_own_file_bytes = 64 * mebibyte;
constexpr Count least_memory_bytes = 64 * mebibyte;

std::string format_bytes(Count bytes) {
  auto amount = static_cast<double>(bytes);
  for (const char* unit : {"B", "kB", "MB", "GB", "TB"}) {
    if (amount < 999.5) return fmt::format("{:.3g} {}", amount, unit);
    amount /= 1000;
  }
  return fmt::format("{:.3g} PB", amount);
}

double share(double part, double whole) { return whole > 0 ? part / whole : 0; }

nlohmann::ordered_json gain_json(const profile::ReorderingGain& gain) {
  constexpr std::array measures{"bytes_times_hops", "bytes_between_hosts", "bytes_between_sockets"};
  return {{"measure", measures.at(static_cast<std::size_t>(gain.measure))},
          {"kept", static_cast<Count>(gain.kept)},
          {"reordered", static_cast<Count>(gain.reordered)}};
}

nlohmann::ordered_json region_json(const Region& region) {
  return {{"seconds", region.seconds},
          {"computing_seconds", region.computing_seconds},
          {"waiting_seconds", region.waiting_seconds}};
}

}  // namespace

std::string format_seconds(double seconds) {
  if (seconds == 0 || seconds >= 0.99995)
    return fmt::format("{:.{}f} s", seconds, seconds < 100 ? 3 : 1);
  for (const char* unit : {"ms", "us"}) {
    seconds *= 1000;
    if (seconds >= 0.99995) return fmt::format("{:.4g} {}", seconds, unit);
  }
  return fmt::format("{:.0f} ns", seconds * 1000);
}

std::vector<std::string> list_left_out(const Omissions& omissions, Nanoseconds time,
                                       const SimPlan& plan) {
  std::vector<std::string> sentences = plan.model.left_out;
  const double least_seconds = least_share * to_seconds(time);
  const auto add = [&](Count bytes, Count least, double rate,
                       fmt::format_string<std::string> sentence) {
    if (bytes >= least && static_cast<double>(bytes) / rate > least_seconds) {
      sentences.push_back(fmt::format(sentence, format_bytes(bytes)));
    }
  };
  if (const double seconds = to_seconds(omissions.doubtful_time);
      seconds > std::max(least_seconds, least_doubtful_seconds)) {
    sentences.push_back(fmt::format(
        "A loop that polls or reads the clock seemed to wait, and then ended by itself. A rank may "
        "be up to {} late for that.",
        format_seconds(seconds)));
  }
  if (!plan.times_files) {
    add(omissions.file_bytes, least_file_bytes, file_bytes_per_second,
        "MPI-IO took no time, as the machine has no storage. A rank read and wrote up to {}.");
  } else if (plan.lacks_some_disks && omissions.file_bytes > 0) {
    sentences.emplace_back("Files took no time on the hosts that have no disk.");
  }
  add(omissions.own_file_bytes, least_own_file_bytes, file_bytes_per_second,
      "Reading and writing without MPI-IO took no time on storage. A process moved up to {} that "
      "way.");
  add(omissions.reduced_bytes, least_memory_bytes, memory_bytes_per_second,
      "Predefined operations took no time in reductions, in which a rank received up to {}.");
  add(omissions.packed_bytes, least_memory_bytes, memory_bytes_per_second,
      "Packing derived datatypes for messages took no time. A rank that has some moved up to {}.");
  return sentences;
}

std::string describe_failure(const Outcome& outcome) {
  if (outcome.failure.empty()) return {};
  return diagnostic(outcome.failure + outcome.picture);
}

std::string describe_result(const Outcome& outcome, const SimPlan& plan, double real_seconds,
                            const std::optional<profile::ReorderingGain>& gain) {
  const double seconds = to_seconds(outcome.time);
  const double mean = outcome.computing_seconds + outcome.waiting_seconds;
  std::string text =
      diagnostic(fmt::format("simulated time {} on {} ranks, in {:.2f} s of real time",
                             format_seconds(seconds), plan.size(), real_seconds));
  text += fmt::format(
      "  computing  {} a rank ({:.0f}%)\n  waiting    {} a rank ({:.0f}%)\n",
      format_seconds(outcome.computing_seconds), 100 * share(outcome.computing_seconds, mean),
      format_seconds(outcome.waiting_seconds), 100 * share(outcome.waiting_seconds, mean));
  if (const std::optional<Region>& region = outcome.region) {
    text += fmt::format("  region     {}, of which a rank computes {} and waits {}\n",
                        format_seconds(region->seconds), format_seconds(region->computing_seconds),
                        format_seconds(region->waiting_seconds));
  }
  text += fmt::format("  messages   {}, with {}\n", outcome.messages, format_bytes(outcome.bytes));
  for (std::size_t index = 0; index < std::min(outcome.busiest_links.size(), links_shown);
       ++index) {
    const LinkLoad& link = outcome.busiest_links[index];
    text +=
        fmt::format("  {:10} {}: {}, {:.1f}% of its capacity\n", index == 0 ? "busiest" : "",
                    link.name, format_bytes(link.bytes), 100 * share(link.busy_seconds, seconds));
  }
  if (gain) {
    text += fmt::format(
        "  --reorder  would save {} of the traffic on the program's topologies:\n             {}\n",
        gain->share(), gain->amounts());
  }
  return text;
}

std::string summary_json(const Outcome& outcome, const SimPlan& plan, const SimOptions& options,
                         std::uint64_t seed, double real_seconds,
                         const std::optional<profile::ReorderingGain>& gain) {
  using Json = nlohmann::ordered_json;
  const double seconds = to_seconds(outcome.time);
  Json links = Json::array();
  for (const LinkLoad& link : outcome.busiest_links) {
    links.push_back({{"name", link.name},
                     {"bytes", link.bytes},
                     {"utilisation", share(link.busy_seconds, seconds)}});
  }
  Json deadlock = Json::array();
  for (const Stuck& stuck : outcome.deadlock) {
    deadlock.push_back({{"rank", stuck.rank}, {"state", stuck.state}});
  }
  const Json summary{{"version", summary_version},
                     {"platform", options.platform},
                     {"ranks", plan.size()},
                     {"model", plan.model.name},
                     {"compute", options.measures_computation ? "measured" : "off"},
                     {"seed", seed},
                     {"status", outcome.status},
                     {"failure", outcome.failure.empty() ? Json() : Json(outcome.failure)},
                     {"simulated_seconds", seconds},
                     {"computing_seconds", outcome.computing_seconds},
                     {"waiting_seconds", outcome.waiting_seconds},
                     {"other_threads_seconds", outcome.other_threads_seconds},
                     {"region", outcome.region ? region_json(*outcome.region) : Json()},
                     {"left_out", list_left_out(outcome.omissions, outcome.time, plan)},
                     {"real_seconds", real_seconds},
                     {"messages", outcome.messages},
                     {"bytes", outcome.bytes},
                     {"busiest_links", links},
                     {"reordering", gain ? gain_json(*gain) : Json()},
                     {"deadlock", deadlock}};
  return summary.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace tutti::sim
