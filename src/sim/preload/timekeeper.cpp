#include "sim/preload/timekeeper.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <cmath>

#include "sim/preload/real.hpp"

namespace tutti::sim {
namespace {

/// What the way out of one call and into the next takes here, besides reading the real clock, and
/// would not in a real run. It takes longer when other processes have had the core's caches.
constexpr Nanoseconds warm_overhead = 7;
constexpr Nanoseconds cold_overhead = 500;
/// The thread's CPU clock leaves out time lost to other processes, but takes a system call. So only
/// bursts longer than this are checked against it.
constexpr Nanoseconds long_burst = 20'000;
/// What a thread may take here to go to sleep, to wake, and to wake the rest of its team.
constexpr Nanoseconds longest_wake = 100'000;
/// Less than this is not worth a turn to compete for cores.
constexpr Nanoseconds least_shared_work = 1'000;

/// The first readings take a nanosecond, so that timing a call does not change it.
constexpr Count free_reads = 64;
constexpr Nanoseconds read_time = 20;
/// A loop that only reads the clock is exact for some 100 ms. Then one reading in so many skips a
/// growing part of the loop's time, by which the loop may overshoot.
constexpr Count reads_per_skip = 16;
constexpr Count skip_divisor = 1 << 18;
constexpr Nanoseconds longest_skip = 10'000'000;
/// The loop may be watching shared memory too, which the others change only in their turns.
constexpr Count reads_per_turn = 1024;
/// A loop that computes for longer between two readings does more than wait.
constexpr Nanoseconds bare_step = 30;

/// A thread's readings of the clock since it last did anything else.
struct ClockLoop {
  Count reads = 0;
  Nanoseconds began = 0;
  Nanoseconds skipped = 0;
  Nanoseconds work = 0;  ///< Since the last skip.
};

struct OwnTime : ThreadTime {
  Nanoseconds floor = 0;       ///< What a thread that does not lead has seen or slept until.
  Nanoseconds charged = 0;     ///< For the leader, since its last settlement.
  Nanoseconds stopped_at = 0;  ///< The rank's clock, when measuring stopped.
  Nanoseconds burst_began_real = 0;
  Nanoseconds cpu_counted_at = 0;  ///< In real time.
  long sleeps = 0;                 ///< The kernel's count, at that time.
  unsigned turns_seen = 0;
  int callbacks = 0;
  bool is_cold = false;  ///< The burst follows a hand-over.
  bool was_long = false;
  bool has_waited = false;
  bool follows = false;  ///< It leads, but for now keeps its own time as the others do.
  ClockLoop clock_loop;
  Polling polling;
};
[[gnu::tls_model("initial-exec")]] constinit thread_local OwnTime own{};

// Light ranks share these, as they have no threads and are on one machine.
constinit ThreadTimes thread_times;
constinit Nanoseconds clock_overhead = 0;

Nanoseconds measure_clock_overhead() {
  std::array<Nanoseconds, 5> means{};
  constexpr int reads = 16;
  for (Nanoseconds& mean : means) {
    const Nanoseconds began = real_time(CLOCK_MONOTONIC);
    for (int read = 1; read < reads; ++read) real_time(CLOCK_MONOTONIC);
    mean = (real_time(CLOCK_MONOTONIC) - began) / reads;
  }
  return std::ranges::min(means);
}

/// In a team, the leader's clock waits for the team's end or for an MPI call, as only then is it
/// known how the threads' work overlaps.
class InTeam {
 public:
  InTeam() : followed_(std::exchange(own.follows, own.is_in_team && own.depth == 0)) {}
  InTeam(const InTeam&) = delete;
  InTeam& operator=(const InTeam&) = delete;
  ~InTeam() { own.follows = followed_; }

