// Takes the place of the program's `main`, and runs the scheduler there.

#include <fcntl.h>
#include <getopt.h>
#include <sys/mman.h>
#include <sys/single_threaded.h>

#include <csignal>

#include "os/command.hpp"
#include "os/system.hpp"
#include "sim/exports.hpp"
#include "sim/light/program.hpp"
#include "sim/preload/hand_over.hpp"
#include "sim/preload/real.hpp"
#include "sim/preload/start.hpp"
#include "sim/preload/this_rank.hpp"
#include "sim/scheduler/scheduler.hpp"

namespace tutti::sim {
namespace {

constinit LightLink* light_link = nullptr;
constinit Main* program_main = nullptr;
constinit Main* program_construct = nullptr;

/// Null unless this is the process that `tutti sim --light` has started.
LightLink* map_link() {
  const char* path = std::getenv(light_variable);
  const os::Descriptor file(path == nullptr ? -1 : open(path, O_RDWR | O_CLOEXEC));
  void* start = mmap(nullptr, sizeof(LightLink), PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  if (start == MAP_FAILED) return nullptr;
  auto* link = static_cast<LightLink*>(start);
  return link->process == getpid() && !link->has_started.exchange(true) ? link : nullptr;
}

SharedSegment map_whole_segment() {
  const os::Descriptor file = os::checked_descriptor(open_segment_file(), "open the simulation");
  const off_t bytes = lseek(file.get(), 0, SEEK_END) - SharedSegment::fold_bytes;
  void* start = mmap(nullptr, static_cast<std::size_t>(bytes), PROT_READ | PROT_WRITE, MAP_SHARED,
                     file.get(), SharedSegment::fold_bytes);
  if (start == MAP_FAILED) os::fail_to("map the simulation's memory");
  return SharedSegment(start);
}

const ElfW(Sym) * symbol_at(const void* address) {
  Dl_info file{};
  ElfW(Sym)* symbol = nullptr;
  dladdr1(address, &file, reinterpret_cast<void**>(&symbol), RTLD_DL_SYMENT);
  return symbol;
}

/// Where a function is defined, and not only referred to. Null if it is nowhere.
const void* definition_of(const char* function, const Executable& executable) {
  void* found = dlsym(RTLD_DEFAULT, function);
  // A program that is not position-independent has stubs that stand for the functions.
  const ElfW(Sym)* symbol = executable.contains(found) ? symbol_at(found) : nullptr;
  return symbol != nullptr && symbol->st_shndx == SHN_UNDEF ? dlsym(RTLD_NEXT, function) : found;
}

void check_program(const std::string& name, const Executable& executable) {
  const auto require = [&](bool holds, std::string_view otherwise) {
    if (!holds)
      refuse("{} {}, so its ranks cannot be light; run it without --light", name, otherwise);
  };
  const auto has = [](const char* symbol) { return dlsym(RTLD_DEFAULT, symbol) != nullptr; };
  require(!has("Py_IsInitialized"), "is Python, whose state is in shared libraries");
  require(has("PMPI_Initialized"), "is a script or a wrapper, or is not linked with MPI");
  require(!has("__asan_init") && !has("__tsan_init"), "has a sanitizer");
  require(!executable.contains(definition_of("malloc", executable)), "has a malloc of its own");
  require(__libc_single_threaded != 0, "has a library that starts a thread");
}

template <class Variable>
Bytes bytes_of(Variable& variable) {
  return std::as_writable_bytes(std::span(&variable, 1));
}

/// C++'s standard streams, so that one rank's flags and buffer are not another's.
void add_streams(std::vector<Bytes>& globals) {
  // std::ios_base::Init, which the first rank would otherwise run for itself alone.
  auto* construct = reinterpret_cast<void (*)(void*)>(dlsym(RTLD_NEXT, "_ZNSt8ios_base4InitC1Ev"));
  if (construct == nullptr) return;
  std::max_align_t initialiser{};
  construct(&initialiser);
  for (const char* name : {"_ZSt3cin", "_ZSt4cout", "_ZSt4cerr", "_ZSt4clog"}) {
    void* stream = dlsym(RTLD_DEFAULT, name);
    if (const ElfW(Sym)* symbol = symbol_at(stream)) {
      globals.emplace_back(static_cast<std::byte*>(stream), symbol->st_size);
    }
  }
}

/// The program's variables, and what else belongs to a rank.
std::vector<Bytes> find_globals(const Executable& executable) {
  std::vector<Bytes> globals = executable.globals();
  globals.insert(globals.end(), {bytes_of(this_rank), bytes_of(errno), bytes_of(optind),
                                 bytes_of(optarg), bytes_of(opterr), bytes_of(optopt),
                                 bytes_of(stdin), bytes_of(stdout), bytes_of(stderr)});
  add_streams(globals);
  // The C++ library's are the exceptions that are being handled, and OpenMP's its loops.
  for (const void* file :
       {reinterpret_cast<const void*>(program_main), static_cast<const void*>(&this_rank),
        definition_of("PMPI_Initialized", executable),
        static_cast<const void*>(dlsym(RTLD_NEXT, "__cxa_get_globals")),
        static_cast<const void*>(dlsym(RTLD_NEXT, "GOMP_parallel"))}) {
    globals.push_back(thread_locals_of(file));
  }
  return globals;
}

/// On a stack of its own, as the rank's may be full. The fault then repeats, and ends the process.
void watch_for_faults() {
  constexpr std::size_t stack_bytes = 256 * kibibyte;
  const stack_t stack{new std::byte[stack_bytes], 0, stack_bytes};
  sigaltstack(&stack, nullptr);
  struct sigaction action {};
  action.sa_sigaction = [](int signal, siginfo_t* details, void* /*context*/) {
    if (fibers != nullptr) fibers->note_fault(details->si_addr);
    if (details->si_code <= 0) (void)raise(signal);
  };
  action.sa_flags = static_cast<int>(SA_SIGINFO | SA_ONSTACK | SA_RESETHAND);
  sigaction(SIGSEGV, &action, nullptr);
}

/// The ranks share one limit.
void allow_many_files() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

// Nothing is taken apart, as that would take long and the process is about to end.
Result run_ranks(const LightRequest& request, std::span<char*> words) {
  program = new Program{program_main, program_construct, words};
  program->executable.hide_destructors();
  check_program(request.program, program->executable);
  const SharedSegment segment = map_whole_segment();
  const machine::Machine& machine = *make_machine(request.machine).release();
  auto* network = new Network(machine, make_model(request.machine, machine), request.noise);
  watch_for_faults();
  allow_many_files();
  fibers = new Fibers(segment, *light_link, request, find_globals(program->executable), run_rank);
  Result result{(new Scheduler(segment, *network, *fibers, {}))->run()};
  std::exchange(fibers, nullptr)->unload();
  if (request.wants_links) result.links = network->busiest_links(Result::most_links);
  return result;
}

int run_simulation_here(int count, char** words, char** /*environment*/) {
  const std::string path = std::getenv(light_variable);
  const os::Descriptor file(open(path.c_str(), O_RDWR | O_CLOEXEC));
  Result result;
  try {
    result = run_ranks(unpacked<LightRequest>(os::read_file(path).substr(sizeof(LightLink))),
                       {words, static_cast<std::size_t>(count)});
  } catch (const std::exception& error) {
    fibers = nullptr;
    result.outcome = {.status = status_of(error), .failure = error.what()};
  }
  const std::string bytes = pack_result(result);
  if (lseek(file.get(), sizeof(LightLink), SEEK_SET) >= 0 && os::write_all(file.get(), bytes)) {
    light_link->result_bytes = std::ssize(bytes);
  }
  return 0;
}

}  // namespace

constinit Program* program = nullptr;
constinit Fibers* fibers = nullptr;

void signal_scheduler(SharedSegment /*segment*/) {}

void await_turn(RankSlot& slot) {
  if (slot.turn.value() == 0) fibers->give_turn_back();
}

bool is_in_simulation() { return light_link != nullptr; }

int open_segment_file() {
  const char* path = std::getenv(segment_variable);
  return path == nullptr ? -1 : open(path, O_RDWR | O_CLOEXEC);
}

TUTTI_EXPORT RankContext* tutti_simulation_context(std::uint64_t signature, const char** reason) {
  *reason = signature != segment_signature
                ? "the MPI library and `tutti sim` come from different versions of Tutti"
            : !is_light_rank_running() ? "only the program's own code runs as a light rank, and no "
                                         "child process or shared library's constructor"
                                       : nullptr;
  return *reason == nullptr ? &this_rank : nullptr;
}
static_assert(std::is_same_v<decltype(tutti_simulation_context), FindContext>);

TUTTI_EXPORT void tutti_simulation_keep_for_each_rank(void* pointer) {
  Fibers::keep_for_each_rank(pointer);
}
static_assert(std::is_same_v<decltype(tutti_simulation_keep_for_each_rank), KeepForEachRank>);

// These names are the C library's and the linker's.
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)

/// The C library calls `construct` in place of the program's constructors, which each rank runs.
TUTTI_EXPORT int __libc_start_main(Main* main, int count, char** words, Main* construct,
                                   void (*unused)(), void (*destruct)(), void* stack_end) {
  light_link = map_link();
  if (light_link != nullptr) {
    program_main = std::exchange(main, run_simulation_here);
    program_construct = std::exchange(construct, [](int, char**, char**) { return 0; });
  }
  return reinterpret_cast<decltype(&__libc_start_main)>(dlsym(RTLD_NEXT, "__libc_start_main"))(
      main, count, words, construct, unused, destruct, stack_end);
}

extern "C" int __wrap_clock_gettime(clockid_t clock, timespec* time) {
  return TUTTI_REAL(clock_gettime)(clock, time);
}

// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)

}  // namespace tutti::sim
