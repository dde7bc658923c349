// A small send and receive allocate nothing and make no system call.
//
// Two ranks take turns through pipes, so a message has always arrived before it is received and
// the library never has cause to wait. They do so on a thread whose system calls all trap.

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "harness.h"
#include "system_calls.h"

// Enough messages to go round any ring, and to need credits back, several times.
enum { warm_up_turns = 1000, watched_turns = 4000, max_words = 32 };

static _Thread_local long allocations;

// Definitions in the program come before the C library's, for the MPI library too.
#define COUNTED(name, parameters, ...)                   \
  void* real_##name parameters __asm__("__libc_" #name); \
  void* name parameters {                                \
    ++allocations;                                       \
    return real_##name(__VA_ARGS__);                     \
  }
COUNTED(malloc, (size_t size), size)
COUNTED(calloc, (size_t nmemb, size_t size), nmemb, size)
COUNTED(realloc, (void* ptr, size_t size), ptr, size)
COUNTED(memalign, (size_t alignment, size_t size), alignment, size)

void* aligned_alloc(size_t alignment, size_t size) { return memalign(alignment, size); }

int posix_memalign(void** memptr, size_t alignment, size_t size) {
  *memptr = memalign(alignment, size);
  return *memptr == NULL ? ENOMEM : 0;
}

static volatile sig_atomic_t system_calls;
static volatile sig_atomic_t last_system_call;

static void count_system_call(int signal_number, siginfo_t* details, void* context) {
  (void)signal_number;
  (void)context;
  ++system_calls;
  last_system_call = details->si_syscall;
}

typedef struct {
  int input;
  int output;
  long wrong_words;
  long allocations;
  long system_calls;
  int last_system_call;
} Player;

static void send_one(int turn, int form) {
  int words[max_words];
  const int count = turn % (max_words + 1);
  for (int index = 0; index < count; ++index) words[index] = turn + index;
  if (form % 2 == 0) {
    MPI_Send(words, count, MPI_INT, next_rank, form, MPI_COMM_WORLD);
  } else {
    MPI_Request request;
    MPI_Isend(words, count, MPI_INT, next_rank, form, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
}

static void receive_one(Player* player, int turn, int form) {
  int words[max_words] = {0};
  const int source = turn % 3 ? previous_rank : MPI_ANY_SOURCE;
  MPI_Status status;
  if (form < 2) {
    MPI_Recv(words, max_words, MPI_INT, source, form, MPI_COMM_WORLD, &status);
  } else {
    MPI_Request request;
    MPI_Irecv(words, max_words, MPI_INT, source, form, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, &status);
  }
  for (int index = 0; index < turn % (max_words + 1); ++index) {
    player->wrong_words += words[index] != turn + index;
  }
}

/// Every other turn receives last first, so that messages pass through the unexpected queue too.
static void play(Player* player, int turns) {
  for (int turn = 0; turn < turns; ++turn) {
    for (int sender = 0; sender < 2; ++sender) {
      char token = 0;
      if (sender == world_rank) {
        for (int form = 0; form < 4; ++form) send_one(turn, form);
        player->wrong_words += write(player->output, &token, 1) != 1;
      } else {
        player->wrong_words += read(player->input, &token, 1) != 1;
        for (int form = 0; form < 4; ++form) receive_one(player, turn, turn % 2 ? 3 - form : form);
      }
    }
  }
}

static void* play_watched(void* argument) {
  Player* player = argument;
  play(player, warm_up_turns);
  trap_system_calls(player->input, player->output);
  allocations = 0;
  play(player, watched_turns);
  player->allocations = allocations;
  player->system_calls = system_calls;
  player->last_system_call = last_system_call;
  syscall(SYS_getppid);  // Shows that the filter was watching.
  syscall(SYS_exit, 0);  // A thread's usual way out makes system calls.
  return NULL;
}

/// Each rank makes a pipe to read from, and opens the other's for writing.
static Player connect_pipes(void) {
  int ends[2];
  CHECK_EQUAL(pipe(ends), 0);
  char path[64] = "";
  snprintf(path, sizeof path, "/proc/%d/fd/%d", getpid(), ends[1]);
  MPI_Sendrecv_replace(path, sizeof path, MPI_CHAR, next_rank, 0, previous_rank, 0, MPI_COMM_WORLD,
                       MPI_STATUS_IGNORE);
  const Player player = {.input = ends[0], .output = open(path, O_WRONLY)};
  CHECK(player.output >= 0);
  MPI_Barrier(MPI_COMM_WORLD);
  close(ends[1]);
  return player;
}

TEST(the_counter_sees_the_librarys_allocations) {
  enum { long_list = 100000 };
  static int offsets[long_list];
  for (int index = 1; index < long_list; ++index)
    offsets[index] = offsets[index - 1] + 2 + index % 7;
  const long before = allocations;
  MPI_Datatype type;
  MPI_Type_create_indexed_block(long_list, 1, offsets, MPI_INT, &type);
  CHECK(allocations > before);
  MPI_Type_free(&type);
}

TEST(small_messages_need_no_allocation_and_no_system_call) {
  CHECK(world_size == 2 && requested_thread_level >= MPI_THREAD_SERIALIZED);
  const struct sigaction action = {.sa_sigaction = count_system_call, .sa_flags = SA_SIGINFO};
  CHECK_EQUAL(sigaction(SIGSYS, &action, NULL), 0);
  Player player = connect_pipes();
  pthread_t thread;
  CHECK_EQUAL(pthread_create(&thread, NULL, play_watched, &player), 0);
  CHECK_EQUAL(pthread_join(thread, NULL), 0);

  CHECK_EQUAL(last_system_call, SYS_getppid);
  CHECK_EQUAL(player.wrong_words, 0);
  CHECK_EQUAL(player.allocations, 0);
  describe("system call number %d the last", player.last_system_call);
  CHECK_EQUAL(player.system_calls, 0);
}
