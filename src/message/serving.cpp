// The thread that moves things on while the program computes.

#include "message/progress.hpp"

namespace tutti::message {
namespace {

/// The serving thread takes over when the program has not polled for this long.
constexpr platform::Nanoseconds shortest_rest = 50'000;
constexpr platform::Nanoseconds longest_rest = 800'000;
/// The next piece of a transfer comes sooner than a thread could sleep and wake.
constexpr unsigned polls_between_pieces = 256;

}  // namespace

bool Progress::start_serving() {
  const bool was_threaded = std::exchange(threaded_, true);
  const bool started = platform_.waiting.start_thread([this, term = ++term_] {
    lock_.lock();
    lock_.upgrade();
    try {
      serve(term);
    } catch (const std::exception& error) {
      platform_.bootstrap.abort(1, fmt::format("rank {}: in the progress thread: {}",
                                               platform_.bootstrap.job().self.rank, error.what()));
    }
    lock_.unlock();
  });
  if (!started) {
    --term_;
    threaded_ = was_threaded;
  }
  return started;
}

void Progress::stop_serving() {
  if (term_ % 2 == 0) return;
  ++term_;
  notify_threads();
}

// While the program polls for itself, the thread rests with the doorbell off, so that no message
// has to wake it. Otherwise it never yields, which would cost a time slice on a core that computes.
void Progress::serve(unsigned term) {
  platform::Patience patience;
  platform::Nanoseconds rest = shortest_rest;
  for (unsigned own_passes = passes(); term_ == term;) {
    if (std::exchange(own_passes, passes()) != passes()) {
      without_lock([&] { platform_.waiting.rest(rest); });
      rest = std::min(2 * rest, longest_rest);
      patience = {};
      continue;
    }
    rest = shortest_rest;
    const bool moved = poll();
    own_passes = passes();
    if (moved) {
      patience = {};
      without_lock([] {});
    } else if (patience.armed_value != 0) {
      sleep(patience);
    } else if ((sender_.idle() && receiver_.idle()) || ++patience.polls > polls_between_pieces) {
      patience.armed_value = presence_.doorbell.arm();
    }
  }
}

}  // namespace tutti::message
