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
/// Computing for this long in a round of polls is work, and not an idle loop.
constexpr Nanoseconds real_work = 1'000;

constexpr Nanoseconds longest_read = 1'000;
constexpr Count reads_per_step = 64;
constexpr Nanoseconds shortest_poll = 20;
constexpr Count polls_per_round = 32;
constexpr Count rounds_to_longest = 3'000;
/// A rank that works between polls sees a message at most this part of that work too late.
constexpr Count most_lag = 64;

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

void Timekeeper::open(SharedSegment segment, int rank) {
  slot_ = &segment.slot(rank);
  measures_ = segment.header().measures_computation;
  take_lead();
  ++own.depth;
  resume_measuring();
}

void Timekeeper::take_lead() { leader_ = pthread_self(); }

void Timekeeper::stop_measuring() {
  if (own.depth++ == 0 && measures_ && caller_leads()) {
    add_computation(to_nanoseconds(to_seconds(measure_burst()) * slot_->slowdown));
  }
}

void Timekeeper::resume_measuring() {
  if (own.depth == 1 && caller_leads()) {
    burst_began_ = slot_->clock;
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
  if (!is_cold_ || work > long_burst) work_since_poll_ = later(work_since_poll_, work);
  if (work > long_burst) idle_rounds_ = 0;
  if (slot_->shares_cores) {
    unshared_work_ += work;
    if (unshared_work_ < real_work) return;
    turns_.hold();
    turns_.hand_over(Operation::compute,
                     {Work::Kind::compute, std::exchange(unshared_work_, 0), 1});
    turns_.release();
    return;
  }
  burst_began_ = later(burst_began_, work);
  slot_->computed = later(slot_->computed, work);
  slot_->advance_clock(burst_began_);
}

Nanoseconds Timekeeper::now() const { return std::max(slot_->clock.load(), own.floor); }

Nanoseconds Timekeeper::read() {
  const Nanoseconds step = std::min(1 + own.idle_reads++ / reads_per_step, longest_read);
  if (!caller_leads()) return own.floor = now() + step;
  const Nanoseconds before = now();
  stop_measuring();
  if (now() == before) slot_->advance_clock(before + step);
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
    slot_->advance_clock(time);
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

// Most polls are served within the turn. Their caches are warm, so the computing between them tells
// a loop that works from one that only waits. Only the latter takes growing spans: with the square,
// so that n of them overshoot a deadline by 3/n, and a second takes 1,400.
Nanoseconds Timekeeper::next_poll_span() {
  const Nanoseconds work = work_since_poll_;
  const bool is_due = vain_polls_++ % polls_per_round == 0;
  if (work < real_work) {
    if (!is_due) return 0;
  } else {
    if (work < work_while_polling_ / most_lag) return 0;
    idle_rounds_ = idle_rounds_ / 2;  // Not to zero, as an interrupt looks like work.
  }
  work_while_polling_ += work_since_poll_.exchange(0);
  const Count rounds = std::min(idle_rounds_.load(), rounds_to_longest);
  idle_rounds_ = rounds + 1;
  return shortest_poll + rounds * rounds;
}

void Timekeeper::note_activity() {
  for (std::atomic<Count>* count : {&vain_polls_, &idle_rounds_, &work_while_polling_}) {
    count->store(0, std::memory_order_relaxed);
  }
  own.idle_reads = 0;
}

void Timekeeper::catch_up_with_caller() { slot_->advance_clock(own.floor); }

}  // namespace tutti::sim
