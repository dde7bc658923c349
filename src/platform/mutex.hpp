#pragma once

#include <cstdint>

namespace tutti::platform {

/// The lock on all of a rank's state. Recursive, since callbacks may call MPI.
class Mutex {
 public:
  virtual ~Mutex() = default;

  virtual void lock() = 0;
  virtual void unlock() = 0;

  /// Lets go at every depth, and gives the threads that wait for the lock their turn.
  virtual int suspend() = 0;
  /// Takes the lock back at the depth that `suspend` returned.
  virtual void resume(int depth) = 0;

  /// Differs between threads that are alive.
  virtual std::uintptr_t current_thread() const = 0;
};

}  // namespace tutti::platform
