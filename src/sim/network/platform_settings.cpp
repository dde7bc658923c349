#include "sim/network/platform_settings.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "machine/text.hpp"
#include "machine/units.hpp"

namespace tutti::sim {
namespace {

using machine::quote;

// The names in these tables are separated by spaces. One that ends in * stands for all that begin
// so.

/// Choices of SimGrid's solvers and output, which do not change the times; and the default
/// loopback, which the machine has applied.
constexpr std::string_view without_effect =
    "contexts/* cpu/maxmin-selective-update cpu/optim debug/* exception/cutpath host/model "
    "maxmin/precision network/loopback-* network/maxmin-selective-update network/model "
    "network/optim path precision/* smpi/display-* smpi/errors-are-fatal smpi/keep-temps "
    "smpi/list-leaks smpi/papi-events smpi/pedantic smpi/privatization* smpi/privatize-* "
    "smpi/tmpdir smpi/trace-call-* surf/precision tracing*";

struct Unapplied {
  std::string_view names, reason;
};

constexpr std::array<Unapplied, 10> unapplied{{
    {"smpi/async-small-thresh smpi/async-small-thres", "every eager message leaves at once"},
    {"smpi/iprobe smpi/iprobe-cpu-usage smpi/test smpi/grow-injected-times",
     "polling has a model of its own"},
    {"smpi/wtime", "reading the clock has a model of its own"},
    {"smpi/init", "MPI_Init takes no time"},
    {"smpi/cpu-threshold smpi/comp-adjustment-file", "all computing counts as it is measured"},
    {"smpi/coll-selector smpi/allgather smpi/allgatherv smpi/allreduce smpi/alltoall "
     "smpi/alltoallv smpi/barrier smpi/bcast smpi/gather smpi/reduce smpi/reduce-scatter "
     "smpi/scatter",
     "Tutti's own collective algorithms run"},
    {"smpi/barrier-collectives smpi/barrier-finalization smpi/finalization-barrier",
     "no barrier is added"},
    {"smpi/IB-penalty-factors cpu/solver disk/solver host/solver network/solver "
     "maxmin/concurrency-limit",
     "all sharing is by max-min fairness"},
    {"smpi/shared-malloc smpi/shared-malloc-blocksize smpi/shared-malloc-hugepage "
     "smpi/auto-shared-malloc-thresh",
     "only tutti_folded_malloc folds memory"},
    {"smpi/buffering", "the eager limit says which sends are buffered"},
}};

bool is_among(std::string_view name, std::string_view names) {
  while (!names.empty()) {
    const std::string_view pattern = take_field(names, ' ');
    if (pattern.ends_with('*') ? name.starts_with(pattern.substr(0, pattern.size() - 1))
                               : name == pattern) {
      return true;
    }
  }
  return false;
}

bool parse_switch(std::string_view text) {
  const std::string word = lower_case(trim(text));
  if (is_among(word, "1 yes on true")) return true;
  if (is_among(word, "0 no off false")) return false;
  fail(ErrorClass::arg, "{} is neither yes nor no", quote(text));
}

/// A line that was fitted to measurements may have a term below zero.
double parse_term(std::string_view text) {
  return text.starts_with('-') ? -machine::parse_latency(text.substr(1))
                               : machine::parse_latency(text);
}

Overhead parse_overhead(std::string_view text) {
  Overhead overhead{};
  for (const std::string_view step : machine::split(text, ';')) {
    if (step.empty()) continue;
    const std::vector<std::string_view> fields = machine::split(step, ':');
    if (fields.size() < 3) {
      fail(ErrorClass::arg, "{} is not BYTES:SECONDS:SECONDS_PER_BYTE, as in 0:1e-6:2e-10",
           quote(step));
    }
    if (overhead.count == std::ssize(overhead.steps)) {
      fail(ErrorClass::arg, "there are more than {} steps", overhead.steps.size());
    }
    // SimGrid's own default has five numbers, of which it uses three.
    for (std::size_t unused = 3; unused < fields.size(); ++unused) parse_term(fields[unused]);
    overhead.steps[overhead.count++] = {static_cast<Count>(parse_amount(fields[0])),
                                        parse_term(fields[1]), parse_term(fields[2])};
  }
  std::ranges::stable_sort(overhead.steps.begin(), overhead.steps.begin() + overhead.count, {},
                           &Overhead::Step::above);
  const auto is_free = [](const Overhead::Step& step) {
    return step.seconds == 0 && step.seconds_per_byte == 0;
  };
  return std::ranges::all_of(overhead.steps, is_free) ? Overhead{} : overhead;
}

bool apply_to_network(std::string_view name, std::string_view value, Model& model) {
  if (name == "network/latency-factor" || name == "smpi/lat-factor") {
    model.latency = Factors(value);
  } else if (name == "network/bandwidth-factor" || name == "smpi/bw-factor") {
    model.bandwidth = Factors(value);
  } else if (name == "network/weight-S") {
    model.weight_bytes = parse_amount(value);
  } else if (name == "network/TCP-gamma") {
    model.window_bytes = parse_amount(value);
    if (model.window_bytes > 0 && model.window_bytes < 1) {
      fail(ErrorClass::arg, "a window has at least 1 byte, or 0 for no limit");
    }
  } else if (name == "network/crosstraffic") {
    if (!parse_switch(value)) model.reverse_load = 0;
  } else {
    return false;
  }
  return true;
}

bool apply_to_hosts(std::string_view name, std::string_view value, Model& model) {
  if (name == "smpi/host-speed" || name == "smpi/running-power") {
    model.reference_speed = machine::parse_speed(value);
  } else if (name == "smpi/simulate-computation") {
    model.measures_computation = parse_switch(value);
  } else if (name == "smpi/os") {
    model.overheads.send = parse_overhead(value);
  } else if (name == "smpi/ois") {
    model.overheads.nonblocking_send = parse_overhead(value);
  } else if (name == "smpi/or") {
    model.overheads.receive = parse_overhead(value);
  } else if (is_among(name, "smpi/send-is-detached-thresh smpi/send-is-detached-thres")) {
    // The threshold is the first size that waits for its receive.
    model.eager_limit = std::max<Count>(static_cast<Count>(parse_amount(value)) - 1, 0);
  } else if (name == "tutti/file-bandwidth") {
    model.file_bandwidth = machine::parse_bandwidth(value);
  } else {
    return false;
  }
  return true;
}

}  // namespace

double parse_amount(std::string_view text) {
  text = trim(text);
  const double amount = parse_number<double>(text).value_or(-1);
  if (amount < 0 || !(amount <= 1e15)) {
    fail(ErrorClass::arg, "{} is not a number from 0 to 1e15", quote(text));
  }
  return amount;
}

void apply_setting(std::string_view name, std::string_view value, Model& model) {
  // Old versions of SimGrid have underscores for the dashes.
  std::string key(name);
  std::ranges::replace(key, '_', '-');
  if (apply_to_network(key, value, model) || apply_to_hosts(key, value, model)) return;
  if (is_among(key, without_effect)) return;
  const auto* found = std::ranges::find_if(
      unapplied, [&](const Unapplied& kind) { return is_among(key, kind.names); });
  if (found == unapplied.end())
    fail(ErrorClass::arg, "the simulator has no such setting; remove it");
  const std::string sentence =
      fmt::format("The platform's {} is not applied: {}.", name, found->reason);
  if (std::ranges::find(model.left_out, sentence) == model.left_out.end()) {
    model.left_out.push_back(sentence);
  }
}

}  // namespace tutti::sim
