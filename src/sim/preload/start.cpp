// What happens when the simulator's library is loaded, before any other code of the process runs.

#include "sim/preload/start.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <charconv>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "base/text.hpp"
#include "host/bootstrap/wire.hpp"
#include "sim/preload/fork_server.hpp"
#include "sim/preload/hand_over.hpp"
#include "sim/preload/real.hpp"
#include "sim/preload/this_rank.hpp"

// Null unless the program is linked with an MPI library.
extern "C" [[gnu::weak]] int PMPI_Initialized(int* flag);
// Null unless it has that sanitizer.
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)
extern "C" [[gnu::weak]] void __asan_init();
extern "C" [[gnu::weak]] void __lsan_init();
extern "C" [[gnu::weak]] void __tsan_init();
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)

namespace tutti::sim {
namespace {

constinit const char* segment_path = nullptr;
constinit SharedSegment segment;
constinit int rank = -1;
constinit bool is_found = false;  ///< By Tutti's MPI library.
constinit const char* obstacle = "the process is not a rank of the simulation";

// The C library has yet to set up getenv.
char** entry_for(char** environment, const char* name) {
  const std::size_t length = std::strlen(name);
  for (; *environment != nullptr; ++environment) {
    if (std::strncmp(*environment, name, length) == 0 && (*environment)[length] == '=') break;
  }
  return environment;
}

const char* value_in(char** environment, const char* name) {
  const char* entry = *entry_for(environment, name);
  return entry == nullptr ? nullptr : entry + std::strlen(name) + 1;
}

void set_place_variables(char** environment) {
  using host::wire::place_variables;
  using Entry = std::array<char, 48>;
  static constinit std::array<Entry, place_variables.size() * place_variables[0].size()> entries{};
  const host::wire::Place place = segment.slot(rank).place(rank);
  Entry* entry = entries.data();
  for (std::size_t index = 0; index < place.size(); ++index) {
    for (const char* name : place_variables[index]) {
      std::to_chars(stpcpy(stpcpy(entry->data(), name), "="), &entry->back(), place[index]);
      if (char** old = entry_for(environment, name); *old != nullptr) *old = entry->data();
      ++entry;
    }
  }
}

/// The child of a rank's MPI program, started with a cleared environment, is to run alone.
bool is_released(char** environment) {
  const int holder = segment.slot(rank).mpi_process;
  if (value_in(environment, host::wire::restored_variable) == nullptr || holder == 0 ||
      holder == getpid() || kill(holder, 0) != 0)
    return false;
  for (char** entry = entry_for(environment, segment_variable); *entry != nullptr; ++entry)
    entry[0] = entry[1];
  return true;
}

bool map_segment() {
  const int file = open_segment_file();
  if (file < 0) return false;
  struct stat status {};
  void* start = MAP_FAILED;
  if (fstat(file, &status) == 0 &&
      status.st_size >= SharedSegment::fold_bytes + SharedSegment::bytes_for(1, 0)) {
    start = mmap(nullptr, static_cast<std::size_t>(status.st_size - SharedSegment::fold_bytes),
                 PROT_READ | PROT_WRITE, MAP_SHARED, file, SharedSegment::fold_bytes);
  }
  close(file);
  segment = SharedSegment(start);
  return start != MAP_FAILED && segment.header().signature == segment_signature;
}

void move_to_cpu(int cpu) {
  std::array<cpu_set_t, 8> set{};
  CPU_SET_S(cpu, sizeof set, set.data());
  sched_setaffinity(0, sizeof set, set.data());
}

/// The first to be registered, so the last to run. Taking a process apart costs as much as ten
/// turns, and another core can do it meanwhile.
void exit_aside(int status, void* /*unused*/) {
  if (status == 0 && this_rank.leave_early()) move_to_cpu(segment.header().spare_cpu);
}

[[gnu::constructor]] void start(int /*count*/, char** /*words*/, char** environment) {
  static constinit bool has_started = false;
  if (std::exchange(has_started, true)) return;
  // Their replacements of the C library's functions do not work before this.
  for (void (*start_sanitizer)() : {__asan_init, __lsan_init, __tsan_init}) {
    if (start_sanitizer != nullptr) start_sanitizer();
  }
  segment_path = value_in(environment, segment_variable);
  // The first job's ranks are their slots.
  const char* rank_text = value_in(environment, slot_variable);
  if (rank_text == nullptr) rank_text = value_in(environment, host::wire::rank_variable);
  const char* real_job = value_in(environment, host::wire::job_variable);
  if (segment_path == nullptr || rank_text == nullptr || real_job != nullptr) return;
  if (!map_segment()) {
    obstacle = "the simulation has ended, or its memory cannot be opened through /proc";
    return;
  }
  rank = parse_number<int>(rank_text).value_or(-1);
  if (rank < 0 || rank >= segment.header().taken_slots || is_released(environment)) return;
  if (environ == nullptr) on_exit(exit_aside, nullptr);
  if (is_fork_server(segment)) {
    rank = fork_ranks(segment);
    set_place_variables(environment);
  }
  RankSlot& slot = segment.slot(rank);
  if (slot.process == getpid() && slot.mpi_process == 0) {
    move_to_cpu(segment.header().cpu);
    await_turn(slot);
  }
  obstacle = nullptr;
  if (PMPI_Initialized != nullptr) this_rank.attach(segment, rank);
}

[[gnu::destructor]] void finish() {
  if (!this_rank.is_attached()) return;
  this_rank.finish();
  if (int was_used = 0; !is_found && PMPI_Initialized(&was_used) == 0 && was_used != 0) {
    (void)std::fputs(
        "tutti: the program has another MPI library, so its ranks ran as jobs of one; build it "
        "with Tutti's mpicc\n",
        stderr);
    (void)std::fflush(nullptr);
    _exit(1);
  }
}

}  // namespace

bool is_in_simulation() { return obstacle == nullptr; }

int open_segment_file() {
  return segment_path == nullptr ? -1 : open(segment_path, O_RDWR | O_CLOEXEC);
}

/// For the library that stands in for other MPIs, whose constructor the loader runs first.
TUTTI_EXPORT void tutti_simulation_start(int count, char** words, char** environment) {
  start(count, words, environment);
}

TUTTI_EXPORT RankContext* tutti_simulation_context(std::uint64_t signature, const char** reason) {
  is_found = true;
  *reason = signature != segment_signature
                ? "the MPI library and `tutti sim` come from different versions of Tutti"
                : obstacle;
  if (*reason == nullptr) *reason = this_rank.attach(segment, rank);
  return *reason == nullptr ? &this_rank : nullptr;
}
static_assert(std::is_same_v<decltype(tutti_simulation_context), FindContext>);

}  // namespace tutti::sim
