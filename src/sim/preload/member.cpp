#include "sim/preload/member.hpp"

#include <sys/single_threaded.h>

#include <cerrno>
#include <csignal>
#include <cstdio>

#include "sim/preload/clocks.hpp"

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

constinit Member member;

const char* Member::take_seat(Stage stage, int rank) {
  if (is_seated()) return nullptr;
  if (is_forked_child_) return "a simulated rank cannot call MPI in a process that it forked";
  Seat& seat = stage.seat(rank);
  int holder = seat.member;
  if ((holder != 0 && holder != getpid() && is_alive(holder)) ||
      !seat.member.compare_exchange_strong(holder, getpid())) {
    return "a simulated rank runs one MPI program at a time, and another process has this rank";
  }
  if (seat.active) return "the rank's last program did not call MPI_Finalize";
  stage_ = stage;
  rank_ = rank;
  turns_.open(stage, rank);
  timekeeper_.open(stage, rank);
  enter_simulated_time(stage.header().date, timekeeper_.now());
  pthread_atfork(nullptr, nullptr, [] { member.leave_seat(); });
  seated_.store(true, std::memory_order_release);
  return nullptr;
}

void Member::leave_seat() {
  if (!seated_.exchange(false)) return;
  is_forked_child_ = true;
  leave_simulated_time(timekeeper_.now());
}

bool Member::leave_early() {
  const Seat& seat = stage_.seat(rank_);
  if (!is_seated() || __libc_single_threaded == 0 || seat.process != getpid() || seat.active) {
    return false;
  }
  (void)std::fflush(nullptr);
  leave_seat();
  turns_.leave();
  return true;
}

void Member::require_seat() const {
  if (is_seated()) return;
  (void)std::fprintf(stderr, "tutti: rank %d: %s cannot be simulated in a forked process\n", rank_,
                     call_under_way.name);
  _exit(1);
}

void Member::hold_desk() {
  require_seat();
  turns_.hold();
}

std::uint32_t Member::arm(platform::Doorbell& doorbell) {
  turns_.set_doorbell(doorbell);
  return doorbell.arm();
}

bool Member::await_mail(std::uint32_t armed_value, std::uint32_t missing_messages) {
  empty_looks_ = 0;
  return turns_.wait(never, armed_value, missing_messages);
}

bool Member::give_way(std::uint32_t armed_value) {
  empty_looks_ = 0;
  const Nanoseconds span = timekeeper_.next_poll_span();
  return span > 0 && turns_.wait(stage_.seat(rank_).clock + span, armed_value);
}

void Member::note_empty_inbox() {
  if (++empty_looks_ >= looks_before_giving_way) give_way(Turns::not_for_mail);
}

void Member::enter(const char* call) {
  if (call_under_way.depth++ == 0) call_under_way.name = call;
  if (!is_seated()) return;
  timekeeper_.stop_measuring();
  timekeeper_.catch_up_with_caller();
}

void Member::leave() {
  --call_under_way.depth;
  if (is_seated()) timekeeper_.resume_measuring();
}

void Member::on_start(bool other_threads, bool at_once) {
  timekeeper_.take_lead();
  if (other_threads) turns_.expect_other_threads();
  stage_.seat(rank_).may_knock = at_once;
}

}  // namespace tutti::sim
