// The part of the Scheduler that deals with exits, failures and standstills.

#include <fmt/core.h>
#include <sys/ioctl.h>

#include <cstring>

#include "sim/scheduler/scheduler.hpp"

namespace tutti::sim {
namespace {

/// How far past a failure the other ranks may go, in simulated and in real time.
constexpr Nanoseconds linger_time = 1'000'000;
constexpr Count linger_ticks = 3;
/// A rank that keeps the turn is looked at this often, and has stalled if it is asleep twice.
constexpr Count stall_ticks = 5 * Executor::ticks_per_second;
/// The process that passes output on may itself be stuck.
constexpr int most_naps_for_output = 20'000;
constexpr std::size_t links_reported = 10;

}  // namespace

void Scheduler::read_news(std::optional<int> running) {
  const Executor::News news = executor_.take_news(running);
  ticks_ += news.ticks;
  if (news.stop) fail_at(now_, *news.stop);
  // A rank that was questioned for the picture may keep the turn, so the limit is heard again.
  if (news.timeout) timeout_ = news.timeout;
  if (news.timeout || news.wants_picture) survey_tick_ = std::min(survey_tick_, ticks_);
  for (const Executor::Exit& exit : news.exits) on_exit(exit.rank, exit.wait_status);
  check_output();
  is_over_ |= news.stop || ticks_ >= end_ticks_;
  Header& header = segment_.header();
  header.now = now_;
  header.running_ranks = running_ranks_;
  header.messages = router_.messages();
}

void Scheduler::on_exit(int rank, int wait_status) {
  // A rank that left early comes here twice.
  if (std::exchange(ranks_[rank].phase, Phase::ended) != Phase::ended) --running_ranks_;
  ++ranks_[rank].version;
  RankSlot& slot = segment_.slot(rank);
  slot.turn.set(0);
  failure_time_ = slot.clock;
  supervisor_.rank_ended(
      {rank - slot.job.first_slot, wait_status, slot.round, slot.active, slot.job.first_slot > 0});
  failure_time_ = 0;
}

void Scheduler::fail_at(Nanoseconds time, const launch::Failure& failure) {
  failure_time_ = time;
  supervisor_.fail(failure);
  failure_time_ = 0;
}

void Scheduler::note_failure(const launch::Failure& failure) {
  outcome_.status = failure.status;
  outcome_.failure = failure.message;
}

void Scheduler::wind_down() {
  end_time_ = std::max(failure_time_, now_) + linger_time;
  end_ticks_ = ticks_ + linger_ticks;
}

void Scheduler::watch_for_stall(int rank) {
  if (has_noted_stall_ || ticks_ - quiet_since_ < stall_ticks) return;
  const std::optional<host::Stillness> stillness = executor_.look_at_threads(rank);
  const bool is_asleep = stillness && stillness->all_asleep;
  quiet_since_ = ticks_;
  if (!std::exchange(was_asleep_, is_asleep) || !is_asleep) return;
  has_noted_stall_ = true;
  executor_.say(
      fmt::format("note: rank {} is waiting outside MPI. Simulated ranks run one at a time, so "
                  "none can wait for another through a pipe, a lock or shared memory",
                  rank));
}

void Scheduler::watch_for_spin(int rank) {
  const Spin spin = segment_.request_block().spin;
  if (spin == Spin::none) return;
  const char* advice =
      "Simulated ranks run one at a time, so no other can change the memory that it reads; call "
      "MPI_Win_sync or MPI_Iprobe in the loop";
  if (spin == Spin::certain) {
    fail_at(now_,
            {1, fmt::format("rank {} spins on shared memory outside MPI, and would for ever. {}",
                            rank, advice)});
    is_over_ = true;
  } else if (!std::exchange(has_noted_spin_, true)) {
    executor_.say(
        fmt::format("note: rank {} seems to spin on shared memory outside MPI. {}", rank, advice));
  }
}

void Scheduler::check_output() {
  Header::Relay& relay = segment_.header().relay;
  if (relay.error == 0 || !outcome_.failure.empty()) return;
  relay.is_reported = true;
  fail_at(now_, {1, fmt::format("cannot write to standard {}: {}",
                                relay.failed_stream == STDOUT_FILENO ? "output" : "error",
                                std::strerror(relay.error))});
}

/// The result is to say whether the output was written, and may go to the same file after it.
void Scheduler::await_output() {
  const Header::Relay& relay = segment_.header().relay;
  const auto is_pending = [&](int stream) {
    int bytes = 0;
    return relay.takes[stream - STDOUT_FILENO] &&
           ((ioctl(stream, FIONREAD, &bytes) == 0 && bytes > 0) || relay.is_busy);
  };
  for (int naps = 0; outcome_.failure.empty() && naps < most_naps_for_output &&
                     (is_pending(STDOUT_FILENO) || is_pending(STDERR_FILENO));
       ++naps) {
    constexpr timespec nap{0, 100'000};
    // Not through the C library, whose sleeps are simulated in a process of light ranks.
    syscall(SYS_nanosleep, &nap, nullptr);
  }
  check_output();
}

/// Nothing is due. Either a thread will yet call MPI, or this is a deadlock.
void Scheduler::stand_still() {
  if (wake_those_with_mail()) return;
  const bool may_request_wake = may_a_thread_wake();
  if (segment_.header().first_wake_request != 0) return;
  if (!may_request_wake) return report_deadlock();
  executor_.await_event();
}

/// They were left asleep as their waits could not end yet, but may find an error in what they have.
bool Scheduler::wake_those_with_mail() {
  for (int rank = 0; rank < std::ssize(ranks_); ++rank) {
    const RankState& state = ranks_[rank];
    if (state.phase == Phase::waiting && state.for_mail && router_.has_mail(rank))
      wake_at(rank, now_);
  }
  return !ready_.empty() || next_alarm() != never;
}

// Threads are looked at one by one, and might wake each other in between. So they count as stuck
// only if none has run since the last look.
bool Scheduler::may_a_thread_wake() {
  Count switches = 0;
  for (int rank = 0; rank < std::ssize(ranks_); ++rank) {
    const RankSlot& slot = segment_.slot(rank);
    if (!slot.may_request_wake || ranks_[rank].phase == Phase::ended) continue;
    const std::optional<host::Stillness> stillness = executor_.look_at_threads(rank);
    if (!stillness || !stillness->all_on_futexes || stillness->may_be_signalled) {
      still_switches_.reset();
      return true;
    }
    switches += stillness->switches;
  }
  return switches > 0 && std::exchange(still_switches_, switches) != switches;
}

void Scheduler::sum_up() {
  const auto ranks = static_cast<double>(ranks_.size());
  for (int rank = 0; rank < std::ssize(ranks_); ++rank) {
    const RankSlot& slot = segment_.slot(rank);
    const bool has_ended = ranks_[rank].phase == Phase::ended;
    const Nanoseconds time = has_ended ? slot.clock.load() : std::max(slot.clock.load(), now_);
    const Nanoseconds computed = std::min(slot.computed.load(), time);
    outcome_.time = std::max(outcome_.time, time);
    outcome_.computing_seconds += to_seconds(computed) / ranks;
    outcome_.other_threads_seconds += to_seconds(slot.other_threads) / ranks;
    outcome_.waiting_seconds += to_seconds(time - computed) / ranks;
  }
  sum_up_region();
  outcome_.omissions = segment_.header().omissions;
  segment_.header().now = outcome_.time;
  segment_.header().messages = router_.messages();
  outcome_.messages = router_.messages();
  outcome_.bytes = router_.bytes();
  outcome_.busiest_links = network_.busiest_links(links_reported);
  outcome_.topologies = router_.topologies().take_records();
}

void Scheduler::sum_up_region() {
  Region sums;
  int ranks = 0;
  for (int rank = 0; rank < std::ssize(ranks_); ++rank) {
    RankSlot& slot = segment_.slot(rank);
    if (!slot.has_region) continue;
    slot.set_in_region(false);
    const Nanoseconds computed = std::min(slot.region_computed, slot.region_time);
    sums.seconds = std::max(sums.seconds, to_seconds(slot.region_time));
    sums.computing_seconds += to_seconds(computed);
    sums.waiting_seconds += to_seconds(slot.region_time - computed);
    ++ranks;
  }
  if (ranks == 0) return;
  outcome_.region = {sums.seconds, sums.computing_seconds / ranks, sums.waiting_seconds / ranks};
}

}  // namespace tutti::sim
