#include "launch/keeper/plan.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "launch/keeper/stand_in.hpp"
#include "os/process.hpp"
#include "os/system.hpp"

namespace tutti::launch {
namespace {

/// Zero if `path` is of the file type `type` and may be executed or entered, or else why not.
int access_error(const std::string& path, mode_t type) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return errno;
  if ((status.st_mode & S_IFMT) != type) return type == S_IFDIR ? ENOTDIR : EACCES;
  return access(path.c_str(), X_OK) == 0 ? 0 : errno;
}

std::string absolute(const std::string& path) {
  return path.starts_with('/') ? path : fmt::format("{}/{}", os::working_folder(), path);
}

std::string checked_folder(const std::string& folder) {
  if (const int error = access_error(folder, S_IFDIR); error != 0) {
    refuse("cannot use \"{}\" as the working directory: {}", folder, std::strerror(error));
  }
  return absolute(folder);
}

/// Where a shell in the program's folder would look, and then that folder and the launcher's own,
/// as scripts for other launchers say `mpiexec a.out`.
std::vector<std::string> candidate_paths(const Program& program, const std::string& first_folders) {
  const std::string& name = program.command.front();
  if (name.starts_with('/')) return {name};
  const bool bare = name.find('/') == std::string::npos;
  std::vector<std::string> paths;
  for (std::string_view rest = first_folders; !rest.empty();) {
    paths.push_back(absolute(fmt::format("{}/{}", take_field(rest, ':'), name)));
  }
  const char* search = program.environment.find("PATH");
  for (std::string_view rest = search != nullptr ? search : "/usr/bin:/bin";
       bare && !rest.empty();) {
    const std::string_view folder = take_field(rest, ':');
    paths.push_back(fmt::format("{}/{}", folder.empty() ? "." : folder, name));
  }
  paths.push_back(bare ? "./" + name : name);
  if (!program.folder.empty()) paths.push_back(absolute(name));
  return paths;
}

std::string find_executable(const Program& program, const std::string& first_folders) {
  int reason = ENOENT;
  for (const std::string& path : candidate_paths(program, first_folders)) {
    const bool as_is = path.starts_with('/') || program.folder.empty();
    const int error =
        access_error(as_is ? path : fmt::format("{}/{}", program.folder, path), S_IFREG);
    if (error == 0) return path;
    if (error == EACCES) reason = error;
  }
  throw os::cannot_run(program.command.front(), reason);
}

/// Such a runtime pins the threads to the first cores that the process may use.
bool pins_threads(const os::Environment& environment) {
  const auto value_of = [&](const char* name) {
    const char* value = environment.find(name);
    return lower_case(trim(value != nullptr ? value : ""));
  };
  // Intel MPI gives each rank its share then.
  if (const std::string domain = value_of("I_MPI_PIN_DOMAIN");
      domain.starts_with("omp") || domain.starts_with("auto"))
    return true;
  const std::string intel = value_of("KMP_AFFINITY");
  const auto is_named = [&](const char* policy) { return intel.find(policy) != std::string::npos; };
  if (std::ranges::any_of(std::array{"compact", "scatter", "balanced"}, is_named)) return true;
  const std::string policy = value_of("OMP_PROC_BIND");
  return policy.empty() ? !value_of("OMP_PLACES").empty() : policy != "false";
}

std::vector<RankPlan> plan_ranks(const RunOptions& options, const Layout& layout, int host,
                                 const os::Environment& base) {
  std::vector<bool> pins;
  for (const ProgramOptions& program : options.programs)
    pins.push_back(pins_threads(environment_for(options, program, base)));
  std::vector<RankPlan> ranks;
  std::vector<BindingRequest> requests;
  for (const int rank : layout.ranks_on(host)) {
    ranks.push_back({rank, layout.program_of(rank)});
    requests.push_back(
        {pins[ranks.back().program], layout.slots.empty() ? "" : layout.slots[rank]});
  }
  Mapping mapping = options.mapping;
  mapping.binding = layout.keys[host].binding.value_or(mapping.binding);
  const std::vector<Binding> bindings = bind_ranks(topology_for(mapping), mapping, requests);
  const std::string prefix = layout.is_local() ? "" : fmt::format("host {}: ", layout.hosts[host]);
  for (std::size_t index = 0; index < ranks.size(); ++index) {
    const Binding& binding = ranks[index].binding = bindings[index];
    if (!options.report_bindings) continue;
    const std::string start =
        binding.home < 0 ? "" : fmt::format("starts on CPU {} and ", binding.home);
    complain(fmt::format("{}rank {} {}may run on {}", prefix, ranks[index].rank, start,
                         binding.allowed.to_string()));
  }
  return ranks;
}

/// Ranks that are bound to fewer CPUs than they are must not wait as if each had its own.
int count_cores_for(std::span<const RankPlan> ranks) {
  CpuSet cpus;
  for (const RankPlan& rank : ranks) cpus = cpus | rank.binding.allowed;
  const int usable = os::count_usable_cores();
  return cpus.count() < std::ssize(ranks) ? std::min(usable, cpus.count()) : usable;
}

}  // namespace

