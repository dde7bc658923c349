// The part of the Scheduler that deals with ranks that only poll. preload/polling.hpp has theirs.

#include <fmt/core.h>

#include "sim/scheduler/scheduler.hpp"

namespace tutti::sim {
namespace {

// A parked rank may be in a loop that ends by itself, so it polls on as far as that is cheap beside
// the rest of the simulation. All of these count polls.
constexpr Count most_spent_polls = 128 * 1024;
constexpr Count polls_per_turn = 512;
constexpr Count polls_per_message = 16;
constexpr Count polls_per_alarm = 1024;

/// With nothing due, parked ranks poll on in turn, each a lead past the next.
constexpr Nanoseconds longest_lead = 5'000'000;

/// With no message under way, this is about a second of polling, and some seconds of real time.
constexpr Count endless_polls = 50'000'000;

}  // namespace

void Scheduler::park(int rank) {
  const RequestBlock& block = segment_.request_block();
  const Alarm alarm{rank, ++ranks_[rank].version};
  parked_.add(block.parking.polled_until, alarm);
  skip_ends_.add(block.until, alarm);
  if (!segment_.slot(rank).shares_memory) return;
  std::vector<Alarm>& neighbours = parked_on_memory_[segment_.hosts()[rank]];
  std::erase_if(neighbours, [rank](const Alarm& earlier) { return earlier.rank == rank; });
  neighbours.push_back(alarm);
}

/// What a rank has stored is there at once, so those that poll for it must not look before `time`.
void Scheduler::show_stores(int rank, Nanoseconds time) {
  if (time == 0) return;
  for (const Alarm& alarm : std::exchange(parked_on_memory_[segment_.hosts()[rank]], {})) {
    if (alarm.version == ranks_[alarm.rank].version) wake_at(alarm.rank, time);
  }
}

/// Follows each turn. Proxies change the number of turns, so only messages and alarms earn polls.
void Scheduler::count_polling(int rank) {
  const RequestBlock& block = segment_.request_block();
  const Count polls = block.polls.load(std::memory_order_relaxed);
  const Count messages = router_.messages() - std::exchange(messages_seen_, router_.messages());
  const bool sets_alarm =
      block.operation == Operation::wait && !block.is_parked && block.until != never;
  const Count earned = messages * polls_per_message + (sets_alarm ? polls_per_alarm : 0);
  spent_polls_ = std::max<Count>(spent_polls_ - earned, 0);
  if (sets_alarm) latest_alarm_ = std::max(latest_alarm_, block.until);
  if (polls == 0 || messages > 0) {
    vain_polls_ = 0;
    polling_since_ = now_;
  } else {
    vain_polls_ += polls + polls_per_turn;
  }
  if (ranks_[rank].phase == Phase::ended) return;
  if (segment_.header().ends_endless_polling) return watch_for_endless_polling();
  if (seems_to_poll_for_ever() && !std::exchange(has_noted_polling_, true)) {
    executor_.say(
        "note: the ranks have polled millions of times with no message under way. If they wait for "
        "one, none will come; `tutti status` shows where they are");
  }
}

bool Scheduler::seems_to_poll_for_ever() {
  return vain_polls_ > endless_polls && router_.next_time() == never &&
         latest_alarm_ - now_ <= (now_ - polling_since_) / (lead_divisor / 2);
}

/// False if `next_event` comes first.
bool Scheduler::serve_parked(Nanoseconds next_event) {
  const Nanoseconds polled_until = next_of(parked_);
  const Nanoseconds skip_end = next_of(skip_ends_);
  if (polled_until > end_time_ || polled_until == never) return false;
  const bool may_spend = most_spent_polls - spent_polls_ >= 2 * polls_per_turn;
  if (next_event == never || (may_spend && polled_until + least_lead <= next_event)) {
    poll_on(next_event);
    return true;
  }
  if (skip_end >= next_event || skip_end > end_time_) return false;
  advance_to(std::max(skip_end, now_));
  if (next_of(skip_ends_) <= now_) make_ready(skip_ends_.take_next().rank);
  return true;
}

/// Gives the turn to the rank that is furthest behind, with no time skipped.
void Scheduler::poll_on(Nanoseconds next_event) {
  const Nanoseconds from = parked_.next_time();
  const int rank = parked_.take_next().rank;
  const Nanoseconds next_rank = next_of(parked_);
  const bool has_neighbour = segment_.slot(rank).shares_memory && next_rank != never;
  const Nanoseconds lead =
      has_neighbour ? least_lead
                    : std::clamp((from - polling_since_) / lead_divisor, least_lead, longest_lead);
  Nanoseconds horizon =
      (next_rank == never ? from : std::min(next_rank, from + longest_lead)) + lead;
  // Time has passed this rank by, so nothing is lost if it makes that up in long strides.
  horizon = std::max(horizon, std::min(now_, from + longest_lead));
  if (next_event != never) {
    const Count spare = most_spent_polls - spent_polls_ - polls_per_turn;
    horizon =
        std::min({next_rank == never ? never : horizon, next_event, from + spare * poll_time});
    spent_polls_ += polls_per_turn + (horizon - from) / poll_time;
  }
  ++ranks_[rank].version;
  if (from > now_) advance_to(from);
  run_turn(rank, false, horizon);
}

// Nothing tells for certain that a loop will not end, so only --explore asks for this.
void Scheduler::watch_for_endless_polling() {
  if (!outcome_.failure.empty()) return;
  const Count most_messages = segment_.header().most_messages;
  if (most_messages > 0 && router_.messages() > most_messages) {
    timeout_ = {1, fmt::format("the ranks seem to poll for ever: they have sent {} messages, far "
                               "more than with any seed that passed",
                               most_messages)};
  } else if (seems_to_poll_for_ever()) {
    timeout_ = {1,
                "the ranks seem to poll for ever: no message is under way, and none has been "
                "sent in millions of polls"};
  } else {
    return;
  }
  survey_tick_ = std::min(survey_tick_, ticks_);
}

}  // namespace tutti::sim
