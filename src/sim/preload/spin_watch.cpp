#include "sim/preload/spin_watch.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <ucontext.h>

#include <bit>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <span>

#include "sim/preload/deadline.hpp"

namespace tutti::sim {
namespace {

/// Few programs handle it, debuggers pass it on in silence, and by default it does nothing.
constexpr int sampling_signal = SIGWINCH;
/// Of the thread's CPU time, so it never ends a sleep.
constexpr timespec sampling_interval{0, 200'000'000};
constexpr int samples_to_look_at_memory = 3;
constexpr int samples_for_note = 15;
constexpr int most_counters = 2;
constexpr std::array shared_memory_names{"/memfd:", "/dev/shm/", "/dev/zero", "/SYSV"};
/// The handler's own frames lie below the interrupted ones, within this much.
constexpr std::uintptr_t handler_stack_bytes = 64 * kibibyte;

using Digest = std::uint64_t;

Digest digest_of(const void* start, std::size_t bytes, Digest digest) {
  for (std::size_t offset = 0; offset + sizeof digest <= bytes; offset += sizeof digest) {
    Digest word = 0;
    std::memcpy(&word, static_cast<const std::byte*>(start) + offset, sizeof word);
    digest = std::rotl((digest ^ word) * 0x9e37'79b9'7f4a'7c15, 29);
  }
  return digest;
}

struct Registers {
  std::array<std::uint64_t, 31> general{};
  Digest vectors = 0;
  std::uintptr_t stack = 0;
  std::uintptr_t instruction = 0;
  std::uint64_t flags = 0;

  explicit operator bool() const { return stack != 0; }
  bool operator==(const Registers&) const = default;
};

/// Empty on a processor that is not known here.
Registers registers_in([[maybe_unused]] const mcontext_t& context) {
  Registers registers;
#if defined(__x86_64__)
  std::copy_n(context.gregs, REG_RSP, registers.general.begin());
  registers.vectors = digest_of(context.fpregs->_xmm, sizeof context.fpregs->_xmm,
                                digest_of(context.fpregs->_st, sizeof context.fpregs->_st, 0));
  registers.stack = context.gregs[REG_RSP];
  registers.instruction = context.gregs[REG_RIP];
  registers.flags = context.gregs[REG_EFL];
#elif defined(__aarch64__)
  std::ranges::copy(context.regs, registers.general.begin());
  registers.vectors = digest_of(context.__reserved, sizeof(fpsimd_context), 0);
  registers.stack = context.sp;
  registers.instruction = context.pc;
  registers.flags = context.pstate;
#endif
  return registers;
}

struct Watch {
  SharedSegment segment;
  unsigned activity = 0;
  Registers last;
  int same_samples = 0;
  int still_samples = 0;  ///< In which few registers have changed.
  long faults = 0;
  /// A whole state that was seen.
  Registers marked;
  Digest marked_memory = 0;
  long marked_kernel_time = 0;
};
constinit Watch watch;
constinit bool is_watching = false;

/// Of the pages that are in memory, but for what the handler itself changes.
Digest digest_of_mapping(std::uintptr_t first, std::uintptr_t end, std::uintptr_t stack,
                         Digest digest) {
  const auto page = static_cast<std::uintptr_t>(getpagesize());
  const auto own = std::bit_cast<std::uintptr_t>(&watch);
  const auto add = [&](std::uintptr_t from, std::uintptr_t to) {
    if (from < to) digest = digest_of(std::bit_cast<const void*>(from), to - from, digest);
  };
  std::array<unsigned char, 1024> present{};
  for (; first < end; first += present.size() * page) {
    const std::uintptr_t bytes = std::min(end - first, present.size() * page);
    if (mincore(std::bit_cast<void*>(first), bytes, present.data()) != 0) continue;
    for (std::uintptr_t from = first; from < first + bytes; from += page) {
      if ((present[(from - first) / page] & 1) == 0) continue;
      const bool is_stack = from < stack && stack - from < handler_stack_bytes;
      const std::uintptr_t gap = is_stack ? 0 : own;
      const std::uintptr_t gap_end = is_stack ? stack : own + sizeof watch;
      add(from, std::min(from + page, gap));
      add(std::max(from, gap_end), from + page);
    }
  }
  return digest;
}

/// Calls `visit(first, end, is_shared)` for all that the process can write, but the simulator's
/// segment. False if that is not known.
template <class Visit>
bool visit_writable_mappings(Visit visit) {
  const int maps = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
  if (maps < 0) return false;
  std::array<char, 128> line{};  // FIRST-END rwxp ... NAME
  std::size_t length = 0;
  std::array<char, 1024> block{};
  for (ssize_t bytes = 0; (bytes = read(maps, block.data(), block.size())) > 0;) {
    for (const char letter : std::span(block.data(), static_cast<std::size_t>(bytes))) {
      if (length + 1 < line.size()) line[length++] = letter;
      if (letter != '\n') continue;
      line[std::exchange(length, 0)] = '\0';
      char* rest = nullptr;
      const std::uintptr_t first = std::strtoul(line.data(), &rest, 16);
      const std::uintptr_t end = std::strtoul(rest + 1, &rest, 16);
      if (std::strncmp(rest, " rw", 3) != 0 ||
          first == std::bit_cast<std::uintptr_t>(&watch.segment.header())) {
        continue;
      }
      const auto is_named = [rest](const char* name) { return std::strstr(rest, name) != nullptr; };
      visit(first, end, rest[4] == 's' && std::ranges::any_of(shared_memory_names, is_named));
    }
  }
  close(maps);
  return true;
}

/// Zero if it is not known.
Digest digest_of_memory(std::uintptr_t stack) {
  Digest digest = 1;
  const bool is_known = visit_writable_mappings([&](auto first, auto end, bool /*is_shared*/) {
    digest = digest_of_mapping(first, end, stack, digest);
  });
  return is_known ? digest : 0;
}

/// Whether anything but another rank could end a loop that makes no system call.
bool may_be_interrupted() {
  if (__libc_single_threaded == 0 || has_running_child()) return true;
  for (int signal = 1; signal <= SIGRTMAX; ++signal) {
    const bool is_news = signal >= SIGRTMIN || signal == SIGALRM || signal == SIGVTALRM ||
                         signal == SIGPROF || signal == SIGUSR1 || signal == SIGUSR2 ||
                         signal == SIGIO || signal == SIGHUP;
    struct sigaction action {};
    if (is_news && sigaction(signal, nullptr, &action) == 0 && action.sa_handler != SIG_DFL &&
        action.sa_handler != SIG_IGN) {
      return true;
    }
  }
  itimerval alarm{};
  return getitimer(ITIMER_REAL, &alarm) == 0 && timerisset(&alarm.it_value);
}

rusage own_usage() {
  rusage used{};
  TUTTI_REAL(getrusage)(RUSAGE_THREAD, &used);
  return used;
}

long kernel_microseconds() {
  const timeval time = own_usage().ru_stime;
  return time.tv_sec * 1'000'000 + time.tv_usec;
}

/// Unmaps the pages of shared memory, which keep their contents. The next sample counts the faults.
void unmap_shared_pages() {
  visit_writable_mappings([](std::uintptr_t first, std::uintptr_t end, bool is_shared) {
    if (is_shared) madvise(std::bit_cast<void*>(first), end - first, MADV_DONTNEED);
  });
  watch.faults = own_usage().ru_minflt;
}

/// For a loop that changes little. It may count or yield, but looks at a few shared words.
bool seems_to_spin() {
  constexpr long most_pages = 4;
  if (watch.still_samples == samples_for_note - 1) unmap_shared_pages();
  if (watch.still_samples != samples_for_note) return false;
  const long pages = own_usage().ru_minflt - watch.faults;
  return pages > 0 && pages <= most_pages;
}

bool repeats_for_certain(const Registers& registers) {
  constexpr long most_kernel_microseconds = 20'000;
  constexpr int red_zone = 128;
  if (may_be_interrupted()) return false;
  const bool is_back = registers == watch.marked &&
                       kernel_microseconds() - watch.marked_kernel_time < most_kernel_microseconds;
  // The marked instruction may be one that is seldom sampled.
  if (!is_back && watch.same_samples % samples_to_look_at_memory != 0) return false;
  const Digest memory = digest_of_memory(registers.stack - red_zone);
  if (is_back && memory == watch.marked_memory) return memory != 0;
  watch.marked = registers;
  watch.marked_memory = memory;
  watch.marked_kernel_time = kernel_microseconds();
  return false;
}

void take_sample(int /*signal*/, siginfo_t* details, void* context) {
  if (details->si_code != SI_TIMER || !this_rank.is_attached()) return;
  const Registers registers = registers_in(static_cast<ucontext_t*>(context)->uc_mcontext);
  const Registers last = std::exchange(watch.last, registers);
  const unsigned activity = this_rank.activity();
  const bool is_in_place = std::exchange(watch.activity, activity) == activity && registers &&
                           registers.vectors == last.vectors;
  int changed = 0;
  for (std::size_t index = 0; index < last.general.size(); ++index) {
    changed += registers.general[index] != last.general[index] ? 1 : 0;
  }
  watch.same_samples = is_in_place && changed == 0 ? watch.same_samples + 1 : 0;
  watch.still_samples = is_in_place && changed <= most_counters ? watch.still_samples + 1 : 0;
  if (watch.same_samples == 0) watch.marked = {};
  const int error = errno;
  std::atomic<Spin>& spin = watch.segment.request_block().spin;
  if (watch.same_samples >= samples_to_look_at_memory && repeats_for_certain(registers)) {
    spin = Spin::certain;
  } else if (seems_to_spin()) {
    spin = Spin::likely;
  }
  errno = error;
}

}  // namespace

void watch_for_spinning(SharedSegment segment) {
  if (segment.header().is_light || std::exchange(is_watching, true)) return;
  watch.segment = segment;
  struct sigaction action {};
  if (sigaction(sampling_signal, nullptr, &action) != 0 || action.sa_handler != SIG_DFL) return;
  action.sa_sigaction = take_sample;
  action.sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK;
  sigevent event{};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = sampling_signal;
  event._sigev_un._tid = gettid();
  timer_t timer{};
  constexpr itimerspec times{sampling_interval, sampling_interval};
  if (timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer) != 0) return;
  sigaction(sampling_signal, &action, nullptr);
  timer_settime(timer, 0, &times, nullptr);
}

}  // namespace tutti::sim
