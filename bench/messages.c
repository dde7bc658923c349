// Messages between pairs of ranks. All pairs run at once.

#include "benchmark.h"

enum { window = 16, buffered_bytes = 1000, buffered_room = buffered_bytes + MPI_BSEND_OVERHEAD };

static int goes_first(const Trial* trial) { return trial->rank % 2 == 0; }

static void signal_partner(const Trial* trial, int tag) {
  MPI_Send(NULL, 0, MPI_BYTE, trial->partner, tag, MPI_COMM_WORLD);
}

static void await_partner(const Trial* trial, int tag) {
  MPI_Recv(NULL, 0, MPI_BYTE, trial->partner, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void ping_pong(Trial* trial, int stamp) {
  if (trial->partner == MPI_PROC_NULL) return;
  for (int sender = 0; sender < 2; ++sender) {
    if (trial->rank % 2 == sender) {
      write_bytes(trial->out, trial->size, stamp);
      MPI_Send(trial->out, trial->size, MPI_BYTE, trial->partner, 0, MPI_COMM_WORLD);
    } else {
      MPI_Recv(trial->in, trial->size, MPI_BYTE, trial->partner, 0, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
      check_bytes(trial->in, trial->size, stamp);
    }
  }
}

/// A window of messages one way, each from and to a buffer of its own, then an acknowledgement.
static void stream(Trial* trial, int stamp) {
  if (trial->partner == MPI_PROC_NULL) return;
  const size_t size = trial->size;
  MPI_Request requests[window];
  for (int slot = 0; slot < window; ++slot) {
    if (goes_first(trial)) {
      write_bytes(trial->out + slot * size, size, stamp + slot);
      MPI_Isend(trial->out + slot * size, trial->size, MPI_BYTE, trial->partner, 0, MPI_COMM_WORLD,
                &requests[slot]);
    } else {
      MPI_Irecv(trial->in + slot * size, trial->size, MPI_BYTE, trial->partner, 0, MPI_COMM_WORLD,
                &requests[slot]);
    }
  }
  if (goes_first(trial)) {
    MPI_Waitall(window, requests, MPI_STATUSES_IGNORE);
    await_partner(trial, 0);
    return;
  }
  for (int slot = 0; slot < window; ++slot) {
    MPI_Wait(&requests[slot], MPI_STATUS_IGNORE);
    check_bytes(trial->in + slot * size, size, stamp + slot);
  }
  signal_partner(trial, 0);
}

static void exchange(Trial* trial, int stamp) {
  if (trial->partner == MPI_PROC_NULL) return;
  MPI_Request requests[2];
  MPI_Irecv(trial->in, trial->size, MPI_BYTE, trial->partner, 0, MPI_COMM_WORLD, &requests[0]);
  write_bytes(trial->out, trial->size, stamp);
  MPI_Isend(trial->out, trial->size, MPI_BYTE, trial->partner, 0, MPI_COMM_WORLD, &requests[1]);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  check_bytes(trial->in, trial->size, stamp);
}

// The matching cases send one byte with each tag below `size`, and use `size` itself for signals.
// Their buffer `out` holds the requests.

/// Each message matches the receive that was posted last of those that are left.
static void match_posted(Trial* trial, int stamp) {
  if (trial->partner == MPI_PROC_NULL) return;
  const unsigned char byte = stamp;
  if (goes_first(trial)) {
    await_partner(trial, trial->size);
    for (int tag = trial->size - 1; tag >= 0; --tag)
      MPI_Send(&byte, 1, MPI_BYTE, trial->partner, tag, MPI_COMM_WORLD);
    return;
  }
  MPI_Request* requests = (MPI_Request*)trial->out;
  for (int tag = 0; tag < trial->size; ++tag) {
    MPI_Irecv(&trial->in[tag], 1, MPI_BYTE, trial->partner, tag, MPI_COMM_WORLD, &requests[tag]);
  }
  signal_partner(trial, trial->size);
  MPI_Waitall(trial->size, requests, MPI_STATUSES_IGNORE);
  check_bytes(trial->in, trial->size, stamp);
}

/// Each receive matches the message that arrived last of those that are left.
static void match_unexpected(Trial* trial, int stamp) {
  if (trial->partner == MPI_PROC_NULL) return;
  const unsigned char byte = stamp;
  if (goes_first(trial)) {
    MPI_Request* requests = (MPI_Request*)trial->out;
    for (int tag = 0; tag < trial->size; ++tag) {
      MPI_Isend(&byte, 1, MPI_BYTE, trial->partner, tag, MPI_COMM_WORLD, &requests[tag]);
    }
    MPI_Waitall(trial->size, requests, MPI_STATUSES_IGNORE);
    await_partner(trial, trial->size);
    return;
  }
  for (int tag = trial->size - 1; tag >= 0; --tag) {
    MPI_Recv(&trial->in[tag], 1, MPI_BYTE, trial->partner, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  check_bytes(trial->in, trial->size, stamp);
  signal_partner(trial, trial->size);
}

/// The receiver starts only once all are in the buffer, which is `out`.
static void buffered_sends(Trial* trial, int stamp) {
  if (trial->partner == MPI_PROC_NULL) return;
  unsigned char data[buffered_bytes];
  if (goes_first(trial)) {
    MPI_Buffer_attach(trial->out, trial->size * buffered_room);
    for (int message = 0; message < trial->size; ++message) {
      write_bytes(data, sizeof data, stamp + message);
      MPI_Bsend(data, sizeof data, MPI_BYTE, trial->partner, 0, MPI_COMM_WORLD);
    }
    signal_partner(trial, 1);
    void* buffer;
    int bytes;
    MPI_Buffer_detach(&buffer, &bytes);
    return;
  }
  await_partner(trial, 1);
  for (int message = 0; message < trial->size; ++message) {
    MPI_Recv(data, sizeof data, MPI_BYTE, trial->partner, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    check_bytes(data, sizeof data, stamp + message);
  }
}

const Case message_cases[] = {
    {"pingpong", "half a round trip", all_sizes, ping_pong, .unit = 1, .copies = 1,
     .operations = 2},
    {"stream", "one message of 16 in flight", few_sizes, stream, .unit = 1, .copies = window,
     .operations = window},
    {"exchange", "a send and a receive at once", all_sizes, exchange, .unit = 1, .copies = 1,
     .operations = 1},
    {"match-posted", "one message, against a queue of posted receives", queue_lengths, match_posted,
     .unit = 1, .copies = sizeof(MPI_Request), .operations = per_size},
    {"match-unexpected", "one receive, against a queue of waiting messages", queue_lengths,
     match_unexpected, .unit = 1, .copies = sizeof(MPI_Request), .operations = per_size},
    {"bsend", "one of so many buffered sends of 1,000 B", long_queues, buffered_sends, .unit = 1,
     .copies = buffered_room, .operations = per_size},
    {0},
};
