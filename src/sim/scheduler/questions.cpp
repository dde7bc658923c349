// The part of the Scheduler that asks ranks what they wait for.

#include <fmt/core.h>

#include "diagnosis/picture.hpp"
#include "diagnosis/wording.hpp"
#include "sim/scheduler/scheduler.hpp"

namespace tutti::sim {
namespace {

using diagnosis::Testimony;

// A question costs several turns, so a rank is asked only when it has waited through many of the
// others' turns, or for a time that grows with the job.
constexpr Count least_waited_ticks = 3;
constexpr Count waited_turns_per_rank = 16;
constexpr Count ranks_per_waited_tick = 32;
/// So that a tick costs the same in a job of any size.
constexpr int most_ranks_per_tick = 4096;
constexpr int most_questions_per_tick = 32;

}  // namespace

/// Then a question changes nothing in the simulation.
bool Scheduler::is_asleep_until_mail(int rank) {
  const RankState& state = ranks_[rank];
  return state.phase == Phase::waiting && state.for_mail && state.alarm == never &&
         !state.is_parked && !segment_.slot(rank).may_request_wake && !router_.has_mail(rank);
}

void Scheduler::forget_testimony(int rank) {
  RankState& state = ranks_[rank];
  state.last_turn = turns_;
  state.last_tick = ticks_;
  if (std::exchange(state.has_testified, false)) inquest_.hear({.rank = rank});
}

Testimony Scheduler::question(int rank, const diagnosis::Question& question) {
  RankState& state = ranks_[rank];
  state.alarm = never;
  ++state.version;
  segment_.question().write(packed(question));
  segment_.testimony().take();
  run_turn(rank, true);
  segment_.question().take();
  const std::string_view answer = segment_.testimony().take();
  Testimony testimony = answer.empty() ? Testimony() : unpacked<Testimony>(answer);
  testimony.rank = rank;
  for (diagnosis::Wait& wait : testimony.waits) {
    for (diagnosis::Need& need : wait.needs) {
      if (need.kind != diagnosis::Need::Kind::proxy) continue;
      need.kind = diagnosis::Need::Kind::joint;
      need.address.peer = proxies_.awaited_by(rank).value_or(undefined);
      // No rank's balance counts the proxies' frames.
      testimony.may_wake |= !question.suspects.empty() && !router_.proxies_are_idle();
    }
  }
  return testimony;
}

/// Ranks go by their slots here, so those of spawned jobs follow the first job's.
Testimony Scheduler::question_for_user(int rank, bool may_run) {
  const RankState& state = ranks_[rank];
  if (state.phase == Phase::ended) return {rank, Testimony::State::ended};
  if (state.phase == Phase::unborn) return {rank, Testimony::State::unborn};
  if (state.phase != Phase::waiting) return {rank, Testimony::State::running};
  if (!state.for_mail) return {rank, Testimony::State::sleeping};
  if (!may_run || is_over_) return {rank, Testimony::State::waiting};
  // A rank that polls goes on afterwards.
  forget_testimony(rank);
  Testimony testimony = question(rank, {++questions_});
  const int first_slot = segment_.slot(rank).job.first_slot;
  for (diagnosis::Wait& wait : testimony.waits) {
    for (diagnosis::Need& need : wait.needs) {
      if (need.address.peer >= 0) need.address.peer += first_slot;
    }
  }
  return testimony;
}

/// Some ranks may be stuck while others poll or go on for ever.
void Scheduler::look_for_partial_deadlock() {
  inquest_tick_ = ticks_;
  const int ranks = segment_.header().ranks;
  const std::uint64_t last_question = questions_ + most_questions_per_tick;
  bool has_seen_all = false;
  for (int left = std::min(ranks, most_ranks_per_tick);
       left > 0 && questions_ < last_question && !is_over_; --left) {
    const int rank = std::exchange(next_to_question_, (next_to_question_ + 1) % ranks);
    has_seen_all |= next_to_question_ == 0;
    RankState& state = ranks_[rank];
    const Count waited = ticks_ - state.last_tick - least_waited_ticks;
    if (state.has_testified || waited < 0 || !is_asleep_until_mail(rank) ||
        (turns_ - state.last_turn < waited_turns_per_rank * ranks &&
         waited < ranks / ranks_per_waited_tick)) {
      continue;
    }
    inquest_.hear(question(rank, {++questions_}));
    state.has_testified = true;
  }
  if (!has_seen_all || !inquest_.has_news()) return;
  const std::optional<diagnosis::Question> suspicion = inquest_.suspect(++questions_);
  if (!suspicion) return;
  for (int rank = 0; rank < ranks && !is_over_; ++rank) {
    if (suspicion->suspects.contains(rank) && is_asleep_until_mail(rank)) {
      inquest_.hear(question(rank, *suspicion));
    }
  }
  if (inquest_.is_certain()) return end_in_deadlock(inquest_.stuck());
  inquest_.give_up();
  for (int rank = 0; rank < ranks; ++rank) {
    if (suspicion->suspects.contains(rank)) forget_testimony(rank);
  }
}

void Scheduler::survey(bool may_run) {
  survey_tick_ = never;
  diagnosis::Testimonies answers;
  for (int rank = 0; rank < std::ssize(ranks_); ++rank) {
    executor_.describe_places(answers[rank] = question_for_user(rank, may_run));
  }
  const std::string picture = diagnosis::describe_job(answers, static_cast<int>(answers.size()));
  executor_.show(picture);
  if (!timeout_) return;
  if (outcome_.failure.empty()) outcome_.picture = picture;
  fail_at(now_, *timeout_);
  is_over_ = true;
}

void Scheduler::report_deadlock() {
  diagnosis::Testimonies stuck;
  for (int rank = 0; rank < std::ssize(ranks_); ++rank) stuck[rank] = question_for_user(rank, true);
  end_in_deadlock(std::move(stuck));
}

void Scheduler::end_in_deadlock(diagnosis::Testimonies stuck) {
  is_over_ = true;
  if (!outcome_.failure.empty()) return;
  for (auto& [rank, testimony] : stuck) {
    executor_.describe_places(testimony);
    outcome_.deadlock.push_back({rank, diagnosis::state_of(testimony)});
  }
  const std::string text = diagnosis::describe_deadlock(stuck, static_cast<int>(ranks_.size()));
  fail_at(now_, {1, text.substr(0, text.find('\n'))});
  outcome_.picture = text.substr(outcome_.failure.size());
  if (std::ssize(ranks_) > segment_.header().ranks) {
    outcome_.picture += fmt::format("\n  From rank {} on, these are the ranks of spawned jobs.",
                                    segment_.header().ranks);
  }
}

}  // namespace tutti::sim
