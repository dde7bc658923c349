// What the tests of the fabric link, the progress thread and reproducible sums run.

#include <fcntl.h>
#include <math.h>
#include <mpi.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int rank;
static int size;

static void require(int condition, const char* what) {
  if (condition) return;
  fprintf(stderr, "rank %d: %s\n", rank, what);
  MPI_Abort(MPI_COMM_WORLD, 3);
}

static int file_holds(const char* path, const char* words) {
  FILE* file = fopen(path, "r");
  char line[512];
  int found = 0;
  while (file != NULL && fgets(line, sizeof line, file)) found |= strstr(line, words) != NULL;
  if (file != NULL) fclose(file);
  return found;
}

static void greet_all(void) {
  int* numbers = calloc(2 * (size_t)size, sizeof(int));
  for (int peer = 0; peer < size; ++peer) numbers[peer] = rank * size + peer;
  MPI_Alltoall(numbers, 1, MPI_INT, numbers + size, 1, MPI_INT, MPI_COMM_WORLD);
  for (int peer = 0; peer < size; ++peer) {
    require(numbers[size + peer] == peer * size + rank, "a wrong number arrived");
  }
  free(numbers);
}

static void guest(void) {
  greet_all();
  int handlers = 0;
  for (int number = 1; number <= SIGSYS; ++number) {
    struct sigaction action;
    sigaction(number, NULL, &action);
    handlers += action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN;
  }
  printf("libfabric=%d handlers=%d\n", file_holds("/proc/self/maps", "libfabric"), handlers);
}

/// Rank 0 waits outside MPI for a line of input, and the others inside.
static void hold(void) {
  for (int round = 0; round < 2; ++round) {
    printf("pid %d\n", getpid());
    if (rank == 0) require(getchar() == '\n', "the input ended");
    greet_all();
  }
}

static uint64_t digest(const double* values, int count) {
  uint64_t sum = 0;
  for (size_t index = 0; index < count * sizeof(double); ++index) {
    sum = (sum ^ ((const unsigned char*)values)[index]) * 0x100000001b3;
  }
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
  return sum;
}

