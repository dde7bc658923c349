#include "io/locks.hpp"

#include <utility>

#include "io/view.hpp"

namespace tutti::io {
namespace {

/// Collective: whether a lock that rank 0 holds keeps all others out. If nobody can write, it is
/// enough that all can lock.
bool byte_locks_work(const Members& members, Storage& storage, bool writable) {
  // No access locks this byte, and other handles of the file try other bytes.
  const Offset byte =
      largest_file + static_cast<Offset>(members.communicator().context() % (largest_file - 1));
  bool held = false;
  Count doubts = 0;
  const auto try_out = [&](bool expected) {
    Failure failure;
    failure.attempt([&] { held = storage.try_lock(byte, 1, writable); });
    if (failure || held != expected) doubts = 1;
  };
  members.together(Kind::file_set_atomicity, [&] {
    if (members.rank() == 0) try_out(true);
  });
  const auto try_others = [&] {
    if (members.rank() != 0) try_out(!writable);
  };
  members.together(Kind::file_set_atomicity, try_others, {&doubts, 1});
  if (held) storage.unlock(byte, 1);
  return doubts == 0;
}

}  // namespace

Locks::Tickets::Tickets(const Members& members)
    : drawn(members, SharedCounter::Purpose::tickets_drawn, Kind::file_set_atomicity),
      served(members, SharedCounter::Purpose::tickets_served, Kind::file_set_atomicity) {}

Locks::Locks(const Members& members, Storage& storage, bool writable)
    : progress_(members.channel().endpoint().progress()), storage_(storage) {
  if (!byte_locks_work(members, storage, writable)) tickets_.emplace(members);
}

Locks::Guard::Guard(Locks& locks, const Region& region, Direction direction)
    : locks_(locks),
      start_(region.ascending() ? region.start() : 0),
      bytes_((region.ascending() ? region.end() : largest_file) - start_) {
  std::optional<Tickets>& tickets = locks.tickets_;
  const Count ticket = tickets ? tickets->drawn.add(1) : 0;
  // No packet announces that a lock is free, so this cannot sleep. Its holder is not waiting.
  while (tickets ? tickets->served.add(0) != ticket : !try_to_lock_bytes(direction)) {
    locks.progress_.test([] { return false; });
  }
}

bool Locks::Guard::try_to_lock_bytes(Direction direction) {
  if (std::exchange(locks_.bytes_are_locked_, true)) return false;
  bool taken = false;
  try {
    taken = locks_.storage_.try_lock(start_, bytes_, direction == Direction::write);
  } catch (...) {
    locks_.bytes_are_locked_ = false;
    throw;
  }
  locks_.bytes_are_locked_ = taken;
  return taken;
}

Locks::Guard::~Guard() {
  if (locks_.tickets_) {
    locks_.tickets_->served.add(1);
    return;
  }
  locks_.storage_.unlock(start_, bytes_);
  locks_.bytes_are_locked_ = false;
}

}  // namespace tutti::io
