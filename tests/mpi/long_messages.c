// Long messages on one host: from senders that compute, and in memory from MPI_Alloc_mem.

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "buffers.h"

static bool ranks_can_read_each_other(void) {
  struct {
    pid_t pid;
    void* address;
  } own = {getpid(), &world_rank}, other;
  MPI_Sendrecv(&own, sizeof own, MPI_BYTE, previous_rank, 0, &other, sizeof other, MPI_BYTE,
               next_rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  int found = -1;
  const struct iovec here = {&found, sizeof found};
  const struct iovec there = {other.address, sizeof found};
  int can = process_vm_readv(other.pid, &here, 1, &there, 1, 0) > 0;
  MPI_Allreduce(MPI_IN_PLACE, &can, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
  return can;
}

typedef enum { immediate, buffered, persistent } Form;

/// Rank 0 stays outside MPI until rank 1 has all the messages.
static void send_and_compute(const unsigned char* message, int bytes, int messages, Form form) {
  describe("%d messages of %d bytes, form %d", messages, bytes, form);
  atomic_int* has_arrived = NULL;
  MPI_Win window;
  MPI_Aint size = 0;
  int unit = 0;
  MPI_Win_allocate_shared(sizeof *has_arrived, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &has_arrived,
                          &window);
  *has_arrived = 0;
  MPI_Win_shared_query(window, 0, &size, &unit, &has_arrived);
  MPI_Barrier(MPI_COMM_WORLD);
  if (world_rank == 0) {
    MPI_Request* requests = calloc(messages, sizeof(MPI_Request));
    for (int tag = 0; tag < messages; ++tag) {
      (form == immediate ? MPI_Isend
       : form == buffered
           ? MPI_Ibsend
           : MPI_Send_init)(message, bytes, MPI_BYTE, 1, tag, MPI_COMM_WORLD, &requests[tag]);
    }
    if (form == persistent) MPI_Startall(messages, requests);
    for (int naps = 0; naps < 60000 && !*has_arrived; ++naps) usleep(1000);
    CHECK(*has_arrived);
    MPI_Waitall(messages, requests, MPI_STATUSES_IGNORE);
    for (int tag = 0; tag < messages && form == persistent; ++tag) MPI_Request_free(&requests[tag]);
    free(requests);
  } else if (world_rank == 1) {
    usleep(20000);
    for (int tag = 0; tag < messages; ++tag) {
      unsigned char* received = new_buffer(bytes);
      MPI_Recv(received, bytes, MPI_BYTE, 0, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      CHECK_MESSAGE(received, bytes, 1);
      free_buffer(received, bytes);
    }
    *has_arrived = 1;
  }
  MPI_Win_free(&window);
}

TEST_WITH_RANKS(a_sender_that_computes_stalls_nobody, 2) {
  enum { long_bytes = 9 * mebibyte + 1, eager_bytes = 60000 };
  if (!ranks_can_read_each_other()) return;
  unsigned char* message = new_message(long_bytes, 1);
  MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
  for (Form form = immediate; form <= persistent; ++form) {
    send_and_compute(message, long_bytes, 2, form);
    send_and_compute(message, eager_bytes, 100, form);
  }
  void* attached = NULL;
  int size = 0;
  MPI_Buffer_detach(&attached, &size);
  free_buffer(message, long_bytes);
}

static unsigned char* allocated(MPI_Aint bytes) {
  unsigned char* block = NULL;
  MPI_Alloc_mem(bytes, MPI_INFO_NULL, &block);
  memset(block, untouched_byte, bytes);
  return block;
}

// The largest block is given back to the system each time, and its place is used again.
TEST_WITH_RANKS(blocks_carry_messages_as_they_come_and_go, 2) {
  const int sizes[] = {70001, 40 * mebibyte, 3 * mebibyte + 5, 40 * mebibyte};
  for (int round = 0; round < LENGTH(sizes); ++round) {
    const int bytes = sizes[round];
    describe("%d bytes", bytes);
    unsigned char* sent = allocated(bytes);
    unsigned char* received = allocated(bytes + 1);
    unsigned char* ordinary = new_buffer(bytes);
    write_pattern(sent, bytes, round + world_rank);
    MPI_Sendrecv(sent, bytes, MPI_BYTE, next_rank, 0, ordinary, bytes, MPI_BYTE, previous_rank, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    CHECK_MESSAGE(ordinary, bytes, round + previous_rank);
    for (int tag = 0; tag < 2; ++tag) {
      if (world_rank == 0) {
        MPI_Send(tag == 0 ? sent : ordinary, bytes, MPI_BYTE, 1, tag, MPI_COMM_WORLD);
      } else if (world_rank == 1) {
        MPI_Recv(received, bytes, MPI_BYTE, 0, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        CHECK_MESSAGE(received, bytes, round + (tag == 0 ? 0 : world_size - 1));
      }
    }
    free_buffer(ordinary, bytes);
    MPI_Free_mem(received);
    MPI_Free_mem(sent);
  }
}
