#include "sim/light/fibers.hpp"

#include <sys/wait.h>

#include "os/command.hpp"
#include "sim/prefetch.hpp"

namespace tutti::sim {

Fibers::Fibers(SharedSegment segment, LightLink& link, const LightRequest& request,
               std::span<const Bytes> globals, void (*body)())
    : segment_(segment),
      link_(link),
      globals_(globals, segment.header().ranks),
      stacks_(segment.header().ranks, body),
      kept_values_(segment.header().ranks),
      timeout_(request.timeout),
      status_({request.launcher, request.program, segment.header().ranks, true}),
      lines_(request.prefix + "/lib") {}

void Fibers::expect(int rank) {
  for (const auto part : {stacks_.frames_of(rank), globals_.image_of(rank)}) {
    prefetch(part.data(), part.size());
  }
}

void Fibers::resume(int rank) {
  globals_.load(rank);
  if (kept_pointer != nullptr) *kept_pointer = kept_values_[rank];
  segment_.slot(rank).turn.set(1);
  link_.turns.store(link_.turns.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  link_.running.store(rank + 1, std::memory_order_relaxed);
  stacks_.enter(rank);
  link_.running.store(0, std::memory_order_relaxed);
  if (kept_pointer != nullptr) kept_values_[rank] = std::exchange(*kept_pointer, nullptr);

  RequestBlock& block = segment_.request_block();
  if (exit_status_) {
    const int status = *std::exchange(exit_status_, std::nullopt);
    stacks_.discard(rank);
    globals_.discard();
    block.operation = Operation::leave;
    if (status == 0) return;
    exits_.push_back({rank, W_EXITCODE(status, 0)});
    note_failure(status, fmt::format("rank {} exited with status {}", rank, status));
  } else if (block.operation == Operation::abort) {
    note_failure(block.status, block.text.data());
  }
}

void Fibers::note_failure(int status, std::string_view message) {
  if (link_.failed_status != 0) return;
  message.copy(link_.failure.data(), link_.failure.size() - 1);
  link_.failed_status = status;
}

void Fibers::end_rank(int status) {
  exit_status_ = status & 0xff;
  stacks_.leave();
  __builtin_unreachable();
}

void Fibers::refuse(std::string_view action) {
  RequestBlock& block = segment_.request_block();
  const std::string message = fmt::format(
      "rank {} {}, which a light rank cannot do; run it without --light", running(), action);
  block.text[message.copy(block.text.data(), block.text.size() - 1)] = '\0';
  block.status = 1;
  block.operation = Operation::abort;
  stacks_.leave();
  end_rank(1);
}

void Fibers::note_fault(const void* address) {
  if (running() >= 0 && stacks_.is_in_guard(running(), address)) {
    link_.overflowed_stack = static_cast<Count>(stacks_.stack_bytes());
  }
}

std::string Fibers::spawn(int /*parent*/, std::string_view /*request*/) {
  return "a light rank cannot spawn processes; run it without --light";
}

bool Fibers::has_news() const {
  return !exits_.empty() || link_.ticks.load(std::memory_order_relaxed) != ticks_;
}

Executor::News Fibers::take_news(std::optional<int> /*running*/) {
  const int ticks_before = std::exchange(ticks_, link_.ticks.load());
  News news{.exits = std::exchange(exits_, {}), .ticks = ticks_ - ticks_before};
  news.wants_picture = news.ticks > 0 && status_.admit_clients();
  if (link_.has_timed_out) news.timeout = {status_timed_out, timeout_};
  return news;
}

void Fibers::say(const std::string& message) {
  unload();
  complain(message);
}

void Fibers::show(const std::string& picture) {
  unload();
  status_.answer(picture);
}

void Fibers::describe_places(diagnosis::Testimony& testimony) {
  unload();
  lines_.describe_places(testimony);
}

}  // namespace tutti::sim
