#pragma once

namespace tutti::platform {

/// Follows a rank's MPI calls. A rank that has one takes the slow way into every call, so a rank
/// that has none pays nothing.
class Observer {
 public:
  /// Calls nest, as a callback may call MPI.
  virtual void enter(const char* call) = 0;
  virtual void leave() = 0;

  /// Bracket a function of the program that a call runs, such as a user operation.
  virtual void enter_callback() {}
  virtual void leave_callback() {}
  /// The program's timed region starts or ends, as MPI_Pcontrol says.
  virtual void on_region(bool /*is_open*/) {}

  /// The calling thread has initialised MPI. `other_threads` is whether others may call it, and
  /// `at_once` whether they may while a call is under way.
  virtual void on_start(bool other_threads, bool at_once) = 0;

 protected:
  ~Observer() = default;
};

}  // namespace tutti::platform
