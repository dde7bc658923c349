#include "scenes.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

int rank;
int ranks;
long number;

static struct {
  const char* name;
  void (*play)(void);
} scenes[128];
static int scene_count;

void register_scene(const char* name, void (*play)(void)) {
  scenes[scene_count].name = name;
  scenes[scene_count++].play = play;
}

static pid_t constructed_in;
__attribute__((constructor)) static void construct(void) { constructed_in = getpid(); }

SCENE(identity) {
  static _Thread_local int visits;
  char host[MPI_MAX_PROCESSOR_NAME];
  int length = 0;
  int neighbours = 0;
  MPI_Comm node;
  MPI_Get_processor_name(host, &length);
  ++visits;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  MPI_Comm_size(node, &neighbours);
  MPI_Comm_free(&node);
  printf("rank=%d size=%d variable=%s host=%s neighbours=%d own=%d input=%d\n", rank, ranks,
         getenv("TUTTI_RANK"), host, neighbours, visits == 1 && constructed_in == getpid(),
         getchar());
}

SCENE(abort) {
  if (rank == ranks - 1) puts("last words");
  if (rank == 1) MPI_Abort(MPI_COMM_WORLD, (int)number);
}

SCENE(crash) {
  if (rank == 1) raise(SIGSEGV);
}

SCENE(quit) {
  if (rank == 1) exit((int)number);
}

SCENE(hang) {
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) {
    puts("hanging");
    pause();
  }
}

SCENE(fork) {
  if (fork() == 0) {
    MPI_Barrier(MPI_COMM_WORLD);
    _exit(0);
  }
  int status = 0;
  wait(&status);
  report("child", WEXITSTATUS(status));
}

int main(int count, char** words) {
  for (int index = 0; count > 1 && index < scene_count; index++) {
    if (strcmp(scenes[index].name, words[1]) != 0) continue;
    int level = strncmp(words[1], "threads", 7) == 0 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
    MPI_Init_thread(NULL, NULL, level, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    number = count > 2 ? atol(words[2]) : 0;
    scenes[index].play();
    MPI_Finalize();
    return 0;
  }
  return 2;
}
