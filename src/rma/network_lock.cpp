#include "rma/network_lock.hpp"

#include "rma/protocol.hpp"

namespace tutti::rma {
namespace {

constexpr Offset state_word = offsetof(ExportedWindow::Header, lock_state);
/// The end of the queue of writers, as in Mellor-Crummey and Scott's lock. Only the first in it
/// looks at the state.
constexpr Offset queue_word = offsetof(ExportedWindow::Header, last_writer);

// The state.
constexpr std::uint64_t writer_holds = 1;
constexpr std::uint64_t writer_is_next = 2;
/// Counts the readers that passed the next writer, up to the bit `passing_barred`.
constexpr std::uint64_t one_passing = 4;
constexpr std::uint64_t passing_barred = 64 * one_passing;
/// The name of the last rank that went to sleep. Each knows the one before, and wakes that in turn.
constexpr int sleeper_shift = 10;
/// Counts the readers that hold the lock, or that will once the writer who holds it has left.
constexpr std::uint64_t counted_reader = std::uint64_t{1} << 37;
constexpr std::uint64_t sleeper_bits = counted_reader - (std::uint64_t{1} << sleeper_shift);

std::uint64_t sleeper_in(std::uint64_t state) { return (state & sleeper_bits) >> sleeper_shift; }
std::uint64_t readers_in(std::uint64_t state) { return state / counted_reader; }

}  // namespace

NetworkLock::NetworkLock(ExportedWindow& window, int rank)
    : window_(window),
      comm_(window.communicator()),
      endpoint_(comm_.factory().services().endpoint),
      rank_(rank),
      queue_(rank) {}

void NetworkLock::acquire(LockType type) {
  type == LockType::shared ? acquire_shared() : acquire_exclusive();
}

// Readers add and do not compare, so that any number can come at once and none has to try again.
bool NetworkLock::try_acquire_shared() {
  Word seen = add_to_state(counted_reader) + counted_reader;
  if ((seen & writer_holds) == 0 && try_pass_writer(seen)) return true;
  release(LockType::shared);
  return false;
}

void NetworkLock::acquire_shared() {
  while (true) {
    Word seen = add_to_state(counted_reader) + counted_reader;
    if ((seen & writer_holds) != 0) {
      while ((seen & writer_holds) != 0) seen = sleep(seen);
      return;
    }
    if (try_pass_writer(seen)) return;
    release(LockType::shared);
    for (seen = add_to_state(0); (seen & passing_barred) != 0;) seen = sleep(seen);
  }
}

/// For a reader that is counted, while no writer holds the lock. True if it may stay.
bool NetworkLock::try_pass_writer(Word& seen) {
  while ((seen & writer_is_next) != 0) {
    if ((seen & passing_barred) != 0) return false;
    if (exchange(state_word, seen, seen + one_passing)) break;
  }
  return true;
}

void NetworkLock::acquire_exclusive() {
  Word seen = 0;
  if (exchange(state_word, seen, writer_holds)) return;
  await_turn();
  while (true) {
    if ((seen & writer_holds) != 0 || readers_in(seen) > 0) {
      seen = sleep(seen, writer_is_next);
    } else if (exchange(state_word, seen, (seen & sleeper_bits) | writer_holds)) {
      return pass_turn();
    }
  }
}

bool NetworkLock::release(LockType type) {
  const Word held = type == LockType::exclusive ? writer_holds : counted_reader;
  Word seen = add_to_state(0 - held) - held;
  // Whoever sleeps waits for a writer, or for the last reader.
  if (sleeper_in(seen) == 0 || (type == LockType::shared && readers_in(seen) > 0)) return false;
  while (sleeper_in(seen) != 0 && !exchange(state_word, seen, seen & ~sleeper_bits)) {
  }
  if (sleeper_in(seen) != 0) endpoint_.send(route_to(sleeper_in(seen), Signal::wake), {});
  return true;
}

/// Sets `mark` and sleeps until a release, unless the state is not `seen`. Returns a newer state.
NetworkLock::Word NetworkLock::sleep(Word seen, Word mark) {
  if (!exchange(state_word, seen, (seen & ~sleeper_bits) | mark | own_name() << sleeper_shift)) {
    return seen;
  }
  receive(Signal::wake);
  if (sleeper_in(seen) != 0) endpoint_.send(route_to(sleeper_in(seen), Signal::wake), {});
  return add_to_state(0);
}

void NetworkLock::await_turn() {
  const Word name = own_name();
  const Word before = apply(queue_word, RemoteMemory::Operation::replace, {&name, 1});
  if (before == 0) return;
  endpoint_.send_or_start(route_to(before, Signal::follow), {}, {});
  receive(Signal::turn);
}

void NetworkLock::pass_turn() {
  Word last = own_name();
  if (exchange(queue_word, last, 0)) return;
  endpoint_.send(route_to(receive(Signal::follow), Signal::turn), {});
}

NetworkLock::Word NetworkLock::apply(Offset word, RemoteMemory::Operation operation,
                                     std::span<const Word> operand) {
  Word before = 0;
  window_.transfers().run(
      queue_, {.place = {comm_.group().at(rank_), window_.entry_of(rank_).header_key, word},
               .operand = SendBuffer::of(operand),
               .result = ReceiveBuffer::raw(&before, sizeof before),
               .count = 1,
               .bytes = sizeof(Word),
               .type = RemoteMemory::Type::uint64,
               .operation = operation});
  return before;
}

NetworkLock::Word NetworkLock::add_to_state(Word amount) {
  return apply(state_word, RemoteMemory::Operation::sum, {&amount, 1});
}

bool NetworkLock::exchange(Offset word, Word& seen, Word next) {
  const Word expected = seen;
  seen = apply(word, RemoteMemory::Operation::compare_and_swap, std::array{next, expected});
  return seen == expected;
}

int NetworkLock::tag_of(Signal signal) const {
  return first_lock_tag + rank_ * static_cast<int>(Signal::kinds) + static_cast<int>(signal);
}

message::Route NetworkLock::route_to(Word name, Signal signal) const {
  return comm_.route_to(static_cast<int>(name - 1), tag_of(signal));
}

NetworkLock::Word NetworkLock::receive(Signal signal) {
  const Ref<message::Request> request =
      endpoint_.start_receive(comm_.route_from(any_source, tag_of(signal)), {});
  endpoint_.progress().wait_until([&] { return request->done(); }, awaiting_lock(comm_, rank_));
  return static_cast<Word>(request->status().source) + 1;
}

}  // namespace tutti::rma
