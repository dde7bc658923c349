#include "cli/replay/replay.hpp"

#include <unistd.h>

#include "base/error.hpp"
#include "cli/flags/sim_flags.hpp"
#include "cli/replay/input.hpp"
#include "cli/replay/simgrid.hpp"
#include "launch/layout/settings.hpp"
#include "os/system.hpp"
#include "replay/file.hpp"
#include "sim/driver/simulate.hpp"

namespace tutti::cli {
namespace {

constexpr const char* replay_usage =
    "Plays recorded calls on a simulated machine. FILE is from --record, or is a\n"
    "time-independent trace of SimGrid's. It gives the number of ranks.\n"
    "Usage: tutti replay --platform MACHINE [FLAGS] FILE";

/// Has the help and the errors name this command. False if the user asked for the help.
bool check_usage(Arguments arguments) {
  FlagParser parser("tutti replay", replay_usage, sim_flag_table());
  parser.add_job_flags();
  if (!parser.parse(arguments, 1)) return false;
  if (arguments.empty()) refuse("a trace to replay is missing; see `tutti replay --help`");
  if (parser.given("--explore")) {
    refuse("--explore finds no race in a replay, whose messages match as they were recorded");
  }
  return true;
}

/// Leaves `file` in Tutti's format.
replay::TraceView open_trace(const std::string& path, InputFile& file) {
  if (!replay::has_signature(file.bytes())) {
    const std::vector<replay::Stream> streams = read_simgrid_trace(path, file.bytes());
    // SimGrid ends each rank at its last action.
    file.replace([&](const auto& put) { replay::write_trace(streams, false, put); });
    return replay::TraceView(file.bytes());
  }
  try {
    const replay::TraceView trace(file.bytes());
    trace.verify();
    return trace;
  } catch (const Error& error) {
    refuse("{}: {}", path, error.what());
  }
}

void check_fit(const sim::SimOptions& options, const Settings& settings, const std::string& path,
               const replay::TraceView& trace) {
  if (options.ranks && *options.ranks != trace.ranks()) {
    refuse("-n is {}, but {} has {} ranks, and a replay cannot change that", *options.ranks, path,
           trace.ranks());
  }
  if (settings.check) refuse("a replay has no data for --check; run the program itself with it");
  if (options.host_speed && trace.stream(0).speed > 0) {
    refuse("--host-speed is for the trace of a real run; {} has its computing in flops", path);
  }
  for (const std::string& note : trace.notes()) complain("note: in this replay, " + note);
  if (settings.reorder && !trace.can_reorder()) {
    complain(fmt::format(
        "warning: --reorder has no effect, as {} has no topology of all ranks that allows it",
        path));
  }
}

}  // namespace

int replay(const std::string& tutti, Arguments arguments) {
  if (!check_usage(arguments)) return 0;
  std::optional<sim::SimOptions> options = parse_sim_flags(arguments);
  if (!options) return 0;
  os::fill_standard_streams();
  launch::ProgramOptions& program = options->run.programs.front();
  const std::string path = program.command.front();
  InputFile file(path);
  const replay::TraceView trace = open_trace(path, file);
  const Settings settings = launch::settings_in(
      launch::environment_for(options->run, program, os::Environment::inherited()));
  check_fit(*options, settings, path, trace);

  options->ranks = trace.ranks();
  options->is_light = true;
  options->replayed = path;
  options->measures_computation = false;
  options->run.report.title = "tutti replay " + shell_word(path);
  program.command = {os::installation_prefix() + "/lib/tutti/replay", file.lasting_path()};
  if (settings.reorder) program.command.emplace_back("reorder");
  return sim::simulate(tutti, *options);
}

}  // namespace tutti::cli
