#include "rig/scheduler.hpp"

#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>

#include <utility>

// AddressSanitizer has to be told when the stack changes. Without it, these are null.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" {
[[gnu::weak]] void __sanitizer_start_switch_fiber(void** fake_stack, const void* bottom,
                                                  std::size_t size);
[[gnu::weak]] void __sanitizer_finish_switch_fiber(void* fake_stack, const void** old_bottom,
                                                   std::size_t* old_size);
[[gnu::weak]] void __asan_unpoison_memory_region(const volatile void* start, std::size_t size);
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace tutti::rig {
namespace {

namespace context = boost::context;

constexpr std::size_t stack_bytes = std::size_t{256} * 1024;

struct Stack {
  const void* bottom = nullptr;
  std::size_t size = 0;
};

void announce_switch(void** fake_stack, const Stack& to) {
  if (__sanitizer_start_switch_fiber != nullptr) {
    __sanitizer_start_switch_fiber(fake_stack, to.bottom, to.size);
  }
}

Stack confirm_switch(void* fake_stack) {
  Stack from;
  if (__sanitizer_finish_switch_fiber != nullptr) {
    __sanitizer_finish_switch_fiber(fake_stack, &from.bottom, &from.size);
  }
  return from;
}

/// Boost leaves the switches at a fiber's start and end unannounced, so fibers are kept and reused.
class Worker {
 public:
  Worker() {
    context::protected_fixedsize_stack allocator(stack_bytes);
    const context::stack_context stack = allocator.allocate();
    stack_ = {static_cast<char*>(stack.sp) - stack.size, stack.size};
    if (__asan_unpoison_memory_region != nullptr) {
      __asan_unpoison_memory_region(stack_.bottom, stack_.size);
    }
    other_side_ = context::fiber(
        std::allocator_arg, context::preallocated(stack.sp, stack.size, stack), allocator,
        [this](context::fiber&& caller) { return serve(std::move(caller)); });
  }

  void assign(std::function<void()> body) { body_ = std::move(body); }
  bool busy() const { return static_cast<bool>(body_); }
  void enter() { switch_to(stack_); }
  void leave() { switch_to(caller_stack_); }

 private:
  [[noreturn]] context::fiber serve(context::fiber&& caller) {
    caller_stack_ = confirm_switch(nullptr);
    other_side_ = std::move(caller);
    for (;;) {
      body_();
      body_ = nullptr;
      leave();
    }
  }

  void switch_to(const Stack& stack) {
    void* fake_stack = nullptr;
    announce_switch(&fake_stack, stack);
    other_side_ = std::move(other_side_).resume();
    confirm_switch(fake_stack);
  }

  std::function<void()> body_;
  context::fiber other_side_;
  Stack stack_;
  Stack caller_stack_;
};

/// Never destroyed, as that would end the fibers.
std::vector<Worker*>& spare_workers() {
  static auto* const workers = new std::vector<Worker*>;
  return *workers;
}

}  // namespace

class Scheduler::Fiber {
 public:
  explicit Fiber(std::function<void()> body) {
    if (spare_workers().empty()) spare_workers().push_back(new Worker);
    worker = spare_workers().back();
    spare_workers().pop_back();
    worker->assign(std::move(body));
  }
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;
  ~Fiber() {
    if (!worker->busy()) spare_workers().push_back(worker);
  }

  Worker* worker;
  bool blocked = false;
};

Scheduler::Scheduler(std::uint64_t seed) : random_(seed) {}

Scheduler::~Scheduler() = default;

void Scheduler::spawn(std::function<void()> body) {
  resume_later(*fibers_.emplace_back(std::make_unique<Fiber>(std::move(body))));
}

std::vector<int> Scheduler::run() {
  while (!events_.empty()) {
    const auto event = events_.extract(events_.begin());
    now_ = event.key();
    event.mapped()();
  }
  std::vector<int> stuck;
  for (int index = 0; const auto& fiber : fibers_) {
    if (fiber->blocked) stuck.push_back(index);
    ++index;
  }
  return stuck;
}

void Scheduler::yield() {
  resume_later(*running_);
  running_->worker->leave();
}

void Scheduler::block() {
  running_->blocked = true;
  running_->worker->leave();
}

void Scheduler::unblock(int fiber) {
  Fiber& sleeper = *fibers_[static_cast<std::size_t>(fiber)];
  if (std::exchange(sleeper.blocked, false)) resume_later(sleeper);
}

void Scheduler::resume_later(Fiber& fiber) {
  at(now_ + random_delay(), [this, &fiber] {
    running_ = &fiber;
    fiber.worker->enter();
  });
}

}  // namespace tutti::rig
