// Transfers from the first rank to the one in the middle, for test_transfers.py. Each rank prints
// "ready RANK PID" first.

#include <fcntl.h>
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { piece_bytes = 1 << 15, large_bytes = 1 << 25 };

static int rank;
static int receiver;
static char* data;

static void require(int condition, const char* what) {
  if (condition) return;
  fprintf(stderr, "rank %d: %s\n", rank, what);
  MPI_Abort(MPI_COMM_WORLD, 3);
}

static void announce(void) {
  printf("ready %d %d\n", rank, (int)getpid());
  fflush(stdout);
}

/// Two ranks meet outside MPI.
static void arrive(const char* place) { fclose(fopen(place, "w")); }
static void await_arrival(const char* place) {
  while (access(place, F_OK) != 0) usleep(1000);
}

static void transfer(int offset, int bytes) {
  if (rank == 0) MPI_Send(data + offset, bytes, MPI_CHAR, receiver, 0, MPI_COMM_WORLD);
  if (rank != receiver) return;
  MPI_Recv(data + offset, bytes, MPI_CHAR, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  require(data[offset] == 1 && data[offset + bytes - 1] == 1, "wrong data arrived");
}

/// The receiver enters MPI only when the first send has returned.
static void first_send(void) {
  announce();
  if (rank == receiver) await_arrival("sent");
  transfer(0, piece_bytes);
  if (rank == 0) arrive("sent");
}

/// The sender enters MPI again only when its whole burst has arrived.
static void burst(void) {
  enum { messages = 8 };
  MPI_Request requests[messages];
  announce();
  for (int step = 0; step < 50; ++step) {
    char place[16];
    snprintf(place, sizeof place, "burst%d", step);
    MPI_Barrier(MPI_COMM_WORLD);
    for (int index = 0; index < messages; ++index) {
      const int bytes = 1 + step * step * 8;
      if (rank == 0)
        MPI_Isend(data, bytes, MPI_CHAR, receiver, 0, MPI_COMM_WORLD, &requests[index]);
      if (rank == receiver) transfer(0, bytes);
    }
    if (rank == receiver) arrive(place);
    if (rank != 0) continue;
    await_arrival(place);
    MPI_Waitall(messages, requests, MPI_STATUSES_IGNORE);
  }
}

/// It is bounded, so that a failed test leaves nothing behind for long.
static void endless(void) {
  transfer(0, 1);
  announce();
  for (int step = 0; step < 3000; ++step) transfer(0, large_bytes);
}

/// More than the sockets hold goes to a rank that does not read for now.
static void flood(int stops) {
  transfer(0, 1);
  announce();
  if (rank == receiver) stops ? (void)raise(SIGSTOP) : await_arrival("go");
  for (int offset = 0; offset < large_bytes; offset += piece_bytes) transfer(offset, piece_bytes);
}
static void busy(void) { flood(0); }
static void stopped(void) { flood(1); }

static void inherited(void) {
  transfer(0, 1);
  announce();
  for (int descriptor = 3; descriptor < 1024; ++descriptor) {
    struct sockaddr_storage address;
    socklen_t size = sizeof address;
    if (getsockname(descriptor, (struct sockaddr*)&address, &size) != 0) continue;
    require(address.ss_family == AF_UNIX || (fcntl(descriptor, F_GETFD) & FD_CLOEXEC) != 0,
            "a child would inherit a socket");
  }
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &receiver);
  receiver /= 2;
  data = calloc(large_bytes, 1);
  if (rank == 0) memset(data, 1, large_bytes);
  const struct {
    const char* name;
    void (*play)(void);
  } scenes[] = {{"first_send", first_send}, {"burst", burst},
                {"endless", endless},       {"busy", busy},
                {"stopped", stopped},       {"inherited", inherited}};
  size_t scene = 0;
  while (strcmp(argv[1], scenes[scene].name) != 0) {
    require(++scene < sizeof scenes / sizeof *scenes, "there is no such scene");
  }
  scenes[scene].play();
  free(data);
  MPI_Finalize();
  // The library's threads must not keep such a process alive.
  pthread_exit(NULL);
}
