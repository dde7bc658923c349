// Usage: foreign_scenes SCENE [ARGUMENT]. The last rank acts, and the others wait for it.

#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static int attribute(int key) {
  int* value = NULL;
  int found = 0;
  MPI_Comm_get_attr(MPI_COMM_WORLD, key, &value, &found);
  return found ? *value : -1;
}

static bool has_loaded(const char* library) {
  FILE* maps = fopen("/proc/self/maps", "re");
  bool found = false;
  for (char line[4096]; fgets(line, sizeof line, maps) != NULL;) {
    if (strstr(line, library) != NULL) found = true;
  }
  fclose(maps);
  return found;
}

static void print_facts(int rank, int size) {
  int sum = 0;
  MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  MPI_Comm host;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
  int local = 0;
  MPI_Comm_size(host, &local);
  MPI_Comm_free(&host);
  printf("rank=%d size=%d sum=%d local=%d app=%d universe=%d pmix=%d\n", rank, size, sum, local,
         attribute(MPI_APPNUM), attribute(MPI_UNIVERSE_SIZE), has_loaded("libpmix"));
}

static void fork_and_exit(void) {
  if (fork() == 0) exit(0);
  wait(NULL);
}

/// It would kill the process if a thread of the library's were open to it.
static void take_blocked_signal(void) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGUSR2);
  pthread_sigmask(SIG_BLOCK, &signals, NULL);
  kill(getpid(), SIGUSR2);
  usleep(20000);
  printf("signal %d\n", sigwaitinfo(&signals, NULL));
}

static void spawn_child(const char* status) {
  MPI_Comm child;
  char own[4096] = "";
  if (readlink("/proc/self/exe", own, sizeof own - 1) < 0) exit(2);
  MPI_Comm_spawn(own, (char*[]){"outlive", (char*)status, NULL}, 1, MPI_INFO_NULL, 0, MPI_COMM_SELF,
                 &child, MPI_ERRCODES_IGNORE);
  if (strcmp(status, "disconnect_alone") != 0) MPI_Comm_disconnect(&child);
}

/// Stays until its parent would be gone.
static void outlive_parent(const char* status) {
  MPI_Comm parent;
  MPI_Comm_get_parent(&parent);
  MPI_Comm_disconnect(&parent);
  MPI_Finalize();
  usleep(300000);
  fclose(fopen("result", "we"));
  exit(atoi(status));
}

static void act(const char* scene, const char* argument) {
  if (strcmp(scene, "abort") == 0) MPI_Abort(MPI_COMM_WORLD, atoi(argument));
  if (strcmp(scene, "exit") == 0) exit(atoi(argument));
  if (strcmp(scene, "kill") == 0) raise(SIGKILL);
  if (strcmp(scene, "fork") == 0) fork_and_exit();
  if (strcmp(scene, "spawn") == 0) spawn_child(argument);
  if (strcmp(scene, "outlive") == 0) outlive_parent(argument);
  if (strcmp(scene, "signal") == 0) take_blocked_signal();
  if (strcmp(scene, "system") == 0) printf("child %s\n", system(argument) == 0 ? "ran" : "failed");
  if (strcmp(scene, "await_file") == 0) {
    puts("waiting");
    while (access(argument, F_OK) != 0) usleep(1000);
  }
}

static void finalize(void) { MPI_Finalize(); }

int main(int count, char** words) {
  alarm(120);  // So that a failed test leaves nothing behind for long.
  const char* scene = words[1];
  const bool late = strcmp(scene, "finalize_at_exit") == 0;
  if (late) atexit(finalize);
  MPI_Init(NULL, NULL);
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (strcmp(scene, "facts") == 0) print_facts(rank, size);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == size - 1) act(scene, count > 2 ? words[2] : "");
  if (!late) finalize();
  return 0;
}
