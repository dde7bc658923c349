// What the tests spawn.
//
//     child ROLE [ARGUMENT...]

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common.h"

/// Sends the first parent all that a spawn can decide, as one text.
static void report(MPI_Comm parent, char** arguments) {
  char text[4096];
  char folder[1024];
  char host[MPI_MAX_PROCESSOR_NAME];
  int* app_number;
  int found;
  MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_APPNUM, &app_number, &found);
  MPI_Get_processor_name(host, &found);
  const char* colour = getenv("COLOUR");
  int length = sprintf(text, "app %d of %d in %s with %s:", *app_number, world_size,
                       getcwd(folder, sizeof folder), colour != NULL ? colour : "nothing");
  for (; *arguments != NULL; ++arguments) length += sprintf(text + length, "<%s>", *arguments);
  MPI_Send(text, length + 1, MPI_CHAR, 0, 0, parent);
}

static void count_hosts(MPI_Comm parent) {
  MPI_Comm node;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  const int is_first = rank_in(node) == 0;
  MPI_Reduce(&is_first, NULL, 1, MPI_INT, MPI_SUM, 0, parent);
  MPI_Comm_free(&node);
}

/// The parents' group and another spawned job become one side, and this job the other.
static void meet_cousins(MPI_Comm parent, bool is_elder) {
  MPI_Comm family;
  MPI_Comm across;
  MPI_Intercomm_merge(parent, 1, &family);
  MPI_Intercomm_create(is_elder ? family : MPI_COMM_WORLD, 0, family, 0, 7, &across);
  work_together(across, !is_elder);
  MPI_Comm_disconnect(&across);
  MPI_Comm_disconnect(&family);
}

static void play(const char* role, char** arguments, MPI_Comm parent) {
  if (strcmp(role, "work") == 0) {
    work_together(parent, true);
  } else if (strcmp(role, "greet") == 0) {
    greet_everybody(parent);
  } else if (strcmp(role, "report") == 0) {
    report(parent, arguments);
  } else if (strcmp(role, "hosts") == 0) {
    count_hosts(parent);
  } else if (strcmp(role, "elder") == 0 || strcmp(role, "younger") == 0) {
    meet_cousins(parent, strcmp(role, "elder") == 0);
  } else if (strcmp(role, "breed") == 0) {
    MPI_Comm children = spawn_children(MPI_COMM_WORLD, 1, "greet", MPI_INFO_NULL);
    greet_everybody(children);
    MPI_Comm_disconnect(&children);
    greet_everybody(parent);
  } else if (strcmp(role, "abort") == 0) {
    MPI_Barrier(parent);
    MPI_Abort(MPI_COMM_WORLD, 7);
  } else if (strcmp(role, "wait") == 0) {
    printf("child %d\n", getpid());
    fflush(stdout);
    MPI_Barrier(parent);
    MPI_Recv(NULL, 0, MPI_INT, 0, 0, parent, MPI_STATUS_IGNORE);
  } else {
    CHECK_TEXT(role, "outlive");
  }
}

int main(int argc, char** argv) {
  CHECK(argc > 1);
  MPI_Init(&argc, &argv);
  world_rank = rank_in(MPI_COMM_WORLD);
  world_size = size_of(MPI_COMM_WORLD);
  MPI_Comm parent;
  MPI_Comm again;
  char name[MPI_MAX_OBJECT_NAME];
  int length;
  MPI_Comm_get_parent(&parent);
  MPI_Comm_get_parent(&again);
  CHECK(parent == again);
  MPI_Comm_get_name(parent, name, &length);
  CHECK_TEXT(name, "MPI_COMM_PARENT");

  int* universe;
  int parents;
  MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_UNIVERSE_SIZE, &universe, &length);
  MPI_Comm_remote_size(parent, &parents);
  CHECK(*universe >= parents + world_size);

  play(argv[1], argv + 2, parent);
  MPI_Comm_disconnect(&parent);
  MPI_Comm_get_parent(&again);
  CHECK(parent == MPI_COMM_NULL && again == MPI_COMM_NULL);
  MPI_Finalize();
  if (strcmp(argv[1], "outlive") != 0) return 0;
  sleep(1);
  puts("outlived");
  return 5;
}
