// Each case ends the job. expect_fatal.cmake checks the status and the message.

#include "harness.h"

/// The other ranks wait for a message that never comes, so the launcher has to end them.
static void wait_unless_rank(int culprit) {
  if (world_rank != culprit)
    MPI_Recv(NULL, 0, MPI_INT, culprit, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

TEST(bad_destination) {
  wait_unless_rank(1);
  MPI_Send(NULL, 0, MPI_INT, 99, 0, MPI_COMM_WORLD);
  FAIL("the call returned");
}

TEST(bad_count) {
  wait_unless_rank(2);
  int value = 0;
  MPI_Bcast(&value, -42, MPI_INT, 0, MPI_COMM_WORLD);
  FAIL("the call returned");
}

TEST(truncation) {
  char text[300] = "";
  if (world_rank == 0) MPI_Send(text, 300, MPI_CHAR, 1, 0, MPI_COMM_WORLD);
  wait_unless_rank(1);
  MPI_Recv(text, 200, MPI_CHAR, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  FAIL("the call returned");
}

TEST(the_world_is_gone_while_a_session_lasts) {
  MPI_Session session;
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Finalize();
  MPI_Barrier(MPI_COMM_WORLD);
  FAIL("the call returned");
}
