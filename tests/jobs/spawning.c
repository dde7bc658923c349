// MPI_Comm_spawn and MPI_Comm_spawn_multiple.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common.h"

TEST(a_job_that_was_not_spawned_has_no_parent) {
  MPI_Comm parent = MPI_COMM_WORLD;
  MPI_Comm_get_parent(&parent);
  CHECK(parent == MPI_COMM_NULL);
}

TEST(the_universe_is_as_large_as_the_launcher_was_told) {
  int* universe;
  int found;
  MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_UNIVERSE_SIZE, &universe, &found);
  CHECK_EQUAL(*universe, 9);
}

TEST(parents_and_children_work_together) {
  MPI_Comm children = spawn_children(MPI_COMM_WORLD, 2, "work", MPI_INFO_NULL);
  work_together(children, false);
  MPI_Comm_disconnect(&children);
}

static void expect_report(MPI_Comm children, int child, const char* expected) {
  char text[4096];
  MPI_Recv(text, sizeof text, MPI_CHAR, child, 0, children, MPI_STATUS_IGNORE);
  CHECK_TEXT(text, expected);
}

TEST(each_program_gets_its_own_arguments_and_info) {
  char folder[1024];
  snprintf(folder, sizeof folder, "%s", child_program());
  char* name = strrchr(folder, '/');
  *name++ = '\0';
  MPI_Info infos[] = {MPI_INFO_NULL, MPI_INFO_NULL, info_with("path", folder)};
  MPI_Info_set(infos[2], "wdir", "/");
  MPI_Info_set(infos[2], "env", "OTHER=1\nCOLOUR=deep = blue\n");
  MPI_Comm children;
  MPI_Comm_spawn_multiple(3, (char*[]){child_program(), "left out", name},
                          (char**[]){(char*[]){"report", "", ":", "a 'b'", NULL}, MPI_ARGV_NULL,
                                     (char*[]){"report", "-n", NULL}},
                          (int[]){1, 0, 1}, infos, 0, MPI_COMM_WORLD, &children,
                          MPI_ERRCODES_IGNORE);
  if (world_rank == 0) {
    char here[1024];
    char expected[2048];
    sprintf(expected, "app 0 of 2 in %s with nothing:<><:><a 'b'>", getcwd(here, sizeof here));
    expect_report(children, 0, expected);
    expect_report(children, 1, "app 2 of 2 in / with deep = blue:<-n>");
  }
  MPI_Comm_disconnect(&children);
  MPI_Info_free(&infos[2]);
}

TEST(children_run_on_the_hosts_that_are_named) {
  MPI_Comm node;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  const int expected = size_of(node) < world_size ? 2 : 1;
  MPI_Comm_free(&node);
  const bool is_simulated = getenv("TUTTI_SIMULATION") != NULL;
  MPI_Info info = info_with("host", is_simulated    ? "node-2:2,node-0"
                                    : expected == 2 ? "b:2,c"
                                                    : "localhost");
  MPI_Comm children = spawn_children(MPI_COMM_WORLD, 3, "hosts", info);
  int hosts = expected;
  MPI_Reduce(NULL, &hosts, 1, MPI_INT, MPI_SUM, world_rank == 0 ? MPI_ROOT : MPI_PROC_NULL,
             children);
  CHECK_EQUAL(hosts, expected);
  MPI_Comm_disconnect(&children);
  MPI_Info_free(&info);
}

TEST(children_spawn_too) {
  MPI_Comm children = spawn_children(MPI_COMM_WORLD, 1, "breed", MPI_INFO_NULL);
  greet_everybody(children);
  MPI_Comm_disconnect(&children);
}

TEST(two_spawned_jobs_meet_through_their_parents) {
  MPI_Comm children[2];
  MPI_Comm families[2];
  for (int job = 0; job < 2; ++job) {
    children[job] =
        spawn_children(MPI_COMM_WORLD, 2 - job, job == 0 ? "elder" : "younger", MPI_INFO_NULL);
    MPI_Intercomm_merge(children[job], 0, &families[job]);
  }
  MPI_Comm across;
  MPI_Intercomm_create(families[0], 0, families[1], world_size, 7, &across);
  work_together(across, false);
  MPI_Comm_disconnect(&across);
  for (int job = 0; job < 2; ++job) {
    MPI_Comm_disconnect(&families[job]);
    MPI_Comm_disconnect(&children[job]);
  }
}

static void expect_refusal(const char* command, int count, MPI_Info info, int error_class,
                           const char* cause) {
  MPI_Comm comm = forgiving_world();
  MPI_Comm children = MPI_COMM_WORLD;
  int codes[2] = {0, 0};
  const int code = MPI_Comm_spawn(command, MPI_ARGV_NULL, count, info, 0, comm, &children, codes);
  char text[MPI_MAX_ERROR_STRING];
  int length;
  MPI_Error_string(code, text, &length);
  describe("%s", text);
  CHECK_ERROR(code, error_class);
  CHECK(strstr(text, cause) != NULL && children == MPI_COMM_NULL);
  if (world_rank == 0 && error_class == MPI_ERR_SPAWN) CHECK_INTS(codes, error_class, error_class);
  if (info != MPI_INFO_NULL) MPI_Info_free(&info);
  MPI_Comm_free(&comm);
}

TEST(a_spawn_that_fails_does_so_on_all_ranks_and_says_why) {
  expect_refusal("./missing", 2, MPI_INFO_NULL, MPI_ERR_SPAWN, "./missing");
  expect_refusal("true", 2, info_with("wdir", "/missing"), MPI_ERR_SPAWN, "/missing");
  expect_refusal("true", 2, info_with("env", "COLOUR"), MPI_ERR_SPAWN, "NAME=VALUE");
  expect_refusal("true", 2, info_with("appnum", "first"), MPI_ERR_INFO_VALUE, "MPI_ERR_INFO_VALUE");
  expect_refusal(NULL, 2, MPI_INFO_NULL, MPI_ERR_ARG, "MPI_ERR_ARG");
  expect_refusal("true", -1, MPI_INFO_NULL, MPI_ERR_ARG, "MPI_ERR_ARG");
  if (getenv("TUTTI_SIMULATION") != NULL) return;
  expect_refusal("true", 2, MPI_INFO_NULL, MPI_ERR_SPAWN, "MPI_Init");
}
