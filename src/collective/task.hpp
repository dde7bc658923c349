#pragma once

#include <coroutine>
#include <cstddef>
#include <exception>
#include <utility>

#include "base/pool.hpp"
#include "collective/peers.hpp"

namespace tutti::collective {

/// A running algorithm: a coroutine whose first parameter is Peers. It starts when it is called,
/// and must be awaited at once.
///
/// GCC 12 miscompiles some coroutines, so: no coroutine lambdas, parameters by value, no
/// over-aligned locals, and `co_await` only as a whole statement on a named local:
///
///     Task step = bcast(peers, buffer, 0);
///     co_await step;
class [[nodiscard]] Task {
 public:
  struct Promise;
  using promise_type = Promise;
  using Frame = std::coroutine_handle<Promise>;

  /// A task with nothing left to do.
  Task() = default;
  Task(Task&& other) noexcept : frame_(std::exchange(other.frame_, {})) {}
  Task& operator=(Task&& other) noexcept {
    std::swap(frame_, other.frame_);
    return *this;
  }
  ~Task() {
    if (frame_) frame_.destroy();
  }

  bool await_ready() const { return !frame_ || frame_.done(); }
  void await_suspend(Frame parent) const { frame_.promise().parent = parent; }
  /// Throws what the algorithm threw.
  void await_resume() const {
    if (frame_ && frame_.promise().exception) [[unlikely]] {
      std::rethrow_exception(frame_.promise().exception);
    }
  }

  /// Resumes a suspended frame, and then the callers of each that ends.
  static void resume(std::coroutine_handle<> suspended) {
    Frame frame = Frame::from_address(suspended.address());
    while (frame) {
      frame.resume();
      frame = frame.done() ? frame.promise().parent : Frame{};
    }
  }

  struct Promise {
    /// Lets `operator new` take any parameters without being a template, which GCC warns about.
    struct Any {
      Any() = default;
      template <class T>
      Any(const T& /*parameter*/) {}
    };

    /// The pool's address is kept before the frame, as `operator delete` gets no parameters.
    static constexpr std::size_t prefix = alignof(std::max_align_t);

    // NOLINTNEXTLINE(misc-new-delete-overloads): a frame is freed by the sized form.
    static void* operator new(std::size_t bytes, const Peers& peers, Any = {}, Any = {}, Any = {},
                              Any = {}, Any = {}, Any = {}, Any = {}, Any = {}) {
      Pool& pool = peers.pool();
      auto* block = static_cast<std::byte*>(pool.allocate(prefix + bytes));
      new (block) Pool*(&pool);
      return block + prefix;
    }
    static void operator delete(void* frame, std::size_t bytes) {
      std::byte* block = static_cast<std::byte*>(frame) - prefix;
      (*reinterpret_cast<Pool**>(block))->deallocate(block, prefix + bytes);
    }

    Task get_return_object() { return Task(Frame::from_promise(*this)); }
    std::suspend_never initial_suspend() const noexcept { return {}; }
    std::suspend_always final_suspend() const noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() { exception = std::current_exception(); }

    Frame parent;
    std::exception_ptr exception;
  };

 private:
  explicit Task(Frame frame) : frame_(frame) {}

  Frame frame_;
};

}  // namespace tutti::collective