 private:
  bool followed_;
};

long count_sleeps() {
  rusage used{};
  TUTTI_REAL(getrusage)(RUSAGE_THREAD, &used);
  return used.ru_nvcsw;
}

}  // namespace

Polling& Timekeeper::polling() { return own.polling; }
ThreadTimes& Timekeeper::threads() { return thread_times; }
ThreadTime& Timekeeper::own_time() { return own; }
Nanoseconds Timekeeper::charged() const { return own.charged + (caller_leads() ? charged_ : 0); }

void Timekeeper::open(SharedSegment segment) {
  measures_ = segment.header().measures_computation;
  if (measures_ && clock_overhead == 0) clock_overhead = measure_clock_overhead();
  thread_times.start_at(turns_.slot().clock);
  slot_ = &turns_.slot();
  take_lead();
  ++own.depth;
  resume_measuring();
}

void Timekeeper::take_lead() { leader_ = pthread_self(); }

bool Timekeeper::moves_clock() const { return caller_leads() && !own.follows; }

// A signal handler or a callback must not wait inside another wait.
bool Timekeeper::may_wait() const { return moves_clock() && own.depth == 1 && own.callbacks == 0; }

void Timekeeper::start_burst() {
  const unsigned turns = turns_.count();
  own.is_cold = std::exchange(own.turns_seen, turns) != turns;
  if (!measures_) return;
  own.burst_began_real = real_time(CLOCK_MONOTONIC);
  if (own.burst_began_real - own.cpu_counted_at <= long_burst) return;
  if (thread_times.is_used()) own.sleeps = count_sleeps();
  own.cpu_counted = real_time(CLOCK_THREAD_CPUTIME_ID);
  own.burst_began_real = own.cpu_counted_at = real_time(CLOCK_MONOTONIC);
}

/// In the host's time.
Nanoseconds Timekeeper::take_burst() {
  if (!measures_) return 0;
  Nanoseconds burst = real_time(CLOCK_MONOTONIC) - own.burst_began_real;
  if (burst > long_burst) {
    burst = std::min(burst, real_time(CLOCK_THREAD_CPUTIME_ID) - own.cpu_counted);
    own.was_long = true;
    own.has_waited |= thread_times.is_used() && count_sleeps() != own.sleeps;
  }
  burst -= own.is_cold ? cold_overhead : clock_overhead + warm_overhead;
  own.clock_loop.work += std::max<Nanoseconds>(burst, 0);
  if (own.polling.absorb(std::max<Nanoseconds>(burst, 0), own.is_cold, slot_->slowdown)) return 0;
  return to_nanoseconds(to_seconds(burst) * slot_->slowdown);
}

void Timekeeper::stop_measuring() {
  if (own.depth++ != 0) return;
  add_computation(take_burst());
  own.stopped_at = slot_->clock;
}

void Timekeeper::resume_measuring() {
  if (own.depth == 1) {
    const Nanoseconds clock = slot_->clock;
    if (moves_clock()) {
      own.path = burst_began_ = clock;
    } else if (clock != own.stopped_at) {
      own.path = std::max(own.path, clock);
    }
    start_burst();
  }
  --own.depth;
}

void Timekeeper::enter_callback() {
  ++own.callbacks;
  resume_measuring();
}

void Timekeeper::leave_callback() {
  stop_measuring();
  catch_up_with_caller();
  --own.callbacks;
}

Nanoseconds Timekeeper::pause_thread() {
  if (own.depth++ == 0 && slot_ != nullptr) {
    const Nanoseconds work = take_burst();
    own.charged = later(own.charged, work);
    // What woke it is not known, nor when.
    if (!caller_leads() && std::exchange(own.has_waited, false) && !own.is_in_team) {
      own.path = std::max(own.path, burst_began_);
    }
    thread_times.add_work(own, work);
  }
  return own.path;
}

Nanoseconds Timekeeper::pause_after_wait() {
  if (own.depth++ == 0 && slot_ != nullptr) {
    const bool had_waited = own.has_waited;
    const Nanoseconds work = take_burst();
    own.has_waited = had_waited;
    if (to_seconds(work) > to_seconds(longest_wake) * slot_->slowdown)
      thread_times.add_work(own, work);
  }
  return own.path;
}

void Timekeeper::note_wait() {
  if (own.depth != 1 || !thread_times.is_used()) return;
  own.has_waited = own.was_long = true;
  add_computation(0);
}

void Timekeeper::resume_thread(Nanoseconds time) {
  own.path = time;
  if (own.depth == 1 && slot_ != nullptr) start_burst();
  --own.depth;
}

// Counts from where the burst began, as other threads' waits may have moved the clock meanwhile.
void Timekeeper::add_computation(Nanoseconds work) {
  own.charged = later(own.charged, work);
  const bool was_long = std::exchange(own.was_long, false);
  const bool has_waited = std::exchange(own.has_waited, false) || !measures_;
  if (!moves_clock()) {
    if (has_waited && !own.is_in_team) own.path = std::max(own.path, burst_began_);
    thread_times.add_work(own, work);
    own.floor = std::max(own.floor, own.path);
    return;
  }
  Nanoseconds end = later(own.path, work);
  // All threads are on one core, so no other has run in a short burst.
  if (thread_times.is_used() && (was_long || thread_times.has_work() || own.path != burst_began_)) {
    thread_times.add_work(own, work);
    const double cores = slot_->shares_cores ? HUGE_VAL : slot_->cores > 0 ? slot_->cores : 1;
    const ThreadTimes::Settlement settlement =
        thread_times.settle(own, burst_began_, has_waited, measures_ ? slot_->slowdown : 0, cores);
    end = std::max(settlement.time, burst_began_);
    work = settlement.work;
  }
  const Nanoseconds span = end - burst_began_;
  charged_ = later(charged_, span);
  own.charged = 0;
  if (slot_->shares_cores) {
    compete_for_cores(span, work);
    end = slot_->clock;
  } else if (span > 0) {
    slot_->computed.store(later(slot_->computed, span), std::memory_order_relaxed);
    slot_->advance_clock(end);
  }
  own.path = burst_began_ = end;
}

void Timekeeper::compete_for_cores(Nanoseconds span, Nanoseconds work) {
  unshared_span_ = later(unshared_span_, span);
  unshared_work_ = later(unshared_work_, std::max(work, span));
  // A callback may run in the middle of a frame.
  if (unshared_span_ < least_shared_work || (own.callbacks > 0 && turns_.is_held())) return;
  const Nanoseconds amount = std::exchange(unshared_work_, 0);
  const double cores = to_seconds(amount) / to_seconds(std::exchange(unshared_span_, 0));
  turns_.hold();
  turns_.hand_over(Operation::compute, {Work::Kind::compute, amount, cores});
  turns_.release();
}

Nanoseconds Timekeeper::now() const { return std::max(slot_->clock.load(), own.floor); }

Nanoseconds Timekeeper::read() {
  const InTeam in_team;
  const Nanoseconds before = now();
  stop_measuring();
  own.polling.note_reading(turns_);
  ClockLoop& loop = own.clock_loop;
  if (loop.reads++ == 0) loop = {.reads = 1, .began = now()};
  const Nanoseconds step =
      loop.reads > free_reads ? time_for_reading() : Nanoseconds{now() == before};
  const Nanoseconds time = later(now(), step);
  if (moves_clock()) {
    slot_->advance_clock(time);
  } else {
    own.floor = time;
  }
  if (slot_->shares_memory && loop.reads % reads_per_turn == 0 && may_wait()) {
    turns_.wait(time, Turns::not_for_mail);
  }
  resume_measuring();
  return time;
}

// Once a loop skips, nearly all its time passes in the readings that skip.
Nanoseconds Timekeeper::time_for_reading() const {
  ClockLoop& loop = own.clock_loop;
  const Nanoseconds usual = loop.skipped > 0 ? 1 : read_time;
  if (loop.reads % reads_per_skip != 0) return usual;
  const Nanoseconds rest = read_time + (reads_per_skip - 1) * (read_time - usual);
  if (std::exchange(loop.work, 0) > reads_per_skip * bare_step) return rest;
  const Nanoseconds skip = std::clamp<Nanoseconds>(
      (now() - loop.began) / skip_divisor - reads_per_skip * read_time, 0, longest_skip);
  loop.skipped += skip;
  return rest + skip;
}

// A loop that waits for a time ends at the reading that skips past it, or at the next, by which the
// program sees how long it took.
void Timekeeper::note_activity() {
  ClockLoop& loop = own.clock_loop;
  if (loop.reads == 0) return;
  constexpr Count last_reads = 3;
  if (loop.reads % reads_per_skip >= last_reads && loop.skipped > (now() - loop.began) / 4 * 3) {
    turns_.doubt(loop.skipped);
  }
  loop = {};
}

void Timekeeper::reach(Nanoseconds time) {
  time = std::min(time, longest_time);
  note_activity();
  if (!caller_leads()) {
    own.floor = std::max(own.floor, time);
    own.path = std::max(own.path, time);
    return;
  }
  if (may_wait()) {
    time = std::max(time, now() + 1);
    own.polling.finish(turns_);
    turns_.wait(time, Turns::not_for_mail);
  }
  slot_->advance_clock(time);
}

void Timekeeper::charge(Nanoseconds work) {
  const InTeam in_team;
  stop_measuring();
  own.polling.note_charge(work);
  own.clock_loop.work += work > 0 ? reads_per_skip * bare_step + 1 : 0;
  add_computation(work);
  resume_measuring();
}

void Timekeeper::catch_up_with_caller() { slot_->advance_clock(own.floor); }

}  // namespace tutti::sim
