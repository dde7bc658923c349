// Loops that poll: those that wait, and those that end by themselves.

#include <pthread.h>
#include <stdatomic.h>
#include <tutti/simulation.h>
#include <unistd.h>

#include "scenes.h"

static int probe(int tag) {
  int found = 0;
  MPI_Iprobe(MPI_ANY_SOURCE, tag, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
  return found;
}

static double time_probes(long count) {
  const double start = MPI_Wtime();
  for (long step = 0; step < count; step++) probe(0);
  return MPI_Wtime() - start;
}

static void poll_for_barrier(useconds_t nap) {
  MPI_Request request;
  MPI_Ibarrier(MPI_COMM_WORLD, &request);
  for (int done = 0; !done;) {
    if (nap > 0) usleep(nap);
    MPI_Test(&request, &done, MPI_STATUS_IGNORE);
  }
}

/// Rank 0 probes `number` times. The others wait for it, poll for it, or do the same.
SCENE(probes) {
  if (rank % 3 == 0) {
    const double seconds = time_probes(number);
    if (rank == 0) report("loop", seconds);
  }
  if (rank % 3 == 2) {
    MPI_Request request;
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  } else {
    poll_for_barrier(0);
  }
  if (rank == 0) report("all", MPI_Wtime());
}

/// The message that rank 1 sends is not the one that rank 0 probes for.
SCENE(probes_beside_sleeper) {
  if (rank == 1) {
    sleep(1);
    return send_nothing(0, 1);
  }
  report("loop", time_probes(number));
  tutti_charge_flops(2e9);
  receive_nothing(1, 1);
  report("all", MPI_Wtime());
}

/// Rank 1 always has an alarm to skip to, and waits for rank 0, twice.
SCENE(probes_beside_napper) {
  for (int round = 0; round < 2; round++) {
    const double start = MPI_Wtime();
    if (rank == 0) time_probes(number);
    poll_for_barrier(rank == 0 ? 0 : 1000);
    if (rank == 0 && round == 1) report("second", MPI_Wtime() - start);
  }
}

SCENE(probes_until_deadline) {
  if (rank == 1) sleep(100);
  while (rank == 0 && MPI_Wtime() < (double)number) probe(0);
  if (rank == 0) report("ended", MPI_Wtime());
}

SCENE(readings) {
  for (long step = 0; step < number; step++) MPI_Wtime();
  report("wtime", MPI_Wtime());
}

SCENE(tested_ping_pong) {
  for (int round = 0; round < 100; round++) {
    if (rank == 0) send_nothing(1, 0);
    MPI_Request request;
    MPI_Irecv(NULL, 0, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD, &request);
    if (number == 0) MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (int done = 0; !done;) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    if (rank == 1) send_nothing(0, 0);
  }
  if (rank == 0) report("wtime", MPI_Wtime());
}

/// Each rank sends to three others, and none knows who sends to it.
SCENE(sparse_exchange) {
  MPI_Request sends[3];
  MPI_Request barrier = MPI_REQUEST_NULL;
  for (int index = 0; index < 3; index++) {
    MPI_Issend(NULL, 0, MPI_BYTE, (rank + 1 + index * index) % ranks, 0, MPI_COMM_WORLD,
               &sends[index]);
  }
  int received = 0;
  for (int sent = 0, done = 0; !done;) {
    if (probe(0)) {
      receive_nothing(MPI_ANY_SOURCE, 0);
      received++;
    }
    if (sent) {
      MPI_Test(&barrier, &done, MPI_STATUS_IGNORE);
    } else {
      MPI_Testall(3, sends, &sent, MPI_STATUSES_IGNORE);
      if (sent) MPI_Ibarrier(MPI_COMM_WORLD, &barrier);
    }
  }
  MPI_Allreduce(MPI_IN_PLACE, &received, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  printf("rank %d: %d at %.9f\n", rank, received, MPI_Wtime());
}

static int look_at_window(MPI_Win window, const volatile int* flag) {
  int seen = 0;
  MPI_Request request;
  switch (number) {
    case 0:
      MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window);
      MPI_Get(&seen, 1, MPI_INT, 0, 0, 1, MPI_INT, window);
      MPI_Win_unlock(0, window);
      return seen;
    case 1:
      MPI_Fetch_and_op(NULL, &seen, MPI_INT, 0, 0, MPI_NO_OP, window);
      MPI_Win_flush(0, window);
      return seen;
    case 2: MPI_Win_sync(window); return *flag;
    case 3:
      MPI_Rget(&seen, 1, MPI_INT, 0, 0, 1, MPI_INT, window, &request);
      MPI_Wait(&request, MPI_STATUS_IGNORE);
      return seen;
    default: probe(0); return *flag;
  }
}

/// Rank 0 polls its own window in the way that `number` names, and rank 1 sets it after a minute.
SCENE(own_window) {
  int* flag = NULL;
  MPI_Win window;
  MPI_Win_allocate(sizeof *flag, sizeof *flag, MPI_INFO_NULL, MPI_COMM_WORLD, &flag, &window);
  *flag = 0;
  MPI_Barrier(MPI_COMM_WORLD);
  const int locks_all = rank == 1 || number > 0;
  if (locks_all) MPI_Win_lock_all(0, window);
  if (rank == 1) {
    sleep(60);
    MPI_Accumulate(&rank, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_REPLACE, window);
  } else {
    long looks = 1;
    while (!look_at_window(window, flag)) looks++;
    report("seen", MPI_Wtime());
    report("looks", (double)looks);
  }
  if (locks_all) MPI_Win_unlock_all(window);
  MPI_Win_free(&window);
}

static volatile long* share_counter(MPI_Win* window) {
  long* counter = NULL;
  MPI_Aint size = rank == 0 ? sizeof *counter : 0;
  int unit = 1;
  MPI_Win_allocate_shared(size, unit, MPI_INFO_NULL, MPI_COMM_WORLD, &counter, window);
  MPI_Win_shared_query(*window, 0, &size, &unit, &counter);
  if (rank == 0) *counter = 0;
  MPI_Win_lock_all(MPI_MODE_NOCHECK, *window);
  MPI_Barrier(MPI_COMM_WORLD);
  return counter;
}

/// The ranks take 200 turns each through a shared counter, and compute `number` flops in each.
SCENE(shared_turns) {
  MPI_Win window;
  volatile long* turn = share_counter(&window);
  const double start = MPI_Wtime();
  for (long own = rank; own < 200L * ranks; own += ranks) {
    while (*turn != own) MPI_Win_sync(window);
    tutti_charge_flops((double)number);
    *turn = own + 1;
    MPI_Win_sync(window);
  }
  if (rank == ranks - 1) report("seconds", MPI_Wtime() - start);
  MPI_Win_unlock_all(window);
  MPI_Win_free(&window);
}

/// Rank 1 computes `number` flops between its looks at a flag, which is set after 10 ms.
SCENE(shared_work_and_look) {
  MPI_Win window;
  volatile long* flag = share_counter(&window);
  if (rank == 0) usleep(10000);
  if (rank == 0) *flag = 1;
  for (; *flag == 0; MPI_Win_sync(window)) tutti_charge_flops((double)number);
  if (rank == 1) report("seen", MPI_Wtime());
  MPI_Win_unlock_all(window);
  MPI_Win_free(&window);
}

/// Rank 0 sets the flag, if it gets the turn. Rank 1 spins, counts or reads the clock meanwhile.
SCENE(shared_spin) {
  MPI_Win window;
  volatile long* flag = share_counter(&window);
  if (rank == 0) usleep(10000);
  if (rank == 0) *flag = 1;
  while (number == 0 && *flag == 0) {
  }
  for (volatile long spins = 0; number == 1 && *flag == 0;) spins = spins + 1;
  while (*flag == 0) MPI_Wtime();
  if (rank == 1) report("seen", MPI_Wtime());
  MPI_Win_unlock_all(window);
  MPI_Win_free(&window);
}

/// Rank 1 keeps the turn for a second or more of real computing.
SCENE(shared_work) {
  MPI_Win window;
  share_counter(&window);
  for (volatile long step = 0; rank == 1 && step < 2000000000;) step = step + 1;
  MPI_Win_unlock_all(window);
  MPI_Win_free(&window);
}

static atomic_int stops;

static void* receive_and_cancel(void* unused) {
  while (!stops) {
    int done = 0;
    MPI_Request request;
    MPI_Irecv(NULL, 0, MPI_BYTE, MPI_ANY_SOURCE, 99, MPI_COMM_WORLD, &request);
    MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    MPI_Cancel(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
  return unused;
}

SCENE(threads_cancelling) {
  if (rank == 1) {
    sleep(10);
    return send_nothing(0, 0);
  }
  pthread_t threads[2];
  for (int index = 0; index < 2; index++)
    pthread_create(&threads[index], NULL, receive_and_cancel, NULL);
  receive_nothing(1, 0);
  report("received", MPI_Wtime());
  stops = 1;
  for (int index = 0; index < 2; index++) pthread_join(threads[index], NULL);
}

/// If rank 2's message overtakes rank 1's, rank 0 polls for ever, with naps of `number` us.
SCENE(race_to_poll) {
  if (rank > 0) return send_nothing(0, rank);
  MPI_Recv(NULL, 0, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  while (!probe(2)) {
    if (number > 0) usleep((useconds_t)number);
  }
  receive_nothing(2, 2);
}
