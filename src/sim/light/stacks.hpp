#pragma once

#include <boost/context/detail/fcontext.hpp>
#include <deque>
#include <span>
#include <vector>

namespace tutti::sim {

/// The stacks of the light ranks, and the switch between a rank and the scheduler.
///
/// Ranks take turns on one stack of the usual size, and the few kilobytes that a waiting rank uses
/// are copied aside. A stack for each would cost page faults and page tables, and its guard a
/// mapping, of which a process has too few. Only ranks with large frames get their own.
class Stacks {
 public:
  /// Each rank starts in `body`, which does not return.
  Stacks(int ranks, void (*body)());

  /// From the scheduler. Returns when the rank calls `leave`.
  void enter(int rank);
  void leave();
  /// Of a rank that has left for good.
  void discard(int rank);

  /// As they were last set aside.
  std::span<const std::byte> frames_of(int rank) const { return fibers_[rank].frames; }
  std::size_t stack_bytes() const { return stack_bytes_; }
  bool contains(int rank, const void* address) const;
  /// Whether a fault at this address means that the rank's stack has overflowed.
  bool is_in_guard(int rank, const void* address) const;

 private:
  using Context = boost::context::detail::fcontext_t;
  struct Fiber;

  struct Stack {
    std::byte* top;
    Fiber* user = nullptr;  ///< Whose frames are on it.
  };

  struct Fiber {
    Context context = nullptr;  ///< Its stack pointer.
    Stack* stack = nullptr;
    std::vector<std::byte> frames;  ///< While another uses the stack.
  };

  bool try_add_stack();
  void set_aside(Fiber& fiber);

  void (*body_)();
  std::size_t stack_bytes_;
  std::size_t guard_bytes_;
  std::deque<Stack> stacks_;
  std::vector<Fiber> fibers_;
  Context scheduler_ = nullptr;
  std::size_t deepest_ = 0;  ///< The most that any rank has used when it left.
};

}  // namespace tutti::sim
