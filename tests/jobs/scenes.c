// Servers, clients and parents, for test_separate_jobs.py.
//
//     scenes serve SCRIPT | connect SCRIPT [PORT] | spawn ROLE SCRIPT
//
// Each letter of the script is a step on the intercommunicator; see `follow`.

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common.h"

static const char* const service = "scenes";

static void say(const char* text) {
  if (world_rank == 0) puts(text);
  fflush(stdout);
}

static void await_a_line(void) {
  char line[16];
  if (world_rank == 0) CHECK(fgets(line, sizeof line, stdin) != NULL);
}

static void follow(const char* script, MPI_Comm other, bool high) {
  static char letter[20 * kibibyte];
  for (; *script != '\0'; ++script) {
    switch (*script) {
      case 'w': work_together(other, high); break;
      case 'b': MPI_Barrier(other); break;
      case 'd': MPI_Comm_disconnect(&other); break;
      case 'f':
        // The others go on as if it were still there.
        if (world_rank > 0) break;
        MPI_Comm_free(&other);
        return;
      case 'a': MPI_Recv(letter, 1, MPI_CHAR, MPI_ANY_SOURCE, 0, other, MPI_STATUS_IGNORE); break;
      case 'l':
        if (world_rank == world_size - 1) follow("r", other, high);
        break;
      case 'y': MPI_Ssend(letter, 1, MPI_CHAR, 0, 0, other); break;
      case 'k': raise(SIGKILL); break;
      case 'i': say("idle"), await_a_line(); break;
      case 's':
        memset(letter, 's', sizeof letter);
        MPI_Send(letter, sizeof letter, MPI_CHAR, 0, 0, other);
        say("sent");
        break;
      default:
        MPI_Recv(letter, sizeof letter, MPI_CHAR, 0, 0, other, MPI_STATUS_IGNORE);
        CHECK_EQUAL(letter[sizeof letter - 1], 's');
    }
  }
}

int main(int argc, char** argv) {
  CHECK(argc > 2);
  MPI_Init(&argc, &argv);
  world_rank = rank_in(MPI_COMM_WORLD);
  world_size = size_of(MPI_COMM_WORLD);
  char port[MPI_MAX_PORT_NAME] = "";
  MPI_Comm other;
  if (strcmp(argv[1], "serve") == 0) {
    if (world_rank == 0) {
      MPI_Open_port(MPI_INFO_NULL, port);
      MPI_Publish_name(service, MPI_INFO_NULL, port);
    }
    say(port);
    MPI_Comm_accept(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &other);
    follow(argv[2], other, false);
  } else if (strcmp(argv[1], "connect") == 0) {
    if (argc == 3) MPI_Lookup_name(service, MPI_INFO_NULL, port);
    MPI_Comm_connect(argc == 3 ? port : argv[3], MPI_INFO_NULL, 0, MPI_COMM_WORLD, &other);
    follow(argv[2], other, true);
  } else {
    follow(argv[3], spawn_children(MPI_COMM_WORLD, 1, argv[2], MPI_INFO_NULL), false);
  }
  MPI_Finalize();
  say("done");
  return 0;
}
