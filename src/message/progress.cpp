#include "message/progress.hpp"

#include <new>

namespace tutti::message {
namespace {

/// Polling a network may take a system call, which is several times the latency inside a node.
constexpr unsigned passes_per_network_poll = 16;

}  // namespace

Progress::Progress(const platform::Platform& platform, PeerTable& peers, Sender& sender,
                   Receiver& receiver)
    : lock_(platform.mutex),
      platform_(platform),
      peers_(peers),
      sender_(sender),
      receiver_(receiver),
      presence_(peers.own_presence()) {}

// The usual packets are handled in line, and `drain_ring` takes over at the first of another kind.
[[gnu::always_inline]] inline void Progress::take_from_ring(Peer& peer, const Packet* packet) {
  for (unsigned taken = 0; packet != nullptr && taken < packets_per_turn; ++taken) {
    if (packet->length > Packet::inline_capacity && receiver_.expects_several() &&
        taken % shm::RingReader::fetched_packets == 0) {
      peer.connection.fetch_ahead();
    }
    if (!receiver_.try_deliver(peer, *packet)) [[unlikely]] {
      drain_ring(peer, false, taken == 0);
      break;
    }
    packet = receiver_.expects_more() ? peer.connection.peek() : nullptr;
  }
  peer.connection.expect_reply();
}

[[gnu::always_inline]] inline bool Progress::poll_everything(bool with_network) {
  count(passes_);
  peers_.count_poll();
  bool moved = false;
  if (peers_.inbox().peek() != nullptr) [[unlikely]] {
    drain_inbox();
    moved = true;
  }
  for (Peer* peer : peers_.polled()) {
    if (const Packet* packet = peer != watched_ ? peer->connection.peek() : nullptr) {
      take_from_ring(*peer, packet);
      moved = true;
    }
  }
  moved |= peers_.network() == nullptr ? push_pending() : poll_network(with_network);
  if (moved) count(moves_);
  return moved;
}

bool Progress::poll_sources(bool with_network) {
  if (siblings_ == nullptr) [[likely]] {
    return poll_alone(with_network);
  }
  const bool moved = poll_alone(with_network);
  return poll_siblings() || moved;
}

bool Progress::poll_alone(bool with_network) {
  try {
    return poll_everything(with_network);
  } catch (const std::bad_alloc&) {
    end_for_lack_of_memory();
  }
}

// The call that polls is not the one whose message was lost, so it cannot return this.
void Progress::end_for_lack_of_memory() const {
  platform_.bootstrap.abort(1, fmt::format("rank {} ran out of memory while receiving messages",
                                           platform_.bootstrap.job().self.rank));
  __builtin_unreachable();  // GCC ignores [[noreturn]] on a virtual function.
}

bool Progress::succeeds_soon(const Request& request) {
  if (peers_.network() != nullptr) return false;
  const Ref kept = &request;
  try {
    for (unsigned polls = platform_.waiting.first_polls();; --polls) {
      const bool moved = poll_everything(true);
      if (siblings_ != nullptr) [[unlikely]] {
        poll_siblings();
      }
      if (request.done()) return request.status().error == ErrorClass::success;
      if (polls == 0 || !may_spin()) return false;
      if (!moved) platform::relax();
    }
  } catch (const std::bad_alloc&) {
    end_for_lack_of_memory();
  }
}

void Progress::poll_except(const Peer* spared) {
  // With several threads, none spares a ring, and another may poll while a callback runs.
  if (threaded_) spared = nullptr;
  if (calls_ == 0) passes_until_look_ = 0;
  if (spared != nullptr) watched_ = spared;
  if (receiver_.is_deferring()) receiver_.release_deferred();
  poll();
  if (spared != nullptr) watched_ = nullptr;
  // No packet may come to tell the serving thread of these.
  if (term_ % 2 == 1 && (sender_.has_backlog() || !scheduled_.empty())) notify_threads();
}

[[gnu::always_inline]] inline bool Progress::push_pending() {
  bool moved = false;
  if (sender_.has_backlog()) moved |= sender_.push_backlog();
  if (receiver_.watches_pipelines()) moved |= receiver_.take_over_stalled(platform_);
  if (!scheduled_.empty()) moved |= run_scheduled();
  if (requests_ != nullptr && requests_->load(std::memory_order_relaxed) != 0) {
    moved |= server_->advance();
  }
  return moved;
}

// It is apart so that the loop in which ranks of one node spin stays short.
[[gnu::noinline]] bool Progress::poll_network(bool reads) {
  peers_.network()->flush();
  bool moved = reads && drain_network();
  moved |= push_pending();
  peers_.network()->flush();
  if (moved) wake_idle_threads();
  return moved;
}

void Progress::catch_up(Peer& peer) {
  if (peer.connection.shares_memory()) {
    if (peers_.inbox().peek() != nullptr) drain_inbox();
    drain_ring(peer, true);
  } else {
    while (drain_network()) wake_idle_threads();
  }
}

// Once something has been handled the caller may be done waiting, and about to post the receive for
// the next message. So that one stays in the ring, which saves copying it aside.
void Progress::drain_ring(Peer& peer, bool thorough, bool may_buffer) {
  for (int taken = 0; thorough || taken < packets_per_turn; ++taken) {
    const platform::Packet* packet = peer.connection.peek();
    if (packet == nullptr) return;
    const Receiver::Outcome outcome =
        receiver_.on_packet(peer, *packet, peer.connection.payload(), may_buffer);
    if (outcome == Receiver::Outcome::left) return;
    peer.connection.consume();
    may_buffer = thorough || outcome == Receiver::Outcome::buffered;
    // Even a look at the next slot is a cache miss if the peer is about to write it.
    if (!may_buffer && !receiver_.expects_more()) return;
  }
}

bool Progress::drain_network() {
  platform::Transport& network = *peers_.network();
  platform::Arrival arrival = network.peek();
  if (arrival.packet == nullptr) return false;
  const Cork replies(*this);
  for (int taken = 1; arrival.packet != nullptr; ++taken) {
    const platform::Packet& packet = *arrival.packet;
    Peer& peer = peers_[arrival.from];
    peer.connection.count_arrival(packet);
    receiver_.on_packet(peer, packet, packet.is_inline() ? packet.body.data() : arrival.bulk, true);
    network.consume();
    arrival = taken < packets_per_turn ? network.peek() : platform::Arrival();
  }
  return true;
}

// An activity may schedule itself again, or run a user's operation during which others poll.
bool Progress::run_scheduled() {
  bool moved = false;
  ++advancing_;
  for (std::size_t turns = scheduled_.count(); turns > 0 && !scheduled_.empty(); --turns) {
    moved |= scheduled_.pop_front().advance();
  }
  --advancing_;
  // Another thread may have gone to sleep on this operation while the user's callback ran.
  if (moved) notify_threads();
  return moved;
}

void Progress::step(platform::Patience& patience) {
  bool with_network = true;
  if (peers_.network() != nullptr) [[unlikely]] {
    resolve_expected();
    const bool spinning_on_node =
        expected_ != nullptr && !patience.yielding && patience.armed_value == 0;
    with_network = !spinning_on_node || passes() % passes_per_network_poll == 0;
  }
  if (poll_sources(with_network)) {
    patience = {};
  } else if (patience.polls < platform_.waiting.first_polls() && !patience.yielding &&
             !receiver_.is_deferring() && may_spin()) {
    ++patience.polls;
    platform::relax();
  } else {
    idle(patience);
  }
}

void Progress::resolve_expected() {
  if (expected_process_.rank == undefined) return;
  const Peer* peer = peers_.find_quickly(expected_process_);
  expect(peer != nullptr ? peer->connection.presence() : nullptr);
}

// The search starts at another ring each time, so that no sender is passed over for long.
Peer* Progress::watch_all_briefly() {
  if (!sender_.idle() || !scheduled_.empty() || peers_.network() != nullptr) return nullptr;
  const std::vector<Peer*>& polled = peers_.polled();
  for (unsigned polls = platform_.waiting.first_polls(); peers_.inbox().peek() == nullptr;
       --polls) {
    for (std::size_t step = 0; step < polled.size(); ++step) {
      if (++last_watched_ >= polled.size()) last_watched_ = 0;
      if (polled[last_watched_]->connection.peek() != nullptr) return polled[last_watched_];
    }
    if (polls == 0 || !may_spin()) break;
    platform::relax();
  }
  return nullptr;
}

const platform::Packet* Progress::watch_briefly(const Peer& peer) {
  if (!sender_.idle() || !scheduled_.empty()) return nullptr;
  for (unsigned polls = platform_.waiting.first_polls(); polls > 0 && may_spin(); --polls) {
    platform::relax();
    if (const platform::Packet* packet = peer.connection.peek()) return packet;
  }
  return nullptr;
}

const platform::Packet* Progress::watch(Peer& peer, const Envelope& wanted) {
  if (threaded_) return nullptr;
  const shm::Position position = peer.connection.packets_received();
  watched_ = &peer;
  expect(peer.connection.presence());
  wait_until(
      [&] {
        return peer.connection.peek() != nullptr || peer.connection.packets_received() != position;
      },
      [&](Standstill& standstill) {
        standstill.wants.push_back({Want::Kind::receive, {peer.id(), wanted}});
      });
  watched_ = nullptr;
  return peer.connection.packets_received() == position ? peer.connection.peek() : nullptr;
}

void Progress::sleep(platform::Patience& patience) {
  platform::Transport* network = network_of_rank();
  if (network == nullptr || network->may_sleep()) {
    if (peers_.retires_peers() && !threaded_ && sender_.idle() && !receiver_.refers_to_peers()) {
      peers_.retire_idle_peers();
    }
    const Count missing = threaded_ || reactive_ > 0 ? 0 : receives_wanted_ - receiver_.completed();
    patience.missing_messages = static_cast<std::uint32_t>(std::max<Count>(missing, 0));
    without_lock([&] { platform_.waiting.sleep(presence_, patience); });
  }
  patience.armed_value = 0;
}

bool Progress::release_deferred(platform::Patience& patience) {
  if (!receiver_.release_wanted(nullptr)) return false;
  count(moves_);
  patience = {};
  notify_threads();
  return true;
}

void Progress::idle(platform::Patience& patience) {
  if (receiver_.is_deferring() && release_deferred(patience)) return;
  if (patience.armed_value != 0) {
    return siblings_ != nullptr ? sleep_beside_siblings(patience) : sleep(patience);
  }
  if (siblings_ != nullptr && patience.yielding) {
    passes_until_look_ = 0;
    // Each of their messages would wake a sleeper, which then takes all their locks.
    if (std::exchange(are_siblings_busy_, false)) patience = {.yielding = true};
    if (release_siblings_deferred()) return;
  }
  resolve_expected();
  patience.awaited = expected_;
  if (idle_threads_ > static_cast<int>(term_ % 2)) patience.yielding = true;
  bool tired = false;
  without_lock([&] { tired = platform_.waiting.pause(presence_, patience); });
  if (tired) patience.armed_value = presence_.doorbell.arm();
}

bool Progress::give_way() {
  bool arrived = false;
  without_lock(
      [&, count = ++failed_tests_] { arrived = platform_.waiting.give_way(presence_, count); });
  if (platform_.waiting.is_questioned()) is_polling_questioned_ = true;
  return arrived;
}

void Progress::wait_at_length(platform::Patience& patience, const LongWait& wait) {
  struct Admission {
    ~Admission() {
      if (lock != nullptr) lock->upgrade();
      witness.dismiss(waiter);
    }
    EndpointLock* lock;
    Witness& witness;
    const Waiter& waiter;
  };
  // The witness speaks for all endpoints, but their threads are not kept out between questions.
  bool is_upgraded = threaded_ && lock_.upgrade();
  witness_->admit(wait);
  const Admission admission{threaded_ ? &lock_ : nullptr, *witness_, wait};
  while (true) {
    // In this order: an answer must take in all that had arrived when the question did.
    const bool questioned = std::exchange(patience.questioned, false);
    if (questioned) witness_->listen();
    const bool moved = questioned && poll();
    if (wait.is_over()) return;
    if (moved) {
      patience = {.questioned = true};
      continue;
    }
    if (questioned) witness_->confirm(wait);
    if (!is_upgraded) {
      step(patience);
      continue;
    }
    lock_.downgrade();
    while (!patience.questioned) {
      if (wait.is_over()) return;
      step(patience);
    }
    is_upgraded = lock_.upgrade();
  }
}

void Progress::report_polling(const Waiter& waiter) {
  is_polling_questioned_ = false;
  if (threaded_) lock_.upgrade();
  if (witness_->listen()) witness_->report_polling(waiter);
}

}  // namespace tutti::message
