// How the Progress of one endpoint keeps the rank's others moving, as MPI's progress rule demands.

#include "message/endpoints.hpp"

namespace tutti::message {
namespace {

constexpr int passes_per_look = 16;
/// An endpoint that has not been polled for so long is taken to have no thread. A look at it costs
/// that thread a cache miss.
constexpr platform::Nanoseconds sighting_interval = 100'000;

}  // namespace

// To this endpoint's deferred messages, a poll of another is a test that has failed.
bool Progress::poll_for_sibling() {
  if (receiver_.is_deferring()) receiver_.pass_over(nullptr);
  return poll_alone(true);
}

bool Progress::poll_siblings() {
  if (threaded_ && !lock_.holds_rank()) return --passes_until_look_ <= 0 && look_at_siblings();
  bool moved = false;
  siblings_->for_each([&](Endpoint& endpoint) {
    if (&endpoint.progress() != this) moved |= endpoint.progress().poll_for_sibling();
  });
  return moved;
}

/// Polls those that only this thread uses, and now and then those that nobody has polled.
bool Progress::look_at_siblings() {
  const platform::Nanoseconds now = platform_.clock.now();
  const bool is_sighting_due = now >= next_sighting_;
  if (is_sighting_due) next_sighting_ = now + sighting_interval;
  passes_until_look_ = passes_per_look;
  bool moved = false;
  for (int place = 0; place < siblings_->count(); ++place) {
    Progress& other = siblings_->opened(place).progress();
    if (&other == this) continue;
    Sighting& last = sightings_[place];
    if (!other.lock_.is_biased_to_caller()) {
      if (!is_sighting_due) continue;
      const Sighting before = std::exchange(last, {other.passes(), other.moves()});
      are_siblings_busy_ |= last.moves != before.moves;
      if (last.passes != before.passes) continue;
    }
    // A thread never holds two endpoints' locks.
    without_lock([&] {
      if (!other.lock_.try_lock()) return;
      moved |= other.poll_for_sibling();
      other.lock_.unlock();
    });
    last.passes = other.passes();
  }
  if (moved) passes_until_look_ = next_sighting_ = 0;
  return moved;
}

bool Progress::defers_wanted() {
  if (siblings_ == nullptr || (threaded_ && !lock_.holds_rank())) return receiver_.defers_wanted();
  bool defers = false;
  siblings_->for_each(
      [&](Endpoint& endpoint) { defers |= endpoint.progress().receiver_.defers_wanted(); });
  return defers;
}

bool Progress::release_siblings_deferred() {
  if (threaded_ && !lock_.holds_rank()) return false;
  platform::Patience unused;
  bool released = false;
  siblings_->for_each([&](Endpoint& endpoint) {
    Progress& other = endpoint.progress();
    released |= other.receiver_.is_deferring() && other.release_deferred(unused);
  });
  return released;
}

// All endpoints share the doorbell, so all have to be polled after it is armed.
void Progress::sleep_beside_siblings(platform::Patience& patience) {
  const bool is_upgraded = threaded_ && lock_.upgrade();
  if ((is_upgraded && poll()) || release_siblings_deferred()) {
    patience = {};
  } else {
    sleep(patience);
  }
  if (is_upgraded) lock_.downgrade();
}

platform::Transport* Progress::network_of_rank() const {
  return (siblings_ != nullptr ? siblings_->first().peers() : peers_).network();
}

}  // namespace tutti::message
