#include <fmt/core.h>

#include "cli/calibrate/calibrate.hpp"
#include "cli/flags/parser.hpp"
#include "cli/flags/run_flags.hpp"
#include "cli/flags/sim_flags.hpp"
#include "cli/info.hpp"
#include "cli/map/map.hpp"
#include "cli/replay/replay.hpp"
#include "cli/status.hpp"
#include "cli/sweep/sweep.hpp"
#include "cli/tune/tune.hpp"
#include "cli/wrapper.hpp"
#include "launch/agents/agent.hpp"
#include "launch/agents/branch.hpp"
#include "launch/job.hpp"
#include "launch/spawned.hpp"
#include "launch/survey.hpp"
#include "sim/driver/simulate.hpp"

namespace tutti::cli {
namespace {

constexpr std::string_view usage = R"(Usage: tutti COMMAND [ARGUMENTS]

Commands:
  run        Start an MPI job; the same as mpiexec and mpirun. See `tutti run --help`.
  sim        Run an MPI program on a simulated machine. See `tutti sim --help`.
  replay     Play recorded calls on a simulated machine. See `tutti replay --help`.
  sweep      Simulate over rank counts, platforms and parameters. See `tutti sweep --help`.
  status     Show what the ranks of your running jobs are doing.
  tune       Measure this machine, and write a profile that later runs use.
  calibrate  Measure this machine, and write a platform for `tutti sim`.
  map        Place a grid of ranks on a machine. See `tutti map --help`.
  info       Print the version and the settings in force, or what a program needs.
  --version  Print the version.
)";

int run(const std::string& name, Arguments arguments) {
  std::optional<launch::RunOptions> options = parse_run_flags(name, arguments);
  if (!options) return 0;
  launch::prepare_for_spawning(*options);
  return launch::run_job(*options);
}

int simulate(const std::string& path, Arguments arguments) {
  const std::optional<sim::SimOptions> options = parse_sim_flags(arguments);
  return options ? sim::simulate(path, *options) : 0;
}

int run_subcommand(const std::string& path, Arguments arguments) {
  if (arguments.empty()) refuse("no command given; see `tutti --help`");
  const std::string& command = arguments.front();
  if (command == "run") return run("tutti run", arguments.subspan(1));
  if (command == launch::agent_command) {
    return launch::run_agent(arguments.size() > 1 ? std::optional(arguments[1]) : std::nullopt);
  }
  if (command == launch::survey_command) return launch::print_shape(arguments.subspan(1));
  if (command == host::SpawnRequest::command) return launch::launch_spawned_job();
  if (command == "sim") return simulate(path, arguments.subspan(1));
  if (command == "replay") return replay(path, arguments.subspan(1));
  if (command == "sweep") return sweep(path, arguments.subspan(1));
  if (command == "status") return show_status(arguments.subspan(1));
  if (command == "calibrate") {
    calibrate(arguments.subspan(1));
  } else if (command == "tune") {
    tune(arguments.subspan(1));
  } else if (command == "map") {
    map_grid(arguments.subspan(1));
  } else if (command == "info") {
    print_info(arguments.subspan(1));
  } else if (command == "--version" || command == "-V") {
    print(version_line);
  } else if (command == "--help" || command == "-h" || command == "help") {
    print(usage);
  } else {
    refuse("there is no command \"{}\"; see `tutti --help`", command);
  }
  return 0;
}

/// Prefixes are enough, so that mpicc_abi and a packager's mpiexec.tutti work too.
int dispatch(const std::string& path, Arguments arguments) {
  const std::string name = path.substr(path.rfind('/') + 1);
  if (name.starts_with("mpiexec") || name.starts_with("mpirun")) return run(name, arguments);
  if (name.starts_with("mpicc")) return wrap_compiler(c_compiler, arguments);
  if (name.starts_with("mpicxx") || name.starts_with("mpic++")) {
    return wrap_compiler(cxx_compiler, arguments);
  }
  if (name.starts_with("mpif")) return wrap_compiler(fortran_compiler, arguments);
  return run_subcommand(path, arguments);
}

}  // namespace
}  // namespace tutti::cli

int main(int count, char** words) {
  using namespace tutti;
  if (count < 1) return status_usage;
  try {
    return cli::dispatch(words[0], std::vector<std::string>(words + 1, words + count));
  } catch (const std::exception& error) {
    complain(error.what());
    return status_of(error);
  }
}
