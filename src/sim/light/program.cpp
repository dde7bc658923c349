// A light rank's life as a process: its start, its exit, and what it cannot do.

#include "sim/light/program.hpp"

#include <threads.h>

#include <cstring>

#include "sim/light/streams.hpp"
#include "sim/preload/real.hpp"
#include "sim/preload/this_rank.hpp"

// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)
extern "C" int __cxa_thread_atexit_impl(void (*function)(void*), void* argument, void* file);

namespace tutti::sim {
namespace {

struct ExitHandler {
  void (*function)(void* argument);
  void (*function_with_status)(int status, void* argument);
  void* argument;
  ExitHandler* earlier;
};

/// What the C library would keep for a process.
struct Exit {
  ExitHandler* for_thread;
  ExitHandler* for_process;
  bool has_destructed;
};
[[gnu::tls_model("initial-exec")]] constinit thread_local Exit own_exit{};

int add(ExitHandler*& last, ExitHandler handler) {
  handler.earlier = last;
  last = new ExitHandler(handler);
  return 0;
}

void run_handlers(ExitHandler*& last, int status) {
  while (last != nullptr) {
    const std::unique_ptr<ExitHandler> handler(std::exchange(last, last->earlier));
    if (handler->function != nullptr) {
      handler->function(handler->argument);
    } else {
      handler->function_with_status(status, handler->argument);
    }
  }
}

/// A shared library's handler is for its state, which outlives the rank. `file` is null in a
/// program that is not position-independent.
bool is_the_ranks(const void* file) {
  return is_light_rank_running() && (file == nullptr || program->executable.contains(file));
}

/// A program may rearrange its arguments, or write into them.
char** copy_arguments() {
  auto** words = new char*[program->words.size() + 1]();
  std::ranges::transform(program->words, words, strdup);
  return words;
}

}  // namespace

void run_rank() {
  this_rank.attach(fibers->segment(), fibers->running());
  if (fibers->running() > 0) stdin = null_stream();
  const auto count = static_cast<int>(program->words.size());
  char** words = copy_arguments();
  if (program->construct != nullptr) {
    program->construct(count, words, environ);
  } else {
    program->executable.run_constructors(count, words, environ);
  }
  exit(program->main(count, words, environ));
}

// These are the C library's names, and its headers name the parameters with reserved words.
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming,readability-inconsistent-declaration-parameter-name)

TUTTI_EXPORT int add_exit_handler(void (*function)(void*), void* argument,
                                  void* file) asm("__cxa_atexit");
TUTTI_EXPORT int add_exit_handler(void (*function)(void*), void* argument, void* file) {
  if (is_the_ranks(file)) return add(own_exit.for_process, {function, nullptr, argument});
  static constinit std::atomic<void*> found;
  return reinterpret_cast<decltype(&add_exit_handler)>(next_definition(found, "__cxa_atexit"))(
      function, argument, file);
}

TUTTI_EXPORT int __cxa_thread_atexit_impl(void (*function)(void*), void* argument, void* file) {
  if (is_the_ranks(file)) return add(own_exit.for_thread, {function, nullptr, argument});
  return TUTTI_REAL(__cxa_thread_atexit_impl)(function, argument, file);
}

TUTTI_EXPORT int on_exit(void (*function)(int, void*), void* argument) noexcept {
  if (!is_the_ranks(reinterpret_cast<void*>(function)))
    return TUTTI_REAL(on_exit)(function, argument);
  return add(own_exit.for_process, {nullptr, function, argument});
}

TUTTI_EXPORT void exit(int status) noexcept {
  if (!is_light_rank_running()) TUTTI_REAL(exit)(status);
  run_handlers(own_exit.for_thread, status);
  run_handlers(own_exit.for_process, status);
  if (!std::exchange(own_exit.has_destructed, true)) program->executable.run_destructors();
  this_rank.finish();
  // Its files are whole, even if a later crash takes the process.
  (void)std::fflush(nullptr);
  fibers->end_rank(status);
}

TUTTI_EXPORT void _exit(int status) {
  // The child of a vfork shares this memory.
  if (!is_light_rank_running() || getpid() != fibers->process()) TUTTI_REAL(_exit)(status);
  fibers->end_rank(status);
}

TUTTI_EXPORT void _Exit(int status) noexcept { _exit(status); }

TUTTI_EXPORT void quick_exit(int status) noexcept {
  if (is_light_rank_running()) fibers->refuse("calls quick_exit");
  TUTTI_REAL(quick_exit)(status);
  __builtin_unreachable();
}

TUTTI_EXPORT int pthread_create(pthread_t* thread, const pthread_attr_t* attributes,
                                void* (*body)(void*), void* argument) noexcept {
  if (is_light_rank_running()) fibers->refuse("starts a thread");
  return TUTTI_REAL(pthread_create)(thread, attributes, body, argument);
}

TUTTI_EXPORT int thrd_create(thrd_t* thread, thrd_start_t body, void* argument) {
  if (is_light_rank_running()) fibers->refuse("starts a thread");
  return TUTTI_REAL(thrd_create)(thread, body, argument);
}

TUTTI_EXPORT pid_t fork() noexcept {
  if (is_light_rank_running()) fibers->refuse("calls fork");
  return TUTTI_REAL(fork)();
}

// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming,readability-inconsistent-declaration-parameter-name)

}  // namespace tutti::sim
