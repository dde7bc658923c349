#pragma once

#include "rma/exported_window.hpp"

namespace tutti::rma {

/// One rank's handle on the lock of a target in an exported window. Every rank changes it with the
/// network's atomics, the target too. Taking a free lock is one of those, and so is a release.
///
/// A rank that has to wait writes its name into the lock, and sleeps until a message wakes it. So
/// waiting loads no network, and a deadlock is found as any other is.
///
/// Writers take turns in the order of their coming, and the readers that came while one held the
/// lock go before the next. As in the EpochLock, 64 readers may pass a writer that waits.
class NetworkLock {
 public:
  NetworkLock(ExportedWindow& window, int rank);

  void acquire(LockType type);
  bool try_acquire_shared();
  /// True if somebody was waiting.
  bool release(LockType type);

 private:
  using Word = std::uint64_t;
  /// The messages, each of which has its own tag for each target.
  enum class Signal : std::uint8_t { wake, follow, turn, kinds };

  void acquire_shared();
  void acquire_exclusive();
  bool try_pass_writer(Word& seen);
  Word sleep(Word seen, Word mark = 0);
  void await_turn();
  void pass_turn();

  // These return the word's old value, or leave it in `seen`.
  Word apply(Offset word, RemoteMemory::Operation operation, std::span<const Word> operand);
  Word add_to_state(Word amount);
  bool exchange(Offset word, Word& seen, Word next);

  /// A rank as the lock's words hold it. None is zero.
  Word own_name() const { return static_cast<Word>(comm_.rank()) + 1; }
  message::Route route_to(Word name, Signal signal) const;
  int tag_of(Signal signal) const;
  /// Returns the sender's name.
  Word receive(Signal signal);

  ExportedWindow& window_;
  const comm::Communicator& comm_;
  message::Endpoint& endpoint_;
  int rank_;
  NetworkTransfers::Queue queue_;
};

}  // namespace tutti::rma
