#include "cli/run/plan.hpp"

#include <fmt/core.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <climits>
#include <cstdlib>
#include <cstring>

#include "cli/run/descriptor_limit.hpp"
#include "host/bootstrap/system.hpp"

namespace tutti::cli {
namespace {

/// Stops a slip of the finger before it has used up the machine's memory or processes.
constexpr long max_ranks = 16384;

template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

int parse_count(std::string_view what, std::string_view text) {
  const int count = parse_number<int>(text).value_or(0);
  if (count < 1) {
    refuse("{} is \"{}\", but must be a whole number from 1 to {}", what, text, max_ranks);
  }
  return count;
}

bool is_this_host(const std::string& name) {
  const std::string own = host::host_name();
  const std::string own_short = own.substr(0, own.find('.'));
  for (const char* alias : {"localhost", "127.0.0.1", own.c_str(), own_short.c_str()}) {
    if (strcasecmp(name.c_str(), alias) == 0) return true;
  }
  return false;
}

/// Adds up a list such as "localhost:2,localhost".
long count_slots(std::string_view hosts) {
  long slots = 0;
  do {
    std::string_view entry = host::take_field(hosts, ',');
    const std::string name(host::take_field(entry, ':'));
    if (!is_this_host(name)) {
      refuse("cannot start ranks on host \"{}\": jobs run only on this host, {}", name,
             host::host_name());
    }
    slots += entry.empty() ? 1 : parse_count("the number of slots", entry);
  } while (!hosts.empty());
  return slots;
}

std::optional<int> count_ranks_per_host(const RunOptions& job) {
  if (!job.ranks_per_host) return std::nullopt;
  return parse_count("the number of ranks per host", *job.ranks_per_host);
}

long count_ranks(const RunOptions& job, const ProgramOptions& program, int usable_cores) {
  const bool alone = job.programs.size() == 1;
  const long otherwise = alone ? usable_cores : 1;
  const long slots = program.hosts ? count_slots(*program.hosts) : otherwise;
  if (program.ranks) return parse_count("the number of ranks", *program.ranks);
  const std::optional<int> per_host = count_ranks_per_host(job);
  return alone && per_host ? *per_host : slots;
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

void report_bindings(const Plan& plan) {
  for (int rank = 0; rank < plan.size(); ++rank) {
    const Binding& binding = plan.ranks[rank].binding;
    const std::string start =
        binding.home < 0 ? "" : fmt::format("starts on CPU {} and ", binding.home);
    complain(fmt::format("rank {} {}may run on {}", rank, start, binding.allowed.to_string()));
  }
}

/// Nothing if placement could not use them, as a rank has none or all have the same.
std::string pack_seats(const std::vector<Binding>& bindings) {
  std::string bytes;
  bool differ = false;
  for (const Binding& binding : bindings) {
    if (!binding.seat) return {};
    differ |= binding.seat != bindings[0].seat;
    bytes.append(reinterpret_cast<const char*>(&*binding.seat), sizeof *binding.seat);
  }
  return differ ? bytes : std::string();
}

}  // namespace

Program make_program(const RunOptions& job, const ProgramOptions& options) {
  Program program{{}, options.command, {}, Environment::inherited()};
  if (options.folder) {
    program.folder = checked_folder(*options.folder);
    program.environment.set("PWD", program.folder);
  }
  program.environment.set_all(job.variables);
  program.environment.set_all(options.variables);
  program.environment.set_all(job.settings);
  settings_in(program.environment);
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

Plan make_plan(const RunOptions& options) {
  Plan plan;
  plan.usable_cores = host::count_usable_cores();
  plan.timeout = choose_timeout(options);
  plan.tag_output = options.tag_output;
  const std::optional<int> per_host = count_ranks_per_host(options);
  Environment all_variables;
  for (const ProgramOptions& program : options.programs) {
    const long size = plan.size() + count_ranks(options, program, plan.usable_cores);
    if (per_host && size > *per_host) {
      refuse("{} ranks at {} per host need several hosts, but jobs run on one", size, *per_host);
    }
    if (size > max_ranks) refuse("{} ranks are too many; a host takes {}", size, max_ranks);
    check_descriptor_limit(size);
    plan.ranks.resize(size, {static_cast<int>(plan.programs.size()), {}});
    plan.programs.push_back(make_program(options, program));
    all_variables.set_all(plan.programs.back().environment.variables());
  }
  warn_of_misspelt_settings(all_variables);

  const std::vector<Binding> bindings = bind_ranks(plan.size(), options.bind_to);
  for (int rank = 0; rank < plan.size(); ++rank) plan.ranks[rank].binding = bindings[rank];
  plan.seats = pack_seats(bindings);
  if (options.report_bindings) report_bindings(plan);
  return plan;
}

}  // namespace tutti::cli
