// Ports, names, joining and disconnecting, among the ranks of one job.

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common.h"

static void open_and_share(char* port, int owner) {
  if (world_rank == owner) MPI_Open_port(MPI_INFO_NULL, port);
  MPI_Bcast(port, MPI_MAX_PORT_NAME, MPI_CHAR, owner, MPI_COMM_WORLD);
}

TEST_WITH_RANKS(two_groups_meet_at_a_port, 2) {
  char port[MPI_MAX_PORT_NAME] = "";
  open_and_share(port, 0);
  // It must fit other ABIs' buffers, and pass through a shell.
  CHECK(strlen(port) < 256);
  CHECK_EQUAL(strspn(port, "abcdefghijklmnopqrstuvwxyz0123456789.:"), strlen(port));
  MPI_Comm side;
  MPI_Comm across;
  MPI_Comm_split(MPI_COMM_WORLD, world_rank > 0, 0, &side);
  if (world_rank == 0) {
    MPI_Comm_accept(port, MPI_INFO_NULL, 0, side, &across);
    MPI_Close_port(port);
  } else {
    const int root = size_of(side) - 1;
    MPI_Comm_connect(rank_in(side) == root ? strcat(port, " \r\n") : NULL, MPI_INFO_NULL, root,
                     side, &across);
  }
  work_together(across, world_rank > 0);
  MPI_Comm_disconnect(&across);
  MPI_Comm_free(&side);
}

TEST(clients_wait_their_turn) {
  char port[MPI_MAX_PORT_NAME] = "";
  open_and_share(port, 0);
  int sum = 0;
  for (int turn = 0; turn < (world_rank == 0 ? world_size - 1 : 1); ++turn) {
    MPI_Comm pair;
    int theirs;
    (world_rank == 0 ? MPI_Comm_accept : MPI_Comm_connect)(port, MPI_INFO_NULL, 0, MPI_COMM_SELF,
                                                           &pair);
    MPI_Allreduce(&world_rank, &theirs, 1, MPI_INT, MPI_SUM, pair);
    sum += theirs;
    MPI_Comm_disconnect(&pair);
  }
  CHECK_EQUAL(sum, world_rank == 0 ? world_size * (world_size - 1) / 2 : 0);
  if (world_rank == 0) MPI_Close_port(port);
}

TEST(a_port_that_cannot_be_used_is_refused) {
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  MPI_Comm all = forgiving_world();
  MPI_Comm made;
  char port[MPI_MAX_PORT_NAME] = "";
  open_and_share(port, 0);
  CHECK_ERROR(MPI_Comm_connect(port, MPI_INFO_NULL, world_size - 1, all, &made), MPI_ERR_PORT);
  if (world_rank > 0) {
    CHECK_ERROR(MPI_Comm_accept(port, MPI_INFO_NULL, 0, MPI_COMM_SELF, &made), MPI_ERR_PORT);
    CHECK_ERROR(MPI_Close_port(port), MPI_ERR_PORT);
  }
  MPI_Barrier(all);
  // The others are waiting at it by now, or will find it closed.
  if (world_rank == 0) {
    MPI_Close_port(port);
    CHECK_ERROR(MPI_Close_port(port), MPI_ERR_PORT);
    CHECK_ERROR(MPI_Comm_accept(port, MPI_INFO_NULL, 0, MPI_COMM_SELF, &made), MPI_ERR_PORT);
  } else {
    CHECK_ERROR(MPI_Comm_connect(port, MPI_INFO_NULL, 0, MPI_COMM_SELF, &made), MPI_ERR_PORT);
  }
  MPI_Barrier(all);
  const char* names[] = {"", "host:80", "tutti:", "tutti:zz.1:0000000000000000"};
  for (int index = 0; index < LENGTH(names); ++index) {
    CHECK_ERROR(MPI_Comm_connect(names[index], MPI_INFO_NULL, 0, all, &made), MPI_ERR_PORT);
    CHECK(made == MPI_COMM_NULL);
  }
  MPI_Comm_free(&all);
}

