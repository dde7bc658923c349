#include "sim/preload/this_rank.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/single_threaded.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "sim/preload/clocks.hpp"
#include "sim/preload/real.hpp"
#include "sim/preload/spin_watch.hpp"

namespace tutti::sim {
namespace {

/// A program that has spent less in the kernel has not moved much through files.
constexpr long least_file_microseconds = 2'000;

enum class CallKind : std::uint8_t { other, on_window, reduction, local_work };

struct ThreadCall {
  const char* name;  ///< Of the outermost.
  int depth;
  unsigned count;
  CallKind kind;
};
[[gnu::tls_model("initial-exec")]] constinit thread_local ThreadCall call_under_way{};

/// By what follows "MPI_". Every call comes here, so the first letter sorts most of them out.
CallKind kind_of(const char* name) {
  const auto is = [name](std::string_view start) {
    return name[0] == start[0] && std::strncmp(name, start.data(), start.size()) == 0;
  };
  if (is("Win_")) return CallKind::on_window;
  if (is("Reduce_local") || is("Pack") || is("Unpack")) return CallKind::local_work;
  return is("Allreduce") || is("Reduce") || is("Iallreduce") || is("Ireduce") || is("Scan") ||
                 is("Exscan")
             ? CallKind::reduction
             : CallKind::other;
}

constinit Count mpi_io_bytes = 0;  ///< Of the whole process.

/// All that the process has read and written, or zero if that is not known.
Count bytes_through_descriptors() {
  rusage used{};
  TUTTI_REAL(getrusage)(RUSAGE_SELF, &used);
  if (used.ru_stime.tv_sec == 0 && used.ru_stime.tv_usec < least_file_microseconds) return 0;
  std::array<char, 128> text{};
  const int file = open("/proc/self/io", O_RDONLY | O_CLOEXEC);
  if (file < 0) return 0;
  const bool is_read = read(file, text.data(), text.size() - 1) > 0;
  close(file);
  Count bytes = 0;
  for (const char* field : {"rchar: ", "wchar: "}) {
    const char* found = is_read ? std::strstr(text.data(), field) : nullptr;
    if (found != nullptr) bytes += std::strtol(found + std::strlen(field), nullptr, 10);
  }
  return bytes;
}

bool is_alive(int process) { return kill(process, 0) == 0 || errno != ESRCH; }

}  // namespace

constinit ThisRank this_rank;

const char* ThisRank::attach(SharedSegment segment, int rank) {
  if (is_attached()) return nullptr;
  if (is_forked_child_) return "a simulated rank cannot call MPI in a process that it forked";
  RankSlot& slot = segment.slot(rank);
  int holder = slot.mpi_process;
  if ((holder != 0 && holder != getpid() && is_alive(holder)) ||
      !slot.mpi_process.compare_exchange_strong(holder, getpid())) {
    return "a simulated rank runs one MPI program at a time, and another process has this rank";
  }
  if (slot.active) return "the rank's last program did not call MPI_Finalize";
  segment_ = segment;
  rank_ = rank;
  turns_.open(segment, rank);
  timekeeper_.open(segment);
  if (slot.local_size > 1) watch_for_spinning(segment);
  enter_simulated_time(segment.header().date, timekeeper_.now());
  if (!segment.header().is_light) pthread_atfork(nullptr, nullptr, [] { this_rank.detach(); });
  attached_.store(true, std::memory_order_release);
  return nullptr;
}

void ThisRank::detach() {
  if (!attached_.exchange(false)) return;
  is_forked_child_ = true;
  leave_simulated_time(timekeeper_.now());
}

void ThisRank::finish() {
  timekeeper_.charge(0);
  timekeeper_.note_activity();
  Header& header = segment_.header();
  if (header.measures_computation && Timekeeper::threads().is_used()) {
    segment_.slot(rank_).other_threads += std::max<Nanoseconds>(other_threads_time(), 0);
  }
  Omissions& most = header.omissions;
  // Among light ranks the first answers for the process, whose count is that of them all.
  if (!header.is_light || rank_ == 0) {
    most.own_file_bytes = std::max(most.own_file_bytes, bytes_through_descriptors() - mpi_io_bytes);
  }
  most.file_bytes = std::max(most.file_bytes, file_bytes_);
  most.reduced_bytes = std::max(most.reduced_bytes, reduced_bytes_);
  most.packed_bytes = std::max(most.packed_bytes, packed_bytes_);
}

unsigned ThisRank::activity() const { return call_under_way.count + turns_.count(); }

bool ThisRank::leave_early() {
  const RankSlot& slot = segment_.slot(rank_);
  if (!is_attached() || __libc_single_threaded == 0 || slot.process != getpid() || slot.active) {
    return false;
  }
  (void)std::fflush(nullptr);
  detach();
  turns_.leave();
  return true;
}

void ThisRank::require_attachment() const {
  if (is_attached()) return;
  (void)std::fprintf(stderr, "tutti: rank %d: %s cannot be simulated in a forked process\n", rank_,
                     call_under_way.name);
  _exit(1);
}

void ThisRank::hold_turn() {
  require_attachment();
  turns_.hold();
}

void ThisRank::access_file(Work::Kind kind, Count bytes) {
  hold_turn();
  file_bytes_ += bytes;
  mpi_io_bytes += bytes;
  if (segment_.header().times_files) {
    Timekeeper::polling().finish(turns_);
    turns_.hand_over(Operation::compute, {kind, bytes, 0});
  }
  release_turn();
}

void ThisRank::charge_overhead(Nanoseconds time) {
  RankSlot& slot = segment_.slot(rank_);
  slot.advance_clock(std::min(slot.clock + time, longest_time));
}

const char* ThisRank::call_name() const { return call_under_way.name; }

std::uint32_t ThisRank::arm(platform::Doorbell& doorbell) {
  turns_.set_doorbell(doorbell);
  return doorbell.arm();
}

bool ThisRank::await_mail(std::uint32_t armed_value, std::uint32_t missing_messages) {
  Timekeeper::polling().finish(turns_, true);
  timekeeper_.note_activity();
  return turns_.wait(never, armed_value, missing_messages);
}

bool ThisRank::give_way(std::uint32_t armed_value) {
  return Timekeeper::polling().poll(turns_, armed_value,
                                    call_under_way.kind == CallKind::on_window);
}

void ThisRank::note_empty_inbox() { Timekeeper::polling().look(turns_); }

void ThisRank::note_traffic() {
  const RequestBlock& block = segment_.request_block();
  if (std::exchange(boxes_seen_in_, turns_.count()) != turns_.count()) {
    outbox_seen_ = inbox_seen_ = 0;
  }
  timekeeper_.note_activity();
  if (const Count sent = block.outbox_end - std::exchange(outbox_seen_, block.outbox_end);
      sent > 0) {
    count_data(sent, false);
    return Timekeeper::polling().finish(turns_);
  }
  count_data(block.inbox_next - std::exchange(inbox_seen_, block.inbox_next), true);
  Timekeeper::polling().note_mail(turns_, has_windows_);
}

void ThisRank::count_data(Count bytes, bool is_received) {
  bytes -= Count{sizeof(Frame)};
  if (bytes <= 0 || !segment_.header().measures_computation) return;
  if (is_received && call_under_way.kind == CallKind::reduction) reduced_bytes_ += bytes;
  if (has_derived_types_) packed_bytes_ += bytes;
}

void ThisRank::note_kind_of(const char* call) {
  if (std::strncmp(call, "MPI_", 4) != 0) {
    call_under_way.kind = CallKind::other;
    return;
  }
  const char* name = call + 4;
  call_under_way.kind = kind_of(name);
  RankSlot& slot = segment_.slot(rank_);
  if (call_under_way.kind == CallKind::on_window) {
    if (!std::exchange(has_windows_, true)) watch_for_spinning(segment_);
    if (std::strncmp(name, "Win_allocate_shared", 19) == 0) slot.shares_memory = true;
  } else if (name[0] == 'T' && std::strcmp(name, "Type_commit") == 0) {
    has_derived_types_ = true;
  } else if (slot.is_in_region && std::strcmp(name, "Finalize") == 0) {
    slot.set_in_region(false);
  }
}

// A call that only works on the rank's own data is measured like the program's computing.
void ThisRank::enter(const char* call) {
  const bool is_outermost = call_under_way.depth++ == 0;
  ++call_under_way.count;
  if (is_outermost) call_under_way.name = call;
  if (!is_attached()) return;
  timekeeper_.stop_measuring();
  timekeeper_.catch_up_with_caller();
  Timekeeper::polling().enter_call(call, __builtin_frame_address(0));
  if (!is_outermost) return;
  note_kind_of(call);
  if (call_under_way.kind == CallKind::local_work) timekeeper_.enter_callback();
}

void ThisRank::leave() {
  const bool is_outermost = --call_under_way.depth == 0;
  if (!is_attached()) return;
  if (is_outermost && call_under_way.kind == CallKind::local_work) timekeeper_.leave_callback();
  Timekeeper::polling().leave_call(turns_);
  timekeeper_.resume_measuring();
}

void ThisRank::enter_callback() {
  if (is_attached() && call_under_way.depth > 0 && call_under_way.kind != CallKind::local_work) {
    timekeeper_.enter_callback();
  }
}

void ThisRank::leave_callback() {
  if (is_attached() && call_under_way.depth > 0 && call_under_way.kind != CallKind::local_work) {
    timekeeper_.leave_callback();
  }
}

void ThisRank::on_region(bool is_open) {
  if (!is_attached()) return;
  const Unmeasured unmeasured;
  Timekeeper::polling().note_reading(turns_);
  segment_.slot(rank_).set_in_region(is_open);
}

void ThisRank::on_start(bool other_threads, bool at_once) {
  timekeeper_.take_lead();
  if (other_threads && !segment_.header().is_light) turns_.expect_other_threads();
  segment_.slot(rank_).may_request_wake = at_once;
}

}  // namespace tutti::sim
