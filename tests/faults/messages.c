// Scenes of point-to-point messages. Most are legal or not according to their options.

#include <stdio.h>
#include <unistd.h>

#include "scenes.h"

/// The first rank sends to the odd one. `send=none` or `receive=none` leaves that end out.
SCENE(transfer) {
  if (option_is("slow", "yes")) be_slow();
  if (is_odd) {
    finish(begin_receive(in, number("from", other), comm));
  } else if (rank == 0) {
    finish(begin_send(out, other, comm));
  }
}

SCENE(receive_first) {
  const MPI_Request request = begin_receive(in, other, comm);
  if (option_is("announce", "yes")) puts("ready");
  finish(request);
  finish(begin_send(out, other, comm));
}

SCENE(send_first) {
  finish(begin_send(out, other, comm));
  finish(begin_receive(in, other, comm));
}

SCENE(send_to_self_first) {
  finish(begin_send(out, rank, comm));
  finish(begin_receive(in, rank, comm));
}

SCENE(ring_of_sends) {
  finish(begin_send(out, (rank + 1) % ranks, comm));
  finish(begin_receive(in, (rank + ranks - 1) % ranks, comm));
}

/// The last two ranks wait for each other, and all the others for the last.
SCENE(queue_behind_a_cycle) { finish(begin_receive(in, is_odd ? rank - 1 : other, comm)); }

SCENE(send_then_barrier) {
  if (!is_odd) finish(begin_send(out, other, comm));
  MPI_Barrier(comm);
  if (is_odd) finish(begin_receive(in, other, comm));
}

SCENE(tags_in_reverse) {
  for (int turn = 0; turn < 2; turn++) {
    if (!is_odd) MPI_Send(out, 1, MPI_INT, other, turn, comm);
    if (is_odd) MPI_Recv(in, 1, MPI_INT, other, 1 - turn, comm, MPI_STATUS_IGNORE);
  }
}

SCENE(wrong_communicator) {
  MPI_Comm twin;
  MPI_Comm_dup(comm, &twin);
  MPI_Comm_set_name(twin, "twin");
  finish(is_odd ? begin_receive(in, other, comm) : begin_send(out, other, twin));
  MPI_Comm_free(&twin);
}

/// The odd rank waits for tags 1 to 3, and the other sends only 1 and 3.
SCENE(one_of_three_missing) {
  MPI_Request requests[3];
  for (int tag = 1; tag <= 3; tag++) {
    if (is_odd) MPI_Irecv(&in[tag], 1, MPI_INT, other, tag, comm, &requests[tag - 1]);
    if (!is_odd && tag != 2) MPI_Send(out, 1, MPI_INT, other, tag, comm);
  }
  if (is_odd) finish_several(3, requests);
}

/// Rank 0 waits for ranks 1 and 2. Rank 1 waits for rank 0, which answers once it has a message,
/// and rank 2 is slow. So waiting for both is a deadlock, and waiting for either is not.
SCENE(either_of_two) {
  if (rank == 2) be_slow();
  if (rank == 1) MPI_Recv(in, 1, MPI_INT, 0, 0, comm, MPI_STATUS_IGNORE);
  if (rank > 0) {
    MPI_Send(out, 1, MPI_INT, 0, 0, comm);
    return;
  }
  MPI_Request requests[2];
  int index = 0;
  for (int from = 1; from <= 2; from++) {
    const int source = option_is("source", "any") ? MPI_ANY_SOURCE : from;
    MPI_Irecv(&in[from], 1, MPI_INT, source, 0, comm, &requests[from - 1]);
  }
  if (option_is("wait", "Waitall")) MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  MPI_Waitany(2, requests, &index, MPI_STATUS_IGNORE);
  MPI_Send(out, 1, MPI_INT, 1, 0, comm);
  MPI_Wait(&requests[1 - index], MPI_STATUS_IGNORE);
}

SCENE(partition_never_ready) {
  MPI_Request request;
  if (is_odd) MPI_Precv_init(in, 2, 1, MPI_INT, other, 7, comm, MPI_INFO_NULL, &request);
  if (!is_odd) MPI_Psend_init(out, 2, 1, MPI_INT, other, 7, comm, MPI_INFO_NULL, &request);
  MPI_Start(&request);
  if (!is_odd) MPI_Pready(0, request);
  finish(request);
}

