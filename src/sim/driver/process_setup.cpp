#include "sim/driver/process_setup.hpp"

#include <fcntl.h>

#include <algorithm>

#include "host/bootstrap/wire.hpp"

namespace tutti::sim {
namespace {

void prepend(os::Environment& environment, const std::string& name, const std::string& value) {
  const char* before = environment.find(name);
  environment.set(name, before == nullptr ? value : value + ":" + before);
}

}  // namespace

bool is_spared_by_nohup(int signal) {
  struct sigaction action {};
  return signal == SIGHUP && sigaction(signal, nullptr, &action) == 0 &&
         action.sa_handler == SIG_IGN;
}

std::string describe_timeout(const SimPlan& plan) {
  if (!plan.timeout) return {};
  return fmt::format("the simulation timed out after {} s", plan.timeout->count());
}

std::pair<os::CpuSet, os::CpuSet> choose_cpus(Header& header) {
  header.cpu = std::max(sched_getcpu(), 0);
  const std::vector<int> cpus = os::CpuSet::of_this_thread().members();
  const auto next = std::ranges::upper_bound(cpus, header.cpu);
  header.spare_cpu = next != cpus.end() ? *next : cpus.empty() ? header.cpu : cpus.front();
  std::pair<os::CpuSet, os::CpuSet> chosen;
  chosen.first.add(header.cpu);
  chosen.second.add(header.spare_cpu);
  return chosen;
}

Preloading::Preloading(const SimPlan& plan, const SegmentFile& segment_file,
                       std::string_view library)
    : environment_(plan.program.environment) {
  std::string path = fmt::format("{}/lib/tutti/{}", os::installation_prefix(), library);
  library_ = os::checked_descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC), "open " + path);
  // The loader would split the name at these.
  if (path.find_first_of(" :") != std::string::npos) path = os::path_of(library_);
  prepend(environment_, "LD_PRELOAD", path);
  // AddressSanitizer otherwise insists on being loaded first.
  prepend(environment_, "ASAN_OPTIONS", "verify_asan_link_order=0");
  environment_.set(segment_variable, segment_file.path());
  environment_.unset(slot_variable);
  environment_.unset(host::wire::job_variable);
}

}  // namespace tutti::sim
