// The forks, barriers and joins of GCC's OpenMP library, which waits without the C library. With
// them a team's critical path is known, and its threads' waits are not taken for work.

#include <algorithm>
#include <cstdio>

#include "sim/preload/guard.hpp"
#include "sim/preload/real.hpp"
#include "sim/preload/this_rank.hpp"

namespace tutti::sim {
namespace {

using Body = void (*)(void*);

/// A function of the OpenMP library that the code at `user` would have been bound to. A library
/// that was loaded on its own, as Python's extensions are, may have brought its own copy.
class RuntimeFunction {
 public:
  explicit constexpr RuntimeFunction(const char* name) : name_(name) {}

  template <class Function>
  Function* for_code_at(const void* user) {
    if (found_ == nullptr || (user_ != nullptr && user_ != user)) find(user);
    return reinterpret_cast<Function*>(found_);
  }

 private:
  void find(const void* user) {
    user_ = nullptr;
    found_ = dlsym(RTLD_NEXT, name_);
    if (Dl_info file{}; found_ == nullptr && dladdr(user, &file) != 0) {
      if (void* library = dlopen(file.dli_fname, RTLD_LAZY | RTLD_NOLOAD)) {
        found_ = dlsym(library, name_);
        user_ = user;
        dlclose(library);
      }
    }
    if (found_ != nullptr) return;
    (void)std::fprintf(stderr, "tutti: the program calls %s, but has no OpenMP library\n", name_);
    _exit(1);
  }