std::vector<host::wire::Locality> localities_of(const Plan& plan) {
  std::vector<host::wire::Locality> localities;
  for (const RankPlan& rank : plan.ranks) {
    if (!rank.binding.locality) return {};
    localities.push_back(*rank.binding.locality);
  }
  return localities;
}

std::vector<host::wire::Locality> unless_equal(std::vector<host::wire::Locality> localities) {
  if (std::ranges::adjacent_find(localities, std::not_equal_to()) == localities.end())
    localities.clear();
  return localities;
}

void check_descriptor_limit(long ranks, const RunOptions& options) {
  // The peak is before the keeper is forked, when both ends of both streams are open.
  const rlim_t per_rank = 4 + (options.output.has_files() ? 2 : 0) +
                          (options.readers.all || options.readers.ranks.size() > 1 ? 2 : 0);
  constexpr rlim_t spare = 32;
  const rlim_t needed = static_cast<rlim_t>(ranks) * per_rank + spare;
  if (rlimit limit{}; getrlimit(RLIMIT_NOFILE, &limit) == 0 && needed > limit.rlim_max) {
    throw CommandError(
        1, fmt::format("{} ranks need {} open files, but the limit is {}; raise `ulimit -Hn`",
                       ranks, needed, limit.rlim_max));
  }
}

std::shared_ptr<profile::Recording> make_recording(const RunOptions& options, int job_size,
                                                   std::span<Program> programs) {
  if (!options.report.is_wanted()) return nullptr;
  os::fill_standard_streams();
  auto recording = std::make_shared<profile::Recording>(job_size, options.report);
  for (Program& program : programs) {
    program.environment.set(host::recording::path_variable, recording->path());
  }
  return recording;
}

Program make_program(const RunOptions& job, const ProgramOptions& options,
                     const os::Environment& base) {
  Program program{{}, options.command, {}, base};
  if (options.folder) {
    program.folder = checked_folder(*options.folder);
    program.environment.set("PWD", program.folder);
  }
  program.environment = environment_for(job, options, std::move(program.environment));
  // A job that a recorded rank starts has no part in that record.
  program.environment.unset(host::recording::path_variable);
  // Nor has it in the launcher that started this one.
  for (const char* name : {host::wire::restored_variable, "PMI_FD", "PMI_PORT", "PMI_ID",
                           "PMIX_NAMESPACE", "PMIX_RANK"}) {
    program.environment.unset(name);
  }
  arrange_stand_in(program.environment, settings_in(program.environment).stand_in);
  program.path = find_executable(program, options.search_path.value_or(""));
  return program;
}

void set_place(os::Environment& environment, const host::wire::Place& place) {
  for (std::size_t index = 0; index < place.size(); ++index) {
    for (const char* name : host::wire::place_variables[index])
      environment.set(name, std::to_string(place[index]));
  }
}

void report_bindings(const RunOptions& options, const Layout& layout, int host) {
  plan_ranks(options, layout, host, os::Environment::inherited());
}

Plan plan_host(const RunOptions& options, const Layout& layout, int host,
               const os::Environment& base) {
  check_descriptor_limit(std::ranges::count(layout.host_by_rank, host), options);
  Plan plan{.programs = std::vector<Program>(options.programs.size()),
            .ranks = plan_ranks(options, layout, host, base),
            .job_size = layout.size(),
            .readers = options.readers,
            .grace = options.grace()};
  plan.usable_cores = count_cores_for(plan.ranks);
  for (const RankPlan& rank : plan.ranks) {
    Program& program = plan.programs[rank.program];
    if (program.command.empty())
      program = make_program(options, options.programs[rank.program], base);
  }
  plan.recording = make_recording(options, layout.size(), plan.programs);
  if (!layout.is_local()) plan.map.hosts = layout.host_by_rank;
  return plan;
}

}  // namespace tutti::launch
