// Senders that run far ahead of their receiver.

#include <stdlib.h>

#include "buffers.h"

enum { flood_tag, last_tag };

static long long peak_memory(void) { return memory_figure("/proc/self/status", "VmHWM:"); }

// This case comes first, because it reads a peak.
TEST_WITH_RANKS(a_flooded_receiver_holds_a_bounded_payload, 2) {
  enum { bytes = 16 * kibibyte, flood_bytes = 512 * mebibyte, allowed_growth = 96 * mebibyte };
  const int messages = flood_bytes / bytes / (world_size - 1);
  const long long before = peak_memory();
  MPI_Barrier(MPI_COMM_WORLD);
  if (world_rank != 0) {
    unsigned char* message = new_message(bytes, world_rank);
    MPI_Request* requests = calloc(messages, sizeof(MPI_Request));
    for (int index = 0; index < messages; ++index) {
      MPI_Isend(message, bytes, MPI_BYTE, 0, flood_tag, MPI_COMM_WORLD, &requests[index]);
    }
    MPI_Ssend(NULL, 0, MPI_BYTE, 0, last_tag, MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Waitall(messages, requests, MPI_STATUSES_IGNORE);
    free(requests);
    free_buffer(message, bytes);
    return;
  }
  // These get through only if envelopes and acknowledgements keep moving behind the flood.
  for (int source = 1; source < world_size; ++source) {
    MPI_Recv(NULL, 0, MPI_BYTE, source, last_tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  unsigned char* received = new_buffer(bytes);
  for (int index = 0; index < messages * (world_size - 1); ++index) {
    MPI_Status status;
    MPI_Recv(received, bytes, MPI_BYTE, MPI_ANY_SOURCE, flood_tag, MPI_COMM_WORLD, &status);
    CHECK_MESSAGE(received, bytes, status.MPI_SOURCE);
  }
  free_buffer(received, bytes);
  const long long growth = peak_memory() - before;
  describe("a growth of %lld MiB", growth / mebibyte);
  CHECK(growth < allowed_growth);
}

TEST_WITH_RANKS(a_million_sends_received_last_first, 2) {
  enum { messages = 1000000 };
  if (world_rank == 0) {
    int* values = calloc(messages, sizeof(int));
    MPI_Request* requests = calloc(messages, sizeof(MPI_Request));
    for (int tag = 0; tag < messages; ++tag) {
      values[tag] = ~tag;
      MPI_Isend(&values[tag], 1, MPI_INT, 1, tag, MPI_COMM_WORLD, &requests[tag]);
    }
    MPI_Waitall(messages, requests, MPI_STATUSES_IGNORE);
    free(requests);
    free(values);
  } else if (world_rank == 1) {
    for (int tag = messages - 1; tag >= 0; --tag) {
      int value;
      MPI_Recv(&value, 1, MPI_INT, 0, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      CHECK_EQUAL(value, ~tag);
    }
  }
}

TEST(every_rank_floods_the_next_before_any_receives) {
  enum { messages = 20000, bytes = 3000 };
  static MPI_Request requests[messages];
  unsigned char* message = new_message(bytes, world_rank);
  unsigned char* received = new_buffer(bytes);
  for (int tag = 0; tag < messages; ++tag) {
    MPI_Isend(message, bytes, MPI_BYTE, next_rank, tag, MPI_COMM_WORLD, &requests[tag]);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  for (int tag = 0; tag < messages; ++tag) {
    MPI_Status status;
    MPI_Recv(received, bytes, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
    CHECK_STATUS(&status, previous_rank, tag, MPI_BYTE, bytes);
    CHECK_MESSAGE(received, bytes, previous_rank);
  }
  MPI_Waitall(messages, requests, MPI_STATUSES_IGNORE);
  free_buffer(message, bytes);
  free_buffer(received, bytes);
}
