#include "sim/preload/this_rank.hpp"

#include <sys/single_threaded.h>

#include <cerrno>
#include <csignal>
#include <cstdio>

#include "sim/preload/clocks.hpp"
#include "sim/preload/real.hpp"

namespace tutti::sim {
namespace {

constexpr int looks_before_giving_way = 128;

struct ThreadCall {
  const char* name;  ///< Of the outermost.
  int depth;
};
[[gnu::tls_model("initial-exec")]] constinit thread_local ThreadCall call_under_way{};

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
  timekeeper_.open(segment, rank);
  enter_simulated_time(segment.header().date, timekeeper_.now());
  pthread_atfork(nullptr, nullptr, [] { this_rank.detach(); });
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
  if (segment_.header().measures_computation && __libc_single_threaded == 0) {
    segment_.slot(rank_).uncounted += std::max<Nanoseconds>(other_threads_time(), 0);
  }
}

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
  turns_.hand_over(Operation::compute, {kind, bytes, 0});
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
  empty_looks_ = 0;
  return turns_.wait(never, armed_value, missing_messages);
}

bool ThisRank::give_way(std::uint32_t armed_value) {
  empty_looks_ = 0;
  const Nanoseconds span = timekeeper_.next_poll_span();
  return span > 0 && turns_.wait(segment_.slot(rank_).clock + span, armed_value);
}

void ThisRank::note_empty_inbox() {
  if (++empty_looks_ >= looks_before_giving_way) give_way(Turns::not_for_mail);
}

void ThisRank::enter(const char* call) {
  if (call_under_way.depth++ == 0) call_under_way.name = call;
  if (!is_attached()) return;
  timekeeper_.stop_measuring();
  timekeeper_.catch_up_with_caller();
}

void ThisRank::leave() {
  --call_under_way.depth;
  if (is_attached()) timekeeper_.resume_measuring();
}

void ThisRank::on_start(bool other_threads, bool at_once) {
  timekeeper_.take_lead();
  if (other_threads) turns_.expect_other_threads();
  segment_.slot(rank_).may_request_wake = at_once;
}

}  // namespace tutti::sim