TEST_WITH_RANKS(a_client_that_gave_up_is_passed_over, 3) {
  // A simulation reports the wait as a deadlock instead.
  if (getenv("TUTTI_SIMULATION") != NULL) return;
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  char port[MPI_MAX_PORT_NAME] = "";
  open_and_share(port, 0);
  MPI_Comm pair;
  if (world_rank == 1) {
    MPI_Info info = info_with("timeout", "0.2");
    CHECK_ERROR(MPI_Comm_connect(port, info, 0, MPI_COMM_SELF, &pair), MPI_ERR_PORT);
    MPI_Info_free(&info);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  if (world_rank != 0 && world_rank != 2) return;
  (world_rank == 0 ? MPI_Comm_accept : MPI_Comm_connect)(port, MPI_INFO_NULL, 0, MPI_COMM_SELF,
                                                         &pair);
  int theirs;
  MPI_Allreduce(&world_rank, &theirs, 1, MPI_INT, MPI_SUM, pair);
  CHECK_EQUAL(theirs, 2 - world_rank);
  MPI_Comm_disconnect(&pair);
  if (world_rank == 0) MPI_Close_port(port);
}

TEST(names_are_published_and_withdrawn) {
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  const char* service = "../ocean model\n2";
  char port[MPI_MAX_PORT_NAME] = "";
  char found[MPI_MAX_PORT_NAME] = "";
  CHECK_ERROR(MPI_Lookup_name(service, MPI_INFO_NULL, found), MPI_ERR_NAME);
  MPI_Barrier(MPI_COMM_WORLD);
  open_and_share(port, 0);
  if (world_rank == 0) CHECK_ERROR(MPI_Publish_name(service, MPI_INFO_NULL, port), MPI_SUCCESS);
  MPI_Barrier(MPI_COMM_WORLD);
  CHECK_ERROR(MPI_Lookup_name(service, MPI_INFO_NULL, found), MPI_SUCCESS);
  CHECK_TEXT(found, port);
  CHECK_ERROR(MPI_Publish_name(service, MPI_INFO_NULL, "another"), MPI_ERR_SERVICE);
  const int code = MPI_Unpublish_name(service, MPI_INFO_NULL, "another");
  CHECK_ERROR(code, MPI_ERR_SERVICE);
  char cause[MPI_MAX_ERROR_STRING];
  int length;
  MPI_Error_string(code, cause, &length);
  CHECK(strstr(cause, "not published for this port") != NULL);
  MPI_Barrier(MPI_COMM_WORLD);
  if (world_rank == 0) {
    CHECK_ERROR(MPI_Unpublish_name(service, MPI_INFO_NULL, port), MPI_SUCCESS);
    CHECK_ERROR(MPI_Unpublish_name(service, MPI_INFO_NULL, port), MPI_ERR_SERVICE);
    MPI_Close_port(port);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  CHECK_ERROR(MPI_Lookup_name(service, MPI_INFO_NULL, found), MPI_ERR_NAME);
}

/// Between ranks 0 and 1, on the loopback interface.
static int connected_socket(void) {
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  const int own = socket(AF_INET, SOCK_STREAM, 0);
  if (world_rank == 1) {
    MPI_Recv(&address, (int)size, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    CHECK(connect(own, (struct sockaddr*)&address, size) == 0);
    MPI_Send(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
    return own;
  }
  CHECK(bind(own, (struct sockaddr*)&address, size) == 0 && listen(own, 1) == 0);
  getsockname(own, (struct sockaddr*)&address, &size);
  MPI_Sendrecv(&address, (int)size, MPI_BYTE, 1, 0, NULL, 0, MPI_BYTE, 1, 0, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
  const int accepted = accept(own, NULL, NULL);
  close(own);
  return accepted;
}

TEST_WITH_RANKS(a_socket_joins_two_processes_and_is_left_clean, 2) {
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  MPI_Comm pair;
  CHECK_ERROR(MPI_Comm_join(-1, &pair), MPI_ERR_ARG);
  if (world_rank > 1) return;
  const int end = connected_socket();
  CHECK_ERROR(MPI_Comm_join(end, &pair), MPI_SUCCESS);
  CHECK_EQUAL(write(end, "xy", 2), 2);
  greet_everybody(pair);
  char text[8] = "";
  CHECK_EQUAL(read(end, text, sizeof text - 1), 2);
  CHECK_TEXT(text, "xy");
  MPI_Comm_disconnect(&pair);
  close(end);
}

TEST(disconnecting_completes_freed_requests) {
  MPI_Comm comm = forgiving_world();
  char* out = malloc(mebibyte);
  char* in = calloc(mebibyte, 1);
  memset(out, world_rank + 1, mebibyte);
  MPI_Request request;
  MPI_Irecv(in, mebibyte, MPI_CHAR, previous_rank, 0, comm, &request);
  MPI_Request_free(&request);
  MPI_Isend(out, mebibyte, MPI_CHAR, next_rank, 0, comm, &request);
  MPI_Request_free(&request);
  MPI_Comm_disconnect(&comm);
  memset(out, 0, mebibyte);
  CHECK(comm == MPI_COMM_NULL);
  for (int index = 0; index < mebibyte; ++index) CHECK_EQUAL(in[index], previous_rank + 1);
  free(in);
  free(out);

  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  comm = MPI_COMM_SELF;
  CHECK_ERROR(MPI_Comm_disconnect(&comm), MPI_ERR_COMM);
}