/// In its blocking, nonblocking and persistent forms.
#define REDUCE_THRICE(blocking, nonblocking, ...)                                     \
  for (int form = 0; form < 3; ++form) {                                              \
    MPI_Request request = MPI_REQUEST_NULL;                                           \
    memset(out, 0, total * sizeof(double));                                           \
    if (form == 0) blocking(in, out, __VA_ARGS__, MPI_COMM_WORLD);                    \
    if (form == 1) nonblocking(in, out, __VA_ARGS__, MPI_COMM_WORLD, &request);       \
    if (form == 2) {                                                                  \
      blocking##_init(in, out, __VA_ARGS__, MPI_COMM_WORLD, MPI_INFO_NULL, &request); \
      MPI_Start(&request);                                                            \
    }                                                                                 \
    MPI_Wait(&request, MPI_STATUS_IGNORE);                                            \
    if (form == 2) MPI_Request_free(&request);                                        \
    const unsigned long long bits = digest(out, total);                               \
    if (rank == 0) printf("%s,%d %llx\n", #blocking, total, bits);                    \
  }

// NOLINTNEXTLINE(readability-function-cognitive-complexity): it counts the macro four times.
static void sums(void) {
  for (int block = 1; block < 3000; block *= 50) {
    const int total = block * size;
    double* in = calloc(2 * (size_t)total, sizeof(double));
    double* out = in + total;
    for (int index = 0; index < total; ++index) {
      in[index] = ldexp(1.0 / (3 + rank + index % 97), (rank * 7 + index) % 20) * (1 - rank % 3);
    }
    REDUCE_THRICE(MPI_Allreduce, MPI_Iallreduce, total, MPI_DOUBLE, MPI_SUM)
    REDUCE_THRICE(MPI_Reduce, MPI_Ireduce, total, MPI_DOUBLE, MPI_SUM, size / 2)
    REDUCE_THRICE(MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block, block, MPI_DOUBLE, MPI_SUM)
    REDUCE_THRICE(MPI_Scan, MPI_Iscan, total, MPI_DOUBLE, MPI_SUM)
    free(in);
  }
}

/// Calls no MPI function until every rank has seen `expected` in all of its buffer.
static void await_outside_mpi(const volatile int* buffer, int count, int expected, char stage) {
  for (int index = 0; index < count; ++index) {
    while (buffer[index] != expected) usleep(1000);
  }
  char name[32];
  snprintf(name, sizeof name, "%c%d", stage, rank);
  fclose(fopen(name, "w"));
  for (int peer = 0; peer < size; ++peer) {
    snprintf(name, sizeof name, "%c%d", stage, peer);
    while (access(name, F_OK) != 0) usleep(1000);
  }
}

static void overlap(void) {
  enum { count = 1 << 20 };
  int* in = calloc(2 * (size_t)count, sizeof(int));
  int* out = in + count;
  for (int index = 0; index < count; ++index) out[index] = rank + 1;
  MPI_Request requests[2];
  MPI_Isend(out, count, MPI_INT, (rank + 1) % size, 0, MPI_COMM_WORLD, &requests[0]);
  MPI_Irecv(in, count, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &requests[1]);
  await_outside_mpi(in, count, (rank + size - 1) % size + 1, 'a');
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  MPI_Iallreduce(out, in, count, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &requests[0]);
  await_outside_mpi(in, count, size * (size + 1) / 2, 'b');
  MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
  free(in);
}

/// Rank 0 sends more than a new socket takes at once, and then stays outside MPI.
static void send_and_compute(int waits) {
  enum { count = 15000, messages = 2 };
  static int data[messages][count];
  MPI_Request requests[messages];
  MPI_Barrier(MPI_COMM_WORLD);
  for (int index = 0; index < messages; ++index) {
    if (rank == 0) data[index][count - 1] = 7;
    if (rank == 1) {
      MPI_Recv(data[index], count, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    } else if (waits) {
      MPI_Isend(data[index], count, MPI_INT, 1, 0, MPI_COMM_WORLD, &requests[index]);
    } else {
      MPI_Send(data[index], count, MPI_INT, 1, 0, MPI_COMM_WORLD);
    }
  }
  if (rank == 0 && waits) MPI_Waitall(messages, requests, MPI_STATUSES_IGNORE);
  await_outside_mpi(&data[messages - 1][count - 1], 1, 7, 'a');
}

static void sent(void) { send_and_compute(0); }
static void waited(void) { send_and_compute(1); }

/// A program that a rank starts gets none of its sockets, and none of libfabric's variables.
static void require_clean_children(void) {
  for (int descriptor = 3; descriptor < 256; ++descriptor) {
    char path[64];
    char target[64] = "";
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    if (readlink(path, target, sizeof target - 1) < 0) continue;
    const int is_network = strstr(target, "socket:") || strstr(target, "anon_inode:");
    require(!is_network || fcntl(descriptor, F_GETFD) == FD_CLOEXEC, "a socket would be inherited");
  }
  require(getenv("FI_UNIVERSE_SIZE") == NULL, "a variable of libfabric's is left");
}

/// The process's own memory, without that of its files.
static long resident_kibibytes(void) {
  FILE* file = fopen("/proc/self/status", "r");
  char line[256];
  long found = -1;
  while (found < 0 && fgets(line, sizeof line, file)) sscanf(line, "RssAnon: %ld", &found);
  fclose(file);
  return found;
}

static void footprint(void) {
  static char data[2][60000];
  for (int round = 0; round < 20; ++round) {
    MPI_Sendrecv(data[0], sizeof data[0] >> round % 10, MPI_BYTE, (rank + 1) % size, 0, data[1],
                 sizeof data[1], MPI_BYTE, (rank + size - 1) % size, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
  }
  greet_all();
  require_clean_children();
  printf("resident=%ld\n", resident_kibibytes());
  require(resident_kibibytes() < 16 * 1024, "a rank holds more than 16 MiB");
}

/// An RDMA card may refuse to register it.
static void read_only(void) {
  enum { count = 1 << 17 };
  static const int table[count] = {1, [count - 1] = 2};
  int* copy = calloc(count, sizeof(int));
  MPI_Sendrecv(table, count, MPI_INT, (rank + 1) % size, 0, copy, count, MPI_INT,
               (rank + size - 1) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  require(memcmp(copy, table, sizeof table) == 0, "a message from read-only memory is wrong");
  MPI_Win window;
  MPI_Win_create(copy, sizeof table, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  copy[0] = copy[count - 1] = 0;
  MPI_Win_fence(0, window);
  MPI_Put(table, count, MPI_INT, (rank + 1) % size, 0, count, MPI_INT, window);
  MPI_Win_fence(0, window);
  require(memcmp(copy, table, sizeof table) == 0, "a put from read-only memory is wrong");
  MPI_Win_free(&window);
  free(copy);
}

/// The same memory is in two windows and two messages at once, and the windows outlive those.
static void shared_buffers(void) {
  enum { count = 1 << 14 };
  long* memory = calloc(3 * count, sizeof(long));
  MPI_Win windows[2];
  MPI_Request requests[4];
  for (int index = 0; index < 2; ++index) {
    MPI_Win_create(memory, count * sizeof(long), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &windows[index]);
  }
  memory[count - 1] = rank + 1;
  for (int index = 0; index < 2; ++index) {
    MPI_Irecv(memory + (index + 1) * count, count, MPI_LONG, (rank + size - 1) % size, 0,
              MPI_COMM_WORLD, &requests[index]);
    MPI_Isend(memory, count, MPI_LONG, (rank + 1) % size, 0, MPI_COMM_WORLD, &requests[2 + index]);
  }
  MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
  require(memory[2 * count - 1] == (rank + size - 1) % size + 1 &&
              memory[3 * count - 1] == memory[2 * count - 1],
          "a message from a window's memory is wrong");
  for (int index = 0; index < 2; ++index) {
    const long one = 1;
    MPI_Win_fence(0, windows[index]);
    MPI_Accumulate(&one, 1, MPI_LONG, (rank + 1) % size, 0, 1, MPI_LONG, MPI_SUM, windows[index]);
    MPI_Win_fence(0, windows[index]);
    MPI_Win_free(&windows[index]);
  }
  require(memory[0] == 2, "an accumulate is missing");
  free(memory);
}

/// On an RDMA network, the last rank locks, reads and changes the memory of rank 0, which calls no
/// MPI function meanwhile.
static void untouched_target(void) {
  static volatile long memory[3] = {5};
  MPI_Win window;
  MPI_Win_create((void*)memory, sizeof memory, sizeof(long), MPI_INFO_NULL, MPI_COMM_WORLD,
                 &window);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == size - 1) {
    long value = 0;
    long old = -1;
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
    MPI_Get(&value, 1, MPI_LONG, 0, 0, 1, MPI_LONG, window);
    MPI_Win_flush(0, window);
    MPI_Fetch_and_op(&value, &old, MPI_LONG, 0, 1, MPI_SUM, window);
    MPI_Win_flush(0, window);
    MPI_Put(&value, 1, MPI_LONG, 0, 2, 1, MPI_LONG, window);
    MPI_Win_unlock(0, window);
    require(old == 0, "a fetch is wrong");
  }
  while (rank == 0 && memory[2] != 5) usleep(1000);
  require(rank != 0 || memory[1] == 5, "an accumulate is missing");
  MPI_Win_free(&window);
}

/// Rank 0 stays outside MPI until rank 1 has got through its first send.
static void first_send(void) {
  int number = 7;
  if (rank == 1) {
    MPI_Send(&number, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
    fclose(fopen("sent", "w"));
  } else if (rank == 0) {
    while (access("sent", F_OK) != 0) usleep(1000);
    MPI_Recv(&number, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
}

/// Each rank says that it is ready, and then rank 0 sends to rank 2 until the job is ended.
static void long_messages(void) {
  enum { bytes = 64 << 20, most_messages = 2000 };
  char* data = calloc(bytes, 1);
  for (int message = 0; message < most_messages; ++message) {
    if (message == 1) printf("ready %d %d\n", rank, getpid());
    if (rank == 0) MPI_Send(data, bytes, MPI_BYTE, 2, 0, MPI_COMM_WORLD);
    if (rank == 2) MPI_Recv(data, bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  free(data);
}

static void incast(void) {
  if (rank > 0) MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
  for (int peer = 1; rank == 0 && peer < size; ++peer) {
    MPI_Recv(NULL, 0, MPI_INT, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
}

static void stopped(void) {
  if (rank == 0) {
    printf("%d\n", getpid());
    fflush(stdout);
    raise(SIGSTOP);
  }
  incast();
}

static void starved(void) {
  while (rank == 0 && dup(STDERR_FILENO) >= 0) {
  }
  // It takes no descriptor.
  if (rank == 0) mkdir("starved", S_IRWXU);
  while (access("starved", F_OK) != 0) usleep(1000);
  incast();
}

/// Each rank in turn wakes all the others, which wait for any source.
static void turns(void) {
  for (int turn = 0; turn < 30 * size; ++turn) {
    int number = turn;
    if (turn % size == rank) {
      usleep(turn % 7 * 300);
      for (int peer = 1; peer < size; ++peer) {
        MPI_Ssend(&number, 1, MPI_INT, (rank + peer) % size, turn, MPI_COMM_WORLD);
      }
    } else {
      MPI_Recv(&number, 1, MPI_INT, MPI_ANY_SOURCE, turn, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      require(number == turn, "a wrong number arrived");
    }
  }
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const struct {
    const char* name;
    void (*play)(void);
  } scenes[] = {{"guest", guest},
                {"hold", hold},
                {"sums", sums},
                {"overlap", overlap},
                {"turns", turns},
                {"sent", sent},
                {"waited", waited},
                {"incast", incast},
                {"starved", starved},
                {"stopped", stopped},
                {"footprint", footprint},
                {"read_only", read_only},
                {"shared_buffers", shared_buffers},
                {"untouched_target", untouched_target},
                {"first_send", first_send},
                {"long_messages", long_messages}};
  for (int word = 1; word < argc; ++word) {
    size_t scene = 0;
    while (strcmp(argv[word], scenes[scene].name) != 0) {
      require(++scene < sizeof scenes / sizeof *scenes, "there is no such scene");
    }
    scenes[scene].play();
  }
  return MPI_Finalize();
}
