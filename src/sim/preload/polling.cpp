#include "sim/preload/polling.hpp"

#include <algorithm>

namespace tutti::sim {
namespace {

/// A window lets only every so many of its calls poll, so a poll pays for the calls since the last.
constexpr unsigned most_calls_per_poll = 128;

/// A loop that computes for longer than this between two calls does more than wait.
constexpr Nanoseconds bare_step = 15;
/// These bound how long a loop's past counts. An interrupt looks like computing too.
constexpr Nanoseconds most_balance = 50'000;
constexpr Nanoseconds least_balance = -10'000;
constexpr Nanoseconds longest_absorbed = 200;
/// Computing for this long may have changed shared memory. Caches are cold after a hand-over.
constexpr Nanoseconds warm_work = 2'000;
constexpr Nanoseconds cold_work = 5'000;

// Each skip is 16 times the last, and is earned by twice the polls, so a minute takes 8,000.
constexpr int first_round = 64;
constexpr int round_after_mail = 16;
constexpr Nanoseconds first_skip = 16'000;
constexpr int most_skips = 11;

// What a loop sees without mail, it sees at most this part of its wait too late.
constexpr Count clock_skip_divisor = 64;
constexpr Count memory_skip_divisor = 16;

/// A loop that ends within so many polls of a turn's start was waiting for that turn.
constexpr int polls_to_end = 8;
/// Most looks are those of calls that start operations.
constexpr int free_looks = 1024;

}  // namespace

bool Polling::poll(Turns& turns, std::uint32_t armed_value, bool is_of_window) {
  if (loop_.polls++ == 0) begin(turns);
  const int calls = static_cast<int>(std::clamp(std::exchange(calls_, 0), 1U, most_calls_per_poll));
  const Nanoseconds cost = calls * poll_time;
  is_vain_ = true;
  looks_ = 0;
  ++round_.polls;
  round_.calls += calls;
  loop_.polls_in_turn = std::min(loop_.polls_in_turn + 1, polls_to_end + 1);
  if (std::exchange(loop_.has_worked, false)) loop_.worked_until = turns.slot().clock;
  loop_.balance = std::max(loop_.balance - calls * bare_step, least_balance);
  loop_.deferred += cost;
  if (!loop_.defers) settle(turns);
  turns.count_polls(calls);

  if (!is_round_over(turns, cost)) {
    // A rank that has stored to a shared window and now waits on it must be parked before the
    // others run, or it would see what they store in their future.
    round_.looks_at_window |= is_of_window && loop_.is_in_shared_memory;
    return round_.horizon == 0 && (!round_.looks_at_window || loop_.balance > 0) &&
           keep_up(turns, armed_value);
  }
  if (loop_.balance <= 0 && loop_.polls >= loop_.patience) return park(turns, armed_value);
  loop_.defers = false;
  loop_.skips = 0;
  settle(turns);
  start_round(turns);
  return keep_up(turns, armed_value);
}

void Polling::look(Turns& turns) {
  if (looks_ < free_looks) {
    ++looks_;
    return;
  }
  RankSlot& slot = turns.slot();
  if (looks_ == free_looks && loop_.polls == 0) loop_.began = slot.clock;
  looks_ = free_looks + 1;
  slot.advance_clock(slot.clock + poll_time);
  turns.count_polls(1);
  keep_up(turns, Turns::not_for_mail);
}

void Polling::begin(Turns& turns) {
  calls_ = 0;
  loop_.site = site_;
  loop_.is_in_shared_memory = turns.slot().shares_memory;
  loop_.began = loop_.worked_until = turns.slot().clock;
  for (const Lesson& lesson : lessons_) {
    if (lesson.site == site_) loop_.patience = lesson.patience;
  }
}

bool Polling::watches_more_than_mail(Turns& turns) const {
  return round_.reads_clock || turns.slot().shares_memory || turns.has_other_callers();
}

bool Polling::is_round_over(Turns& turns, Nanoseconds cost) const {
  const Nanoseconds clock = turns.slot().clock;
  if (round_.horizon != 0) return clock + cost > round_.horizon;
  if (round_.follows_mail) return round_.polls >= round_after_mail;
  if (round_.calls < first_round) return false;
  return round_.polls >= first_round << loop_.skips || watches_more_than_mail(turns) ||
         (loop_.was_parked && clock >= turns.began());
}

/// Lets the others catch up, if the rank has run too far ahead of them.
bool Polling::keep_up(Turns& turns, std::uint32_t armed_value) {
  const Nanoseconds clock = turns.slot().clock;
  if (clock - turns.began() < std::max(least_lead, (clock - loop_.began) / lead_divisor)) {
    return false;
  }
  const bool is_questioned = turns.give_way(clock, armed_value);
  loop_.polls_in_turn = 0;
  loop_.woke_for_mail = turns.began_with_mail();
  return is_questioned;
}

bool Polling::park(Turns& turns, std::uint32_t armed_value) {
  RankSlot& slot = turns.slot();
  const bool watches_more = watches_more_than_mail(turns);
  const Nanoseconds clock = slot.clock;
  const Nanoseconds polled_until = clock + loop_.deferred;
  const Nanoseconds from = std::max(polled_until, turns.began());
  const Count divisor = round_.reads_clock ? clock_skip_divisor : memory_skip_divisor;
  if (!slot.shares_memory) loop_.idle_for = from - loop_.began;
  const Nanoseconds span =
      watches_more ? std::max(least_lead, loop_.idle_for / divisor) : first_skip << 4 * loop_.skips;
  const Nanoseconds until = std::min(from + span, longest_time);
  const Parking parking{polled_until, std::exchange(loop_.worked_until, 0)};
  const bool is_questioned = turns.give_way(until, armed_value, &parking);

  start_round(turns);
  round_.horizon = turns.horizon();
  round_.follows_mail = loop_.woke_for_mail = turns.began_with_mail();
  loop_.was_parked = true;
  loop_.has_worked_unparked = false;
  loop_.polls_in_turn = 0;
  const Nanoseconds now = turns.began();
  if (now >= until && !watches_more && loop_.skips < most_skips) ++loop_.skips;
  // Threads may wake each other with no time passing, and must not poll for nothing then.
  const bool was_cut_short = now < polled_until && now > clock;
  if (round_.horizon != 0 || (!was_cut_short && !round_.follows_mail)) {
    loop_.defers = false;
    settle(turns);
  }
  if (watches_more) {
    loop_.deferred = 0;
    loop_.idle_for += std::max<Nanoseconds>(now - from, 0);
    loop_.skipped += std::max<Nanoseconds>(now - slot.clock, 0);
    slot.advance_clock(now);
  }
  return is_questioned;
}

void Polling::start_round(Turns& turns) {
  round_ = {};
  // Polling on after its work, a rank would see what its neighbours store in their future.
  if (turns.slot().shares_memory) loop_.balance = 0;
}

void Polling::settle(Turns& turns) {
  RankSlot& slot = turns.slot();
  slot.advance_clock(std::min(slot.clock + std::exchange(loop_.deferred, 0), longest_time));
}

void Polling::note_mail(Turns& turns, bool changes_memory) {
  looks_ = 0;
  if (loop_.polls == 0) return;
  is_vain_ = false;
  has_news_ = true;
  if (changes_memory) finish(turns);
}

bool Polling::absorb(Nanoseconds work, bool is_cold, double slowdown) {
  if (loop_.polls == 0) return false;
  if (work >= (is_cold ? cold_work : warm_work)) {
    const bool alternates = loop_.has_worked_unparked && (!loop_.has_worked || loop_.balance > 0);
    loop_.has_worked = loop_.has_worked_unparked = true;
    loop_.idle_for /= 2;
    // Unless it works and polls by turns, what follows is another wait.
    if (loop_.is_in_shared_memory && !alternates) {
      loop_.defers = true;
      loop_.balance = 0;
      round_ = {};
      return false;
    }
  } else if (is_cold) {
    return false;
  }
  loop_.balance = std::min(loop_.balance + work, most_balance);
  if (work > longest_absorbed || (!loop_.defers && loop_.balance > 0)) return false;
  loop_.deferred = later(loop_.deferred, to_nanoseconds(to_seconds(work) * slowdown));
  return true;
}

void Polling::note_charge(Nanoseconds work) {
  if (loop_.polls == 0 || work == 0) return;
  // However little it is, it is no noise.
  loop_.balance = std::max<Nanoseconds>(loop_.balance, 0);
  const Nanoseconds deferred = loop_.deferred;
  absorb(std::max(work, longest_absorbed + 1), false, 1);
  loop_.deferred = deferred;
}

void Polling::note_reading(Turns& turns) {
  if (loop_.polls == 0) return;
  round_.reads_clock = true;
  settle(turns);
}

void Polling::finish(Turns& turns, bool waits_on) {
  looks_ = 0;
  if (loop_.polls == 0) return;
  RankSlot& slot = turns.slot();
  const bool ends_with_turn = loop_.polls_in_turn <= polls_to_end;
  const bool was_waiting = ends_with_turn && (loop_.woke_for_mail || loop_.skipped > 0);
  if (!was_waiting) settle(turns);
  const Nanoseconds lag = std::max<Nanoseconds>(turns.began() - slot.clock, 0);
  slot.advance_clock(turns.began());
  // A loop on the clock, on shared memory or on a thread ends where no call shows it.
  if (!watches_more_than_mail(turns) || loop_.skipped == 0) {
    if (!was_waiting && !waits_on) turns.doubt(lag);
    if (loop_.was_parked || loop_.patience > 0) learn(!was_waiting);
  }
  loop_ = {};
  round_ = {};
  has_news_ = false;
}

void Polling::learn(bool ended_by_itself) {
  if (!ended_by_itself && loop_.patience == 0) return;
  if (lessons_[0].site != loop_.site) lessons_[1] = lessons_[0];
  const Count patience = ended_by_itself    ? std::max(loop_.patience, 2 * loop_.polls)
                         : loop_.was_parked ? loop_.patience / 2
                                            : loop_.patience;
  lessons_[0] = {loop_.site, patience};
}

}  // namespace tutti::sim
