#include "scenes.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

MPI_Comm comm;
int rank;
int ranks;
bool is_odd;
int other;
int out[1 << 18];
int in[1 << 18];

static struct {
  const char* name;
  void (*play)(void);
} scenes[64];
static int scene_count;

static struct {
  const char* name;
  const char* values[2];
} options[16];
static int option_count;

void register_scene(const char* name, void (*play)(void)) {
  scenes[scene_count].name = name;
  scenes[scene_count++].play = play;
}

void require(bool condition) {
  if (condition) return;
  fputs("a scene's own check failed\n", stderr);
  exit(3);
}

static void add_option(char* word) {
  require(option_count < 16 && strchr(word, '=') != NULL);
  options[option_count].name = strsep(&word, "=");
  const char* first = strsep(&word, "/");
  options[option_count].values[0] = first;
  options[option_count++].values[1] = word != NULL ? word : first;
}

const char* option(const char* name, const char* fallback) {
  for (int index = 0; index < option_count; index++) {
    if (strcmp(options[index].name, name) == 0) return options[index].values[is_odd];
  }
  return fallback;
}

bool option_is(const char* name, const char* value) { return strcmp(option(name, ""), value) == 0; }

int number(const char* name, int fallback) {
  return option(name, NULL) != NULL ? atoi(option(name, NULL)) : fallback;
}

void be_slow(void) { usleep(1500000); }

static void make_communicator(void) {
  int world_rank = 0;
  int world_size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
  MPI_Comm_size(MPI_COMM_WORLD, &world_size);
  comm = MPI_COMM_WORLD;
  is_odd = world_rank == world_size - 1;
  other = is_odd ? 0 : world_size - 1;
  if (option_is("comm", "split")) {
    MPI_Comm_split(MPI_COMM_WORLD, world_rank > 0 ? 0 : MPI_UNDEFINED, -world_rank, &comm);
    if (comm == MPI_COMM_NULL) return;
    is_odd = world_rank == 1;
    other = is_odd ? 0 : world_size - 2;
  } else if (option_is("comm", "inter")) {
    MPI_Comm group;
    MPI_Comm_split(MPI_COMM_WORLD, is_odd, 0, &group);
    MPI_Intercomm_create(group, 0, MPI_COMM_WORLD, other, 0, &comm);
    MPI_Comm_free(&group);
    other = 0;
  }
  if (comm != MPI_COMM_WORLD) MPI_Comm_set_name(comm, option("name", option("comm", "")));
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &ranks);
}

static void stand_by(void) {
  for (int found = 0; option_is("bystander", "polls") && !found; usleep(1000)) {
    MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
  }
  while (option_is("bystander", "sleeps")) sleep(1);
}

int main(int count, char** words) {
  for (int index = 2; index < count; index++) add_option(words[index]);
  for (int index = 0; count > 1 && index < scene_count; index++) {
    if (strcmp(scenes[index].name, words[1]) != 0) continue;
    const char* world_rank = getenv("TUTTI_RANK");
    if (world_rank != NULL && option_is("late_to_start", world_rank)) be_slow();
    const bool threaded = strncmp(words[1], "threads", 7) == 0 || option_is("level", "multiple");
    int level = threaded ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
    MPI_Init_thread(NULL, NULL, level, &level);
    make_communicator();
    if (comm == MPI_COMM_NULL) {
      stand_by();
    } else {
      scenes[index].play();
    }
    free_chosen_type();
    if (comm != MPI_COMM_NULL && comm != MPI_COMM_WORLD) MPI_Comm_free(&comm);
    MPI_Finalize();
    return 0;
  }
  fputs("usage: faults_scenes SCENE [NAME=VALUE]...\n", stderr);
  return 2;
}
