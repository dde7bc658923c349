#include "cli/run/plan.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <climits>
#include <cstdlib>
#include <cstring>

#include "cli/run/descriptor_limit.hpp"
#include "cli/stand_in.hpp"
#include "host/bootstrap/system.hpp"

namespace tutti::cli {
namespace {

template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

/// Zero if `path` is of the file type `type` and may be executed or entered, or else why not.
int access_error(const std::string& path, mode_t type) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return errno;
  if ((status.st_mode & S_IFMT) != type) return type == S_IFDIR ? ENOTDIR : EACCES;
  return access(path.c_str(), X_OK) == 0 ? 0 : errno;
}

std::string absolute(const std::string& path) {
  if (path.starts_with('/')) return path;
  std::string here(PATH_MAX, '\0');
  if (getcwd(here.data(), here.size()) == nullptr) host::fail_to("find the working directory");
  return fmt::format("{}/{}", here.c_str(), path);
}

std::string checked_folder(const std::string& folder) {
  if (const int error = access_error(folder, S_IFDIR); error != 0) {
    refuse("cannot use \"{}\" as the working directory: {}", folder, std::strerror(error));
  }
  return absolute(folder);
}

/// Where a shell in the program's folder would look, and then that folder and the launcher's own,
/// as scripts for other launchers say `mpiexec a.out`.
std::vector<std::string> candidate_paths(const Program& program) {
  const std::string& name = program.command.front();
  if (name.starts_with('/')) return {name};
  const bool bare = name.find('/') == std::string::npos;
  std::vector<std::string> paths;
  const char* search = program.environment.find("PATH");
  for (std::string_view rest = search != nullptr ? search : "/usr/bin:/bin";
       bare && !rest.empty();) {
    const std::string_view folder = host::take_field(rest, ':');
    paths.push_back(fmt::format("{}/{}", folder.empty() ? "." : folder, name));
  }
  paths.push_back(bare ? "./" + name : name);
  if (!program.folder.empty()) paths.push_back(absolute(name));
  return paths;
}

std::string find_executable(const Program& program) {
  int reason = ENOENT;
  for (const std::string& path : candidate_paths(program)) {
    const bool as_is = path.starts_with('/') || program.folder.empty();
    const int error =
        access_error(as_is ? path : fmt::format("{}/{}", program.folder, path), S_IFREG);
    if (error == 0) return path;
    if (error == EACCES) reason = error;
  }
  throw cannot_run(program.command.front(), reason);
}

void report_bindings(const Plan& plan, std::string_view prefix) {
  for (const auto& [rank, program, binding] : plan.ranks) {
    const std::string start =
        binding.home < 0 ? "" : fmt::format("starts on CPU {} and ", binding.home);
    complain(
        fmt::format("{}rank {} {}may run on {}", prefix, rank, start, binding.allowed.to_string()));
  }
}

}  // namespace

std::string pack_seats(const Plan& plan) {
  std::string bytes;
  for (const RankPlan& rank : plan.ranks) {
    const std::optional<host::wire::Seat>& seat = rank.binding.seat;
    if (!seat) return {};
    bytes.append(reinterpret_cast<const char*>(&*seat), sizeof *seat);
  }
  return bytes;
}

bool seats_differ(std::string_view seats) {
  return !seats.empty() && !seats.starts_with(seats.substr(sizeof(host::wire::Seat)));
}

Environment environment_for(const RunOptions& job, const ProgramOptions& options,
                            Environment base) {
  base.set_all(job.variables);
  base.set_all(options.variables);
  base.set_all(job.settings);
  return base;
}

Program make_program(const RunOptions& job, const ProgramOptions& options,
                     const Environment& base) {
  Program program{{}, options.command, {}, base};
  if (options.folder) {
    program.folder = checked_folder(*options.folder);
    program.environment.set("PWD", program.folder);
  }
  program.environment = environment_for(job, options, std::move(program.environment));
  // A job that a recorded rank starts has no part in that record.
  program.environment.unset(host::recording::path_variable);
  arrange_stand_in(program.environment, settings_in(program.environment).stand_in);
  program.path = find_executable(program);
  return program;
}

std::optional<std::chrono::duration<double>> choose_timeout(const RunOptions& options) {
  const char* source = options.timeout ? "--timeout" : "MPIEXEC_TIMEOUT";
  const char* text = options.timeout ? options.timeout->c_str() : std::getenv(source);
  if (text == nullptr || (*text == '\0' && !options.timeout)) return std::nullopt;
  constexpr double longest = 1e9;  // Well within what the clock can count.
  const double seconds = parse_number<double>(text).value_or(-1);
  if (seconds == 0) return std::nullopt;
  if (seconds > 0) return std::chrono::duration<double>(std::min(seconds, longest));
  refuse("{} is \"{}\", but must be a number of seconds, or 0 for no limit", source, text);
}

void check_settings(const RunOptions& options) {
  Environment all_variables;
  for (const ProgramOptions& program : options.programs) {
    const Environment environment = environment_for(options, program, Environment::inherited());
    settings_in(environment);
    all_variables.set_all(environment.variables());
  }
  warn_of_misspelt_settings(all_variables);
}

Plan plan_host(const RunOptions& options, const Layout& layout, int host, const Environment& base) {
  const std::vector<int> ranks = layout.ranks_on(host);
  check_descriptor_limit(std::ssize(ranks));
  Plan plan{.programs = std::vector<Program>(options.programs.size()),
            .job_size = layout.size(),
            .usable_cores = host::count_usable_cores(),
            .tag_output = options.tag_output};
  const std::vector<Binding> bindings = bind_ranks(static_cast<int>(ranks.size()), options.bind_to);
  for (const int rank : ranks) {
    const int program = layout.program_of(rank);
    if (plan.programs[program].command.empty()) {
      plan.programs[program] = make_program(options, options.programs[program], base);
    }
    plan.ranks.push_back({rank, program, bindings[plan.ranks.size()]});
  }
  plan.recording = make_recording(options, layout.size(), plan.programs);
  if (!layout.is_local()) plan.host_by_rank = layout.host_by_rank;
  if (options.report_bindings) {
    report_bindings(plan, layout.is_local() ? "" : fmt::format("host {}: ", layout.hosts[host]));
  }
  return plan;
}

Plan make_plan(const RunOptions& options, const Layout& layout) {
  const auto timeout = choose_timeout(options);
  Plan plan = plan_host(options, layout, 0, Environment::inherited());
  plan.timeout = timeout;
  plan.identity = host::random_bits();
  plan.reporter = make_reporter(options, layout.hosts, layout.host_by_rank);
  if (std::string seats = pack_seats(plan); seats_differ(seats)) plan.seats = std::move(seats);
  return plan;
}

}  // namespace tutti::cli
