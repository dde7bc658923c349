#include "sim/light/stacks.hpp"

#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>

#include "base/types.hpp"
#include "os/descriptor.hpp"

namespace tutti::sim {
namespace {

namespace context = boost::context::detail;

constexpr std::size_t largest_stack = 1024 * mebibyte;
/// One large frame must not jump over it. Address space is free, unless `ulimit -v` limits it.
constexpr std::size_t widest_guard = 1024 * mebibyte;
/// Copying more than this at each switch would cost more than a stack of one's own.
constexpr std::size_t most_copied = 16 * kibibyte;
/// Each takes two of the process's 65,530 mappings.
constexpr std::size_t most_stacks = 16384;

std::size_t limit_of(int resource, std::size_t most) {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(resource, &limit);
  return std::min<rlim_t>(limit.rlim_cur, most);
}

}  // namespace

Stacks::Stacks(int ranks, void (*body)())
    : body_(body),
      stack_bytes_(
          round_up(static_cast<Count>(limit_of(RLIMIT_STACK, largest_stack)), 64 * kibibyte)),
      guard_bytes_(limit_of(RLIMIT_AS, SIZE_MAX) == SIZE_MAX ? widest_guard : mebibyte),
      fibers_(ranks) {
  if (!try_add_stack()) os::fail_to("make a stack for the light ranks");
}

bool Stacks::try_add_stack() {
  void* start = mmap(nullptr, guard_bytes_ + stack_bytes_, PROT_NONE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (start == MAP_FAILED) return false;
  std::byte* bottom = static_cast<std::byte*>(start) + guard_bytes_;
  if (mprotect(bottom, stack_bytes_, PROT_READ | PROT_WRITE) != 0) {
    munmap(start, guard_bytes_ + stack_bytes_);
    return false;
  }
  madvise(bottom, stack_bytes_, MADV_NOHUGEPAGE);
  stacks_.push_back({bottom + stack_bytes_});
  return true;
}

void Stacks::set_aside(Fiber& fiber) {
  fiber.frames.assign(static_cast<std::byte*>(fiber.context), fiber.stack->top);
}

void Stacks::enter(int rank) {
  Fiber& fiber = fibers_[rank];
  if (fiber.stack == nullptr) {
    // Ranks run the same program, so those before this one show how deep it goes.
    const bool has_room = guard_bytes_ == widest_guard && stacks_.size() < most_stacks;
    const bool gets_own = deepest_ > most_copied && has_room && try_add_stack();
    fiber.stack = gets_own ? &stacks_.back() : &stacks_[rank % stacks_.size()];
  }
  Stack& stack = *fiber.stack;
  if (Fiber* other = std::exchange(stack.user, &fiber); other != &fiber) {
    if (other != nullptr) set_aside(*other);
    std::ranges::copy_backward(fiber.frames, stack.top);
  }
  if (fiber.context == nullptr) {
    fiber.context = context::make_fcontext(stack.top, stack_bytes_, [](context::transfer_t from) {
      Stacks& stacks = *static_cast<Stacks*>(from.data);
      stacks.scheduler_ = from.fctx;
      stacks.body_();
    });
  }
  fiber.context = context::jump_fcontext(fiber.context, this).fctx;
  deepest_ = std::max<std::size_t>(deepest_, stack.top - static_cast<std::byte*>(fiber.context));
}

void Stacks::leave() { scheduler_ = context::jump_fcontext(scheduler_, nullptr).fctx; }

void Stacks::discard(int rank) {
  fibers_[rank].stack->user = nullptr;
  fibers_[rank] = {};
}

bool Stacks::contains(int rank, const void* address) const {
  const std::byte* top = fibers_[rank].stack->top;
  return address < top && address >= top - stack_bytes_;
}

bool Stacks::is_in_guard(int rank, const void* address) const {
  const std::byte* bottom = fibers_[rank].stack->top - stack_bytes_;
  return address < bottom && address >= bottom - guard_bytes_;
}

}  // namespace tutti::sim