SCENE(detach_first) {
  void* space = NULL;
  int bytes = 0;
  MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
  MPI_Bsend(out, 1 << 18, MPI_INT, other, 7, comm);
  MPI_Buffer_detach(&space, &bytes);
  MPI_Recv(in, 1 << 18, MPI_INT, other, 7, comm, MPI_STATUS_IGNORE);
}

static int call_back(MPI_Comm self, int key, void* value, void* play) {
  (void)self, (void)key, (void)value, (void)play;
  if (option_is("slow", "yes")) be_slow();
  if (option_is("callback", "sends")) finish(begin_send(out, other, MPI_COMM_WORLD));
  if (option_is("callback", "receives")) finish(begin_receive(in, other, MPI_COMM_WORLD));
  return MPI_SUCCESS;
}

/// The first rank does what `callback=` says inside MPI_Finalize, and the odd one receives.
SCENE(callback_in_finalize) {
  int key = MPI_KEYVAL_INVALID;
  if (is_odd) {
    finish(begin_receive(in, other, comm));
    return;
  }
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, call_back, &key, NULL);
  MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
  MPI_Comm_free_keyval(&key);
}

/// Both ranks poll with nothing under way, until the first tires of it.
SCENE(polling) {
  const double start = MPI_Wtime();
  MPI_Request request = MPI_REQUEST_NULL;
  bool has_sent = is_odd;
  const bool probes = option_is("poll", "Iprobe");
  if (!probes) MPI_Irecv(in, 1, MPI_INT, other, 7, comm, &request);
  if (option_is("poll", "none")) MPI_Wait(&request, MPI_STATUS_IGNORE);
  for (int done = 0; !done;) {
    if (probes) MPI_Iprobe(other, 7, comm, &done, MPI_STATUS_IGNORE);
    if (!probes) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    if (!has_sent && MPI_Wtime() - start > 1.5) {
      MPI_Send(out, 1, MPI_INT, other, 7, comm);
      has_sent = true;
    }
    if (option_is("naps", "yes")) usleep(10000);
  }
  if (probes) MPI_Recv(in, 1, MPI_INT, other, 7, comm, MPI_STATUS_IGNORE);
  if (is_odd) MPI_Send(out, 1, MPI_INT, other, 7, comm);
}

/// Rank 0 prints "ready" and the ids of all processes, and sends once it has read a line. Rank 1
/// waits for that message and answers it, and any other rank polls for a barrier.
SCENE(linger) {
  const int process = getpid();
  MPI_Gather(&process, 1, MPI_INT, in, 1, MPI_INT, 0, comm);
  if (rank == 0) {
    // A rank counts as waiting once it has done so for a while.
    usleep(700000);
    printf("ready");
    for (int index = 0; index < ranks; index++) printf(" %d", in[index]);
    printf("\n");
    require(getchar() == '\n');
    MPI_Send(out, 1, MPI_INT, 1, 7, comm);
    puts("sent");
  }
  if (rank < 2) MPI_Recv(in, 1, MPI_INT, 1 - rank, 7, comm, MPI_STATUS_IGNORE);
  if (rank == 1) MPI_Send(out, 1, MPI_INT, 0, 7, comm);
  MPI_Request request;
  MPI_Ibarrier(comm, &request);
  for (int done = 0; !done; usleep(1000)) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
}

/// Rank 0 prints a port, and waits there for another job. The odd rank waits for rank 0.
SCENE(accept) {
  if (rank == 0) {
    char port[MPI_MAX_PORT_NAME];
    MPI_Comm client;
    MPI_Open_port(MPI_INFO_NULL, port);
    puts(port);
    MPI_Comm_accept(port, MPI_INFO_NULL, 0, MPI_COMM_SELF, &client);
    MPI_Recv(in, 1, MPI_INT, 0, 7, client, MPI_STATUS_IGNORE);
    MPI_Comm_disconnect(&client);
    MPI_Close_port(port);
  }
  finish(is_odd ? begin_receive(in, other, comm) : begin_send(out, other, comm));
}

/// Reads the port, and is slow both to connect and to send.
SCENE(connect) {
  char port[MPI_MAX_PORT_NAME];
  MPI_Comm server;
  require(scanf("%1000[^\n]", port) == 1);
  be_slow();
  MPI_Comm_connect(port, MPI_INFO_NULL, 0, MPI_COMM_SELF, &server);
  be_slow();
  MPI_Send(out, 1, MPI_INT, 0, 7, server);
  MPI_Comm_disconnect(&server);
}
