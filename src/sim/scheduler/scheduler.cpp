// The turns. endings.cpp, parking.cpp and questions.cpp have the rest of the Scheduler.

#include "sim/scheduler/scheduler.hpp"

#include "base/error.hpp"

namespace tutti::sim {
namespace {

/// How long a picture waits for the turn to come back, without which no rank can be questioned.
constexpr Count ticks_for_turn = 5;

}  // namespace

Scheduler::Scheduler(SharedSegment segment, Network& network, Executor& executor, Settings settings)
    : segment_(segment),
      network_(network),
      executor_(executor),
      router_(segment, network, *this),
      proxies_(segment, router_, std::move(settings)),
      ranks_(static_cast<std::size_t>(segment.header().ranks)),
      running_ranks_(segment.header().ranks) {
  for (int rank = 0; rank < running_ranks_; ++rank) ready_.push_back(rank);
}

Outcome Scheduler::run() {
  try {
    while (running_ranks_ > 0 && !is_over_) step();
  } catch (const Error& error) {
    fail_at(now_, {1, error.what()});
  }
  await_output();
  sum_up();
  return std::move(outcome_);
}

void Scheduler::step() {
  if (executor_.has_news()) return read_news(std::nullopt);
  if (segment_.header().first_wake_request.load(std::memory_order_relaxed) != 0)
    serve_wake_requests();
  proxies_.work();
  if (survey_tick_ != never) return survey(true);
  if (ticks_ > inquest_tick_) return look_for_partial_deadlock();
  if (!ready_.empty()) {
    const int rank = ready_.front();
    ready_.pop_front();
    if (!ready_.empty()) {
      __builtin_prefetch(&ranks_[ready_.front()]);
      __builtin_prefetch(&segment_.slot(ready_.front()));
      router_.expect(ready_.front());
      executor_.expect(ready_.front());
    }
    // A rank that was moved to the front is in the queue twice.
    if (ranks_[rank].phase == Phase::unborn) executor_.start(rank);
    if (ranks_[rank].phase <= Phase::ready) run_turn(rank);
    return;
  }
  const Nanoseconds time = std::min(next_alarm(), router_.next_time());
  if (parked_.size() > 0 && serve_parked(time)) return;
  if (time > end_time_) {
    is_over_ = true;
  } else if (time == never) {
    stand_still();
  } else {
    advance_to(time);
  }
}

void Scheduler::run_turn(int rank, bool questioned, Nanoseconds horizon) {
  RankState& state = ranks_[rank];
  RankSlot& slot = segment_.slot(rank);
  RequestBlock& block = segment_.request_block();
  state.phase = Phase::running;
  if (!questioned) {
    ++turns_;
    forget_testimony(rank);
  }
  if (!std::exchange(state.is_parked, false)) slot.advance_clock(now_);
  block.now = now_;
  block.horizon = horizon;
  block.polls.store(0, std::memory_order_relaxed);
  block.spin.store(Spin::none, std::memory_order_relaxed);
  block.questioned = questioned;
  router_.deliver(rank, state.for_mail);
  quiet_since_ = ticks_;
  was_asleep_ = false;
  still_switches_.reset();
  do {
    executor_.resume(rank);
  } while (await_turn_back(rank) && serve_at_once(rank));
  if (is_over_) return;
  router_.clear_inbox(rank);
  router_.collect(rank);
  if (slot.job.first_slot == 0) supervisor_.rounds_opened(slot.round);
  if (!questioned) count_polling(rank);
  if (state.phase != Phase::ended) schedule_next(rank);
}

/// False if the operation ends the turn.
bool Scheduler::serve_at_once(int rank) {
  RequestBlock& block = segment_.request_block();
  if (block.operation == Operation::abort) {
    block.text.back() = '\0';
    fail_at(segment_.slot(rank).clock, {block.status, block.text.data()});
  } else if (block.operation == Operation::fetch) {
    router_.clear_inbox(rank);
    router_.deliver(rank, true);
  } else if (block.operation == Operation::flush) {
    router_.collect(rank);
  } else if (block.operation == Operation::spawn) {
    spawn_for(rank);
  } else {
    return false;
  }
  return true;
}

/// The new processes start at their parent's time.
void Scheduler::spawn_for(int rank) {
  RequestBlock& block = segment_.request_block();
  const auto bytes =
      static_cast<std::size_t>(std::min(block.request_bytes, SharedSegment::box_bytes));
  const std::string refusal = executor_.spawn(rank, {segment_.request(), bytes});
  block.text[refusal.copy(block.text.data(), block.text.size() - 1)] = '\0';
  router_.admit_newcomers();
  const RankSlot& parent = segment_.slot(rank);
  while (std::ssize(ranks_) < segment_.header().taken_slots) {
    RankSlot& slot = segment_.slot(static_cast<int>(ranks_.size()));
    slot.round = parent.round - 1;
    slot.advance_clock(parent.clock);
    ready_.push_back(static_cast<int>(ranks_.size()));
    ranks_.emplace_back();
    ++running_ranks_;
  }
}

/// False if the rank has ended instead, or the simulation has.
bool Scheduler::await_turn_back(int rank) {
  while (!executor_.await_turn(rank)) {
    read_news(rank);
    if (survey_tick_ != never && ticks_ - survey_tick_ > ticks_for_turn) survey(false);
    if (is_over_ || ranks_[rank].phase == Phase::ended) return false;
    watch_for_stall(rank);
    watch_for_spin(rank);
  }
  return true;
}

void Scheduler::schedule_next(int rank) {
  RankState& state = ranks_[rank];
  const RequestBlock& block = segment_.request_block();
  const Nanoseconds own_time = segment_.slot(rank).clock;
  state.for_mail = block.operation == Operation::wait && block.for_mail;
  state.is_parked = block.operation == Operation::wait && block.is_parked;
  if (segment_.slot(rank).shares_memory) {
    show_stores(rank, state.is_parked ? block.parking.worked_until : own_time);
  }
  if (block.operation == Operation::leave) {
    on_exit(rank, 0);
  } else if (block.operation == Operation::wait) {
    state.phase = Phase::waiting;
    state.missing_messages = block.missing_messages;
    const bool is_served = state.for_mail && router_.has_mail(rank, state.missing_messages);
    if (is_served) return wake_at(rank, own_time);
    if (state.is_parked) return park(rank);
    if (block.until != never) wake_at(rank, block.until);
  } else if (block.operation == Operation::compute) {
    state.phase = Phase::computing;
    state.work = block.work;
    alarms_.add(std::max(own_time, now_), {rank, state.version});
  } else {
    state.phase = Phase::pausing;
    // Behind the receiver that it has just served, and before other senders fill the memory.
    if (own_time > now_) return wake_at(rank, own_time);
    state.phase = Phase::ready;
    ready_.insert(ready_.begin() + (ready_.empty() ? 0 : 1), rank);
  }
}

void Scheduler::make_ready(int rank, bool first) {
  RankState& state = ranks_[rank];
  state.phase = Phase::ready;
  state.alarm = never;
  ++state.version;
  if (first) {
    ready_.push_front(rank);
  } else {
    ready_.push_back(rank);
  }
}

/// Unless it is to wake earlier. No rank wakes before its own time.
void Scheduler::wake_at(int rank, Nanoseconds time, bool first) {
  RankState& state = ranks_[rank];
  time = std::max(time, segment_.slot(rank).clock.load());
  if (time <= now_) {
    make_ready(rank, first);
  } else if (time < state.alarm) {
    state.alarm = time;
    alarms_.add(time, {rank, ++state.version});
  }
}

void Scheduler::on_mail(int rank, bool streamed) {
  const RankState& state = ranks_[rank];
  if (state.phase == Phase::waiting && state.for_mail) {
    if (router_.has_mail(rank, state.missing_messages)) wake_at(rank, now_, streamed);
  } else if (state.phase == Phase::ready && streamed) {
    ready_.push_front(rank);
  }
}

void Scheduler::on_computed(int rank) {
  if (ranks_[rank].phase != Phase::computing) return;
  RankSlot& slot = segment_.slot(rank);
  if (ranks_[rank].work.kind == Work::Kind::compute)
    slot.computed += std::max<Nanoseconds>(now_ - slot.clock, 0);
  make_ready(rank);
}

Nanoseconds Scheduler::next_alarm() { return next_of(alarms_); }

Nanoseconds Scheduler::next_of(EventQueue<Alarm>& queue) {
  const auto is_void = [this](const Alarm& alarm) {
    return alarm.version != ranks_[alarm.rank].version;
  };
  if (queue.size() > 2 * ranks_.size() + 64) queue.remove_if(is_void);
  while (queue.size() > 0 && is_void(queue.next())) queue.take_next();
  return queue.next_time();
}

void Scheduler::advance_to(Nanoseconds time) {
  now_ = time;
  router_.advance(time);
  while (next_alarm() <= time) {
    const int rank = alarms_.take_next().rank;
    if (ranks_[rank].phase == Phase::computing) {
      router_.start_work(rank, ranks_[rank].work);
    } else {
      make_ready(rank);
    }
  }
}

void Scheduler::serve_wake_requests() {
  for (int next = segment_.header().first_wake_request.exchange(0); next != 0;) {
    const int rank = next - 1;
    next = segment_.slot(rank).next_wake_request;
    segment_.slot(rank).wants_wake = false;
    if (ranks_[rank].phase == Phase::waiting) wake_at(rank, now_);
  }
}

}  // namespace tutti::sim
