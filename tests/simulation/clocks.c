#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/time.h>
#include <time.h>
#include <tutti/simulation.h>
#include <unistd.h>

#include "scenes.h"

static double seconds_on(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static struct timespec in_milliseconds(clockid_t clock, long span) {
  struct timespec time;
  clock_gettime(clock, &time);
  time.tv_nsec += span % 1000 * 1000000;
  time.tv_sec += span / 1000 + time.tv_nsec / 1000000000;
  time.tv_nsec %= 1000000000;
  return time;
}

/// Sleeps for 1,000 s in each of six ways, and then reads every clock.
SCENE(sleeps) {
  sleep(1000);
  usleep(1000 * 1000000);
  nanosleep(&(struct timespec){1000, 0}, NULL);
  const struct timespec until = in_milliseconds(CLOCK_REALTIME, 1000 * 1000);
  clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &until, NULL);
  select(0, NULL, NULL, NULL, &(struct timeval){1000, 0});
  poll(NULL, 0, 1000 * 1000);
  struct timeval day;
  struct rusage used;
  gettimeofday(&day, NULL);
  getrusage(RUSAGE_SELF, &used);
  const time_t year_2000 = 946684800;
  report("wtime", MPI_Wtime());
  report("monotonic", seconds_on(CLOCK_MONOTONIC));
  report("realtime", seconds_on(CLOCK_REALTIME) - (double)year_2000);
  report("gettimeofday", (double)(day.tv_sec - year_2000));
  report("time", (double)(time(NULL) - year_2000));
  report("clock", (double)clock() / CLOCKS_PER_SEC);
  report("getrusage", (double)used.ru_utime.tv_sec);
}

/// With the simulated clock years ahead of the real one, a limit that was not translated would
/// hang.
SCENE(timed_waits) {
  sleep(2000000000);
  double start = MPI_Wtime();
  sem_t semaphore;
  sem_init(&semaphore, 0, 0);
  struct timespec limit = in_milliseconds(CLOCK_REALTIME, 20);
  if (sem_timedwait(&semaphore, &limit) != 0 && errno == ETIMEDOUT)
    report("semaphore", MPI_Wtime() - start);

  start = MPI_Wtime();
  pthread_condattr_t attributes;
  pthread_condattr_init(&attributes);
  pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
  pthread_cond_t condition;
  pthread_cond_init(&condition, &attributes);
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_lock(&mutex);
  limit = in_milliseconds(CLOCK_MONOTONIC, 20);
  if (pthread_cond_timedwait(&condition, &mutex, &limit) == ETIMEDOUT)
    report("condition", MPI_Wtime() - start);

  start = MPI_Wtime();
  int ends[2];
  if (pipe(ends) == 0 && poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, 20) == 0)
    report("poll", MPI_Wtime() - start);
}

SCENE(spin_on_clock) {
  while (MPI_Wtime() < 0.5) {
  }
  report("wtime", MPI_Wtime());
}

static void work(void) {
  for (volatile long step = 0; step < 3000000; step = step + 1) {
  }
}

SCENE(work) {
  const double start = MPI_Wtime();
  work();
  report("worked", MPI_Wtime() - start);
}

SCENE(flops) {
  tutti_charge_flops(1e9 * (rank + 1));
  printf("rank%d %.9f\n", rank, MPI_Wtime());
}

SCENE(sample) {
  int runs = 0;
  const double start = MPI_Wtime();
  for (int step = 0; step < 10; step++) {
    TUTTI_SAMPLE(2) { tutti_charge_flops(++runs * 1e9); }
  }
  report("simulated", tutti_is_simulated());
  report("runs", runs);
  report("seconds", MPI_Wtime() - start);
}

/// Rank 0 sees what rank 1 wrote a whole number of folds further on.
SCENE(folded) {
  const size_t bytes = (size_t)number << 20;
  volatile char* block = tutti_folded_malloc(bytes);
  block[5] = 0;
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 1) block[bytes / 2 + 5] = 42;
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) report("seen", block[5]);
  tutti_folded_free((void*)block);
}