  const char* name_;
  const void* user_ = nullptr;  ///< Null if `found_` is the same for all.
  void* found_ = nullptr;
};

#define TUTTI_OPENMP(name, Function, user)                         \
  ([](const void* code) {                                          \
    static constinit thread_local RuntimeFunction function(#name); \
    return function.for_code_at<Function>(code);                   \
  }(user))

/// The threads of one parallel region.
class Team {
 public:
  Team(Body body, void* data, Nanoseconds began)
      : body_(body), data_(data), began_(began), latest_(began) {}

  const void* code() const { return reinterpret_cast<const void*>(body_); }
  /// What each of its threads runs.
  static void run(void* team);

  /// A thread has reached a barrier, or the end. Returns the barrier's number.
  unsigned arrive(Nanoseconds time) {
    const Guard guard(mutex_);
    latest_ = std::max(latest_, time);
    return barriers_;
  }
  /// When the last thread reached that barrier.
  Nanoseconds leave(unsigned barrier) {
    const Guard guard(mutex_);
    if (barrier == barriers_) {
      ++barriers_;
      released_ = latest_;
    }
    return released_;
  }
  Nanoseconds latest() const { return latest_; }

  /// On one real core, one thread may take all chunks of a dynamic loop. So each chunk is charged
  /// to the thread that would have been free first.
  void deal(Nanoseconds earliest, Nanoseconds work, int threads) {
    const Guard guard(mutex_);
    const auto end = free_at_.begin() + std::clamp<Count>(threads, 1, std::ssize(free_at_));
    Nanoseconds& free_at = *std::min_element(free_at_.begin(), end);
    free_at = later(std::max(free_at, earliest), work);
    latest_ = std::max(latest_, free_at);
  }

  /// Sections under one lock run one after the other, whichever threads have them.
  void serialise(const void* lock, Nanoseconds earliest, Nanoseconds work) {
    const Guard guard(mutex_);
    // If there are more locks, the last place stands for the rest.
    Lock& held = *std::find_if(locks_.begin(), locks_.end() - 1, [lock](const Lock& known) {
      return known.name == lock || known.name == nullptr;
    });
    held = {lock, later(std::max(held.free_at, earliest), work)};
    latest_ = std::max(latest_, held.free_at);
  }

 private:
  struct Lock {
    const void* name;
    Nanoseconds free_at;
  };

  Body body_;
  void* data_;
  pthread_mutex_t mutex_ = PTHREAD_MUTEX_INITIALIZER;
  Nanoseconds began_;
  Nanoseconds latest_;
  Nanoseconds released_ = 0;
  unsigned barriers_ = 0;
  std::array<Nanoseconds, 256> free_at_{};
  std::array<Lock, 16> locks_{};
};

struct Membership {
  Team* team;
  Nanoseconds since;  ///< The start of the region, or its last barrier.
  int open_sections;  ///< Critical and ordered ones. The outermost counts.
  Nanoseconds section_began;
};
[[gnu::tls_model("initial-exec")]] constinit thread_local Membership membership{};

void pass_barrier(void (*wait)()) {
  Team* team = membership.team;
  if (team == nullptr) return wait();
  Timekeeper& timekeeper = this_rank.timekeeper();
  const Nanoseconds arrival = timekeeper.pause_thread();
  const unsigned barrier = team->arrive(arrival);
  timekeeper.resume_thread(arrival);
  wait();
  const Nanoseconds after_tasks = timekeeper.pause_after_wait();
  membership.since = std::max(team->leave(barrier), after_tasks);
  team->arrive(after_tasks);
  timekeeper.resume_thread(membership.since);
}

void Team::run(void* team) {
  Team& self = *static_cast<Team*>(team);
  Timekeeper& timekeeper = this_rank.timekeeper();
  timekeeper.pause_after_wait();
  const Membership outer = std::exchange(membership, {&self, self.began_});
  Timekeeper::own_time().is_in_team = true;
  timekeeper.resume_thread(self.began_);
  self.body_(self.data_);
  // Tasks that are left would run in the library's own last barrier, unseen. A team that may be
  // cancelled need not have all its threads at one barrier.
  if (TUTTI_OPENMP(omp_get_cancellation, int(), self.code())() == 0) {
    pass_barrier(TUTTI_OPENMP(GOMP_barrier, void(), self.code()));
  }
  const Nanoseconds end = timekeeper.pause_thread();
  self.arrive(end);
  membership = outer;
  Timekeeper::own_time().is_in_team = outer.team != nullptr;
  Timekeeper::own_time().has_worked = true;  // It may have been dealt chunks.
  timekeeper.resume_thread(end);
}

template <class... Rest>
void fork_team(void (*start)(Body, void*, Rest...), Body body, void* data, Rest... rest) {
  if (!this_rank.is_attached()) return start(body, data, rest...);
  Timekeeper& timekeeper = this_rank.timekeeper();
  Team team(body, data, timekeeper.pause_thread());
  timekeeper.resume_thread(team.latest());
  start(Team::run, &team, rest...);
  timekeeper.resume_thread(std::max(timekeeper.pause_after_wait(), team.latest()));
}

/// Where the code lies that calls the library. The return address misleads after a tail call.
const void* user_code(const void* return_address) {
  return membership.team != nullptr ? membership.team->code() : return_address;
}

using NextChunk = bool(void* first, void* end);

bool take_chunk(NextChunk* next, void* first, void* end) {
  Team* team = membership.team;
  if (team == nullptr) return next(first, end);
  const Nanoseconds work = this_rank.timekeeper().pause_thread() - membership.since;
  team->deal(membership.since, std::max<Nanoseconds>(work, 0),
             TUTTI_OPENMP(omp_get_num_threads, int(), team->code())());
  const bool has_chunk = next(first, end);
  this_rank.timekeeper().resume_thread(membership.since);
  return has_chunk;
}

Nanoseconds own_path() {
  const Nanoseconds path = this_rank.timekeeper().pause_thread();
  this_rank.timekeeper().resume_thread(path);
  return path;
}

void enter_section() {
  if (membership.team != nullptr && membership.open_sections++ == 0)
    membership.section_began = own_path();
}

void leave_section(const void* lock) {
  if (membership.team == nullptr || --membership.open_sections > 0) return;
  membership.team->serialise(lock, membership.since,
                             std::max<Nanoseconds>(own_path() - membership.section_began, 0));
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are the library's.

TUTTI_EXPORT void GOMP_parallel(Body body, void* data, unsigned threads, unsigned flags) {
  fork_team(TUTTI_OPENMP(GOMP_parallel, decltype(GOMP_parallel), reinterpret_cast<void*>(body)),
            body, data, threads, flags);
}

#define TUTTI_PARALLEL_LOOP(name)                                                                  \
  TUTTI_EXPORT void name(Body body, void* data, unsigned threads, long first, long end, long step, \
                         long chunk, unsigned flags) {                                             \
    fork_team(TUTTI_OPENMP(name, decltype(name), reinterpret_cast<void*>(body)), body, data,       \
              threads, first, end, step, chunk, flags);                                            \
  }
TUTTI_PARALLEL_LOOP(GOMP_parallel_loop_dynamic)
TUTTI_PARALLEL_LOOP(GOMP_parallel_loop_guided)
TUTTI_PARALLEL_LOOP(GOMP_parallel_loop_nonmonotonic_dynamic)
TUTTI_PARALLEL_LOOP(GOMP_parallel_loop_nonmonotonic_guided)

#define TUTTI_BARRIER(name)                                                           \
  TUTTI_EXPORT void name() {                                                          \
    pass_barrier(TUTTI_OPENMP(name, void(), user_code(__builtin_return_address(0)))); \
  }
TUTTI_BARRIER(GOMP_barrier)
TUTTI_BARRIER(GOMP_loop_end)
TUTTI_BARRIER(GOMP_sections_end)

#define TUTTI_SECTION(start, end)                                          \
  TUTTI_EXPORT void start() {                                              \
    TUTTI_OPENMP(start, void(), user_code(__builtin_return_address(0)))(); \
    enter_section();                                                       \
  }                                                                        \
  TUTTI_EXPORT void end() {                                                \
    leave_section(#end);                                                   \
    TUTTI_OPENMP(end, void(), user_code(__builtin_return_address(0)))();   \
  }
TUTTI_SECTION(GOMP_critical_start, GOMP_critical_end)
TUTTI_SECTION(GOMP_ordered_start, GOMP_ordered_end)

TUTTI_EXPORT void GOMP_critical_name_start(void** lock) {
  TUTTI_OPENMP(GOMP_critical_name_start, void(void**), user_code(__builtin_return_address(0)))
  (lock);
  enter_section();
}

TUTTI_EXPORT void GOMP_critical_name_end(void** lock) {
  leave_section(lock);
  TUTTI_OPENMP(GOMP_critical_name_end, void(void**), user_code(__builtin_return_address(0)))(lock);
}

#define TUTTI_NEXT_CHUNK(name)                                                               \
  TUTTI_EXPORT bool name(void* first, void* end) {                                           \
    return take_chunk(TUTTI_OPENMP(name, NextChunk, user_code(__builtin_return_address(0))), \
                      first, end);                                                           \
  }
TUTTI_NEXT_CHUNK(GOMP_loop_dynamic_next)
TUTTI_NEXT_CHUNK(GOMP_loop_guided_next)
TUTTI_NEXT_CHUNK(GOMP_loop_nonmonotonic_dynamic_next)
TUTTI_NEXT_CHUNK(GOMP_loop_nonmonotonic_guided_next)
TUTTI_NEXT_CHUNK(GOMP_loop_ull_dynamic_next)
TUTTI_NEXT_CHUNK(GOMP_loop_ull_guided_next)
TUTTI_NEXT_CHUNK(GOMP_loop_ull_nonmonotonic_dynamic_next)
TUTTI_NEXT_CHUNK(GOMP_loop_ull_nonmonotonic_guided_next)

// NOLINTEND(readability-identifier-naming)

}  // namespace tutti::sim
