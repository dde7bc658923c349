#include "sim/driver/simulate.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "sim/driver/run.hpp"

namespace tutti::sim {
namespace {

/// A seed that sends this many times the messages of any that passed is taken to poll for ever.
constexpr Count endless_factor = 100;
constexpr Count least_endless_messages = 200'000;

/// All threads are on one real core, where one that spins for another would seem to compute.
void keep_threads_from_spinning(os::Environment& environment) {
  environment.set("OMP_WAIT_POLICY", "passive");
  environment.unset("GOMP_SPINCOUNT");
  environment.unset("KMP_BLOCKTIME");
  environment.set("OPENBLAS_THREAD_TIMEOUT", "4");
}

std::string replay_command(const std::string& tutti, const SimOptions& options,
                           std::uint64_t seed) {
  std::string command = shell_word(tutti) + " sim";
  for (const std::string& word : options.lasting_flags) command += " " + shell_word(word);
  command += fmt::format(" --compute off --seed {}", seed);
  if (options.run.programs.front().command.front().starts_with('-')) command += " --";
  for (const std::string& word : options.run.programs.front().command)
    command += " " + shell_word(word);
  return command;
}

/// Shows the output of the run that fails, and of no other.
SimResult explore(const std::string& tutti, SimRun run, Display& display) {
  const int count = *run.options.explore;
  const std::uint64_t first = run.options.seed.value_or(1);
  for (int tried = 0; tried < count; ++tried) {
    const os::Descriptor output =
        os::checked_descriptor(memfd_create("tutti-output", MFD_CLOEXEC), "keep a run's output");
    run.capture = output.get();
    run.seed = first + static_cast<std::uint64_t>(tried);
    run.is_last = tried + 1 == count;
    run.label = fmt::format("seed {} ({} of {})", run.seed, tried + 1, count);
    display.show(run.label);
    const SimResult result = run_simulation(run, display);
    if (result.status == 0 && result.signal == 0) {
      run.most_messages =
          std::max({run.most_messages, least_endless_messages, endless_factor * result.messages});
      continue;
    }
    display.erase();
    os::write_all(STDERR_FILENO, os::read_file(os::path_of(output)));
    if (result.signal != 0) return result;
    complain(fmt::format("seed {} fails, after {} that passed; to replay it:\n  {}", run.seed,
                         tried, replay_command(tutti, run.options, run.seed)));
    return result;
  }
  display.erase();
  complain(fmt::format("no failure with seeds {} to {}", first, run.seed));
  return {};
}

}  // namespace

int simulate(const std::string& tutti, SimOptions options) {
  os::fill_standard_streams();
  for (const std::string& input :
       {options.platform, options.hostfile.value_or(""), options.replayed.value_or(""),
        options.run.programs.front().command.front()}) {
    launch::protect_input(options.run, input);
    os::refuse_to_overwrite("--summary", options.summary, input);
  }
  read_platform_file(options);
  SimPlan plan = make_sim_plan(options);
  if (!options.has_compute_flag)
    options.measures_computation &= plan.model.measures_computation.value_or(true);
  keep_threads_from_spinning(plan.program.environment);
  std::optional<os::OutputFile> summary;
  if (options.summary) summary.emplace(*options.summary);
  const SimRun run{options, plan, options.seed.value_or(0), summary, -1, "simulating"};
  Display display;
  const SimResult result =
      options.explore ? explore(tutti, run, display) : run_simulation(run, display);
  display.erase();
  // A shell stops its script on Ctrl-C only if the command died of the signal.
  if (result.signal == SIGINT) {
    (void)std::signal(SIGINT, SIG_DFL);
    (void)std::raise(SIGINT);
  }
  return result.status;
}

}  // namespace tutti::sim
