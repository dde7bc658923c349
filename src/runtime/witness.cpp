#include "runtime/witness.hpp"

#include <algorithm>

#include "platform/judge.hpp"
#include "runtime/needs.hpp"

namespace tutti::runtime {
namespace {

using State = diagnosis::Testimony::State;

/// Of all threads together, so that a testimony fits its packet.
constexpr std::size_t most_needs = 64;

platform::Judge& judge_of(Rank& rank) { return *rank.endpoint().platform().judge; }

}  // namespace

Witness::Thread Witness::identify(const message::Waiter& waiter) {
  Thread thread{&waiter, {}, judge_of(rank_).this_thread()};
  // This takes the loader's lock, whose holder may be calling MPI.
  rank_.endpoint().progress().without_lock(
      [&] { thread.caller = rank_.surroundings().sites().caller(); });
  return thread;
}

void Witness::admit(const message::Waiter& waiter) {
  threads_.push_back(identify(waiter));
  ++comings_and_goings_;
}

void Witness::dismiss(const message::Waiter& waiter) noexcept {
  threads_.remove_if([&](const Thread& thread) { return thread.waiter == &waiter; });
  ++comings_and_goings_;
  if (threads_.empty()) {
    question_ = {};
    departures_.clear();
  }
  if (!std::exchange(told_, std::nullopt)) return;
  try {
    judge_of(rank_).hear(packed(outline(State::running)));
  } catch (const std::bad_alloc&) {
    // It only spares the judge a question.
  }
}

bool Witness::listen() {
  const std::optional<std::string> question = judge_of(rank_).take_question();
  if (question) question_ = unpacked<diagnosis::Question>(*question);
  return question.has_value();
}

void Witness::confirm(const message::Waiter& waiter) {
  Stamp stamp{0, question_.number};
  bool is_under_way = false;
  rank_.endpoints().for_each([&](message::Endpoint& endpoint) {
    stamp.first += endpoint.progress().moves();
    is_under_way |= endpoint.has_backlog() || !endpoint.peers().inbox().is_empty() ||
                    endpoint.progress().is_advancing();
  });
  std::ranges::find(threads_, &waiter, &Thread::waiter)->confirmed = stamp;
  if (std::ranges::count(threads_, stamp, &Thread::confirmed) < std::ssize(threads_)) return;

  diagnosis::Testimony testimony = outline(State::waiting);
  const std::optional<Count> switches = look_at_other_threads();
  testimony.epoch =
      stamp.first + comings_and_goings_ + (static_cast<std::uint64_t>(switches.value_or(0)) << 32);
  testimony.may_wake = !switches || is_under_way || !rank_.endpoint().settings().end_deadlocks;
  if (testimony.meets_jobs) end_if_others_have_left(testimony);
  const std::tuple gist(testimony.epoch, testimony.question, testimony.may_wake);
  if (told_ != gist && tell(std::move(testimony), threads_)) told_ = gist;
}

void Witness::end_if_others_have_left(const diagnosis::Testimony& testimony) {
  // A process's last messages may arrive after the news that it has left.
  constexpr platform::Nanoseconds longest_lag = 5'000'000'000;
  const auto is_blocked = [this](const Thread& thread) {
    message::Standstill standstill;
    thread.waiter->explain(standstill);
    return departures_.block(standstill);
  };
  if (testimony.may_wake || !std::ranges::all_of(threads_, is_blocked)) {
    return blocked_since_.reset();
  }
  const platform::Platform& platform = rank_.endpoint().platform();
  const platform::Nanoseconds now = platform.clock.now();
  if (!blocked_since_ || blocked_since_->first != testimony.epoch) {
    blocked_since_.emplace(testimony.epoch, now);
  }
  if (now - blocked_since_->second < longest_lag) return;
  platform.bootstrap.abort(1, fmt::format("rank {}: {} waits for another job, which has left MPI",
                                          testimony.rank, threads_.front().caller.call));
}

void Witness::report_polling(const message::Waiter& waiter) {
  const std::list<Thread> threads{identify(waiter)};
  tell(outline(State::polling), threads);
  if (threads_.empty()) question_ = {};
}

// At any other level, no thread may call MPI while this one does.
std::optional<Count> Witness::look_at_other_threads() const {
  if (rank_.thread_level() != ThreadLevel::multiple) return 0;
  std::vector<int> waiting;
  waiting.reserve(threads_.size());
  for (const Thread& thread : threads_) waiting.push_back(thread.name);
  return judge_of(rank_).look_at_threads(waiting);
}

diagnosis::Testimony Witness::outline(State state) const {
  bool is_reactive = false;
  rank_.endpoints().for_each(
      [&](message::Endpoint& endpoint) { is_reactive |= endpoint.progress().is_reactive(); });
  return {.rank = rank_.job().self.rank,
          .state = state,
          .question = question_.number,
          .job = rank_.job().self.job,
          .finalizing = finalizing_ && threads_.size() == 1,
          .reactive = is_reactive,
          .meets_jobs = rank_.factory().has_ports(),
          .is_checked = rank_.endpoint().settings().check,
          .has_reordered = rank_.factory().reordering().has_happened};
}

bool Witness::tell(diagnosis::Testimony testimony, const std::list<Thread>& threads) {
  rank_.endpoint().peers().for_each_balance([&](ProcessId peer, Count balance) {
    if (peer.job == testimony.job && question_.suspects.contains(peer.rank))
      testimony.balance += balance;
  });
  Needs needs(rank_, finalizing_);
  for (const Thread& thread : threads) {
    message::Standstill standstill;
    thread.waiter->explain(standstill);
    diagnosis::Wait& wait = testimony.waits.emplace_back(
        needs.of(standstill, std::max<std::size_t>(most_needs / threads.size(), 1)));
    wait.call = thread.caller.call;
    wait.place = rank_.surroundings().sites().place_of(thread.caller.site);
  }
  testimony.stray = needs.nearest_stray();
  std::string bytes = packed(testimony);
  if (bytes.size() > platform::Judge::max_testimony_bytes) {
    testimony.waits = {};
    testimony.may_wake = true;
    bytes = packed(testimony);
  }
  return judge_of(rank_).hear(bytes);
}

}  // namespace tutti::runtime
