#include "sim/preload/timekeeper.hpp"

#include <algorithm>

#include "sim/preload/real.hpp"

namespace tutti::sim {
namespace {

/// What the way out of one call and into the next takes here, and would not in a real run. It takes
/// longer when other processes have had the core's caches.
constexpr Nanoseconds warm_overhead = 50;
constexpr Nanoseconds cold_overhead = 500;
/// The thread's CPU clock leaves out time lost to other processes, but takes a system call. So only
/// bursts longer than this are checked against it.
constexpr Nanoseconds long_burst = 20'000;
/// Computing for this long between polls is work, and not an idle loop.
constexpr Nanoseconds real_work = 1'000;

constexpr Nanoseconds longest_read = 1'000;
constexpr Count reads_per_step = 64;
constexpr Nanoseconds shortest_poll = 20;
constexpr Count polls_to_longest = 3'000;

struct ThreadTime {
  int depth;          ///< Of `stop_measuring`.
  Count idle_reads;   ///< Of the clock, since the thread's last MPI call.
  Nanoseconds floor;  ///< What a thread that does not lead has seen or slept until.
};
[[gnu::tls_model("initial-exec")]] constinit thread_local ThreadTime own{};

Nanoseconds later(Nanoseconds time, Nanoseconds span) {
  return std::min(time + span, longest_time);
}

}  // namespace

void Timekeeper::open(Stage stage, int rank) {
  seat_ = &stage.seat(rank);
  measures_ = stage.header().measures_computation;
  take_lead();
  ++own.depth;
  resume_measuring();
}

void Timekeeper::take_lead() { leader_ = pthread_self(); }

void Timekeeper::stop_measuring() {
  if (own.depth++ == 0 && measures_ && caller_leads()) {
    add_computation(to_nanoseconds(to_seconds(measure_burst()) * seat_->slowdown));
  }
}

void Timekeeper::resume_measuring() {
  if (own.depth == 1 && caller_leads()) {
    burst_began_ = seat_->clock;
    const unsigned turns = turns_.count();
    is_cold_ = std::exchange(turns_seen_, turns) != turns;
    if (measures_) burst_began_real_ = real_time(CLOCK_MONOTONIC);
    if (burst_began_real_ - cpu_sampled_at_ > long_burst) {
      cpu_sample_ = real_time(CLOCK_THREAD_CPUTIME_ID);
      burst_began_real_ = cpu_sampled_at_ = real_time(CLOCK_MONOTONIC);
    }
  }
  --own.depth;
}

Nanoseconds Timekeeper::measure_burst() const {
  Nanoseconds burst = real_time(CLOCK_MONOTONIC) - burst_began_real_;
  if (burst > long_burst) burst = std::min(burst, real_time(CLOCK_THREAD_CPUTIME_ID) - cpu_sample_);
  return burst - (is_cold_ ? cold_overhead : warm_overhead);
}

// Counts from where the burst began, as other threads' waits may have moved the clock meanwhile.
void Timekeeper::add_computation(Nanoseconds work) {
  charged_ = later(charged_, work);
  if (work >= real_work) vain_polls_ = 0;
  if (seat_->shares_cores) {
    unshared_work_ += work;
    if (unshared_work_ < real_work) return;
    turns_.hold();
    turns_.hand_over(Errand::compute, std::exchange(unshared_work_, 0));
    turns_.release();
    return;
  }
  burst_began_ = later(burst_began_, work);
  seat_->computed = later(seat_->computed, work);
  seat_->advance_clock(burst_began_);
}

Nanoseconds Timekeeper::now() const { return std::max(seat_->clock.load(), own.floor); }

Nanoseconds Timekeeper::read() {
  const Nanoseconds step = std::min(1 + own.idle_reads++ / reads_per_step, longest_read);
  if (!caller_leads()) return own.floor = now() + step;
  const Nanoseconds before = now();
  stop_measuring();
  if (now() == before) seat_->advance_clock(before + step);
  resume_measuring();
  return now();
}

void Timekeeper::reach(Nanoseconds time) {
  time = std::min(time, longest_time);
  if (!caller_leads()) {
    own.floor = std::max(own.floor, time);
    return;
  }
  // A signal handler or a callback must not wait inside another wait.
  if (own.depth > 1) {
    seat_->advance_clock(time);
    return;
  }
  turns_.wait(std::max(time, now() + 1), Turns::not_for_mail);
  note_activity();
}

void Timekeeper::charge(Nanoseconds work) {
  if (!caller_leads()) return;
  stop_measuring();
  add_computation(work);
  resume_measuring();
}

// The spans grow with the square, so n polls overshoot a deadline by 3/n, and a second takes 1,400.
Nanoseconds Timekeeper::next_poll_span() {
  const Count polls = std::min(vain_polls_++, polls_to_longest);
  return shortest_poll + polls * polls;
}

void Timekeeper::note_activity() {
  vain_polls_.store(0, std::memory_order_relaxed);
  own.idle_reads = 0;
}

}  // namespace tutti::sim
