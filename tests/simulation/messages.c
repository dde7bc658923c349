#include <stdlib.h>
#include <string.h>
#include <tutti/simulation.h>
#include <unistd.h>

#include "scenes.h"

/// Every other rank sends `number` bytes to rank 0.
SCENE(incast) {
  char* data = calloc((size_t)ranks, (size_t)number + 1);
  if (rank > 0) {
    memset(data, rank, (size_t)number);
    MPI_Send(data, (int)number, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
    report("sent", MPI_Wtime());
  } else {
    MPI_Request requests[16];
    for (int from = 1; from < ranks; from++) {
      MPI_Irecv(data + from * number, (int)number, MPI_BYTE, from, 0, MPI_COMM_WORLD,
                &requests[from - 1]);
    }
    MPI_Waitall(ranks - 1, requests, MPI_STATUSES_IGNORE);
    report("received", MPI_Wtime());
    long wrong = 0;
    for (long index = number; index < ranks * number; index++)
      wrong += data[index] != index / number;
    report("wrong", (double)wrong);
  }
  sleep(1);
  free(data);
}

/// Both ranks send `number` bytes, and one is late.
SCENE(exchange) {
  char* data = calloc(2, (size_t)number);
  if (rank == 1) sleep(1);
  MPI_Sendrecv(data, (int)number, MPI_BYTE, 1 - rank, 0, data + number, (int)number, MPI_BYTE,
               1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  if (rank == 0) report("done", MPI_Wtime());
  free(data);
}

/// Rank 0 polls for a message that is sent after a minute.
SCENE(polling) {
  if (rank == 1) {
    sleep(60);
    send_nothing(0, 0);
    return;
  }
  long polls = 0;
  for (int found = 0; !found; polls++) MPI_Iprobe(1, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
  report("found", MPI_Wtime());
  report("polls", (double)polls);
  receive_nothing(1, 0);
}

SCENE(work_and_poll) {
  for (int step = 0, found = 0; step < 20000; step++) {
    tutti_charge_flops((double)number);
    MPI_Iprobe(0, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
  }
  report("seconds", MPI_Wtime());
}

SCENE(successful_polling) {
  if (rank == 1) {
    send_nothing(0, 0);
    usleep(10000);
    return send_nothing(0, 1);
  }
  MPI_Request requests[2];
  int indices[2];
  for (int tag = 0; tag < 2; tag++)
    MPI_Irecv(NULL, 0, MPI_BYTE, 1, tag, MPI_COMM_WORLD, &requests[tag]);
  for (int done = 0; done < 2;)
    MPI_Request_get_status_some(2, requests, &done, indices, MPI_STATUSES_IGNORE);
  report("done", MPI_Wtime());
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

/// One probe sees what came while the rank was computing.
SCENE(probe_after_work) {
  if (rank == 1) return send_nothing(0, 0);
  int found = 0;
  tutti_charge_flops(1e9);
  MPI_Iprobe(1, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
  report("found", found);
  receive_nothing(1, 0);
}

SCENE(chatter) {
  for (int round = 0; round < 3; round++) {
    MPI_Status status;
    if (rank > 0) send_nothing(0, 0);
    for (int left = ranks - 1; rank == 0 && left > 0; left--) {
      MPI_Recv(NULL, 0, MPI_BYTE, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &status);
      printf("from %d\n", status.MPI_SOURCE);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    printf("rank %d at %.9f\n", rank, MPI_Wtime());
  }
}

SCENE(sums) {
  enum { count = 300 };
  struct {
    double value;
    int index;
  } pair = {rank % 5, rank};
  double values[count];
  for (int index = 0; index < count; index++) values[index] = 1.0 / (1 + rank + index);
  MPI_Comm third;
  MPI_Comm_split(MPI_COMM_WORLD, rank % 3, rank, &third);
  usleep((unsigned)rank % 4 * 100);
  MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  MPI_Allreduce(MPI_IN_PLACE, &pair, 1, MPI_DOUBLE_INT, MPI_MAXLOC, third);
  MPI_Barrier(third);
  printf("rank %d: %a %a %d at %.9f\n", rank, values[0], values[count - 1], pair.index,
         MPI_Wtime());
  MPI_Comm_free(&third);
  sleep(1);
}

SCENE(wrong_tag) {
  if (rank == 0) send_nothing(1, 11);
  if (rank == 1) receive_nothing(0, 22);
}

SCENE(send_cycle) { MPI_Ssend(NULL, 0, MPI_BYTE, (rank + 1) % ranks, 5, MPI_COMM_WORLD); }

SCENE(probe_in_vain) {
  if (rank == 0) MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

SCENE(skipped_barrier) {
  if (rank == ranks - 1) receive_nothing(0, 1);
  MPI_Barrier(MPI_COMM_WORLD);
}
