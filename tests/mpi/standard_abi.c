// The calls that came with the standard ABI.

#include <stdlib.h>

#include "harness.h"

TEST(version_and_type_sizes) {
  int version[2];
  MPI_Abi_get_version(&version[0], &version[1]);
  CHECK_INTS(version, MPI_ABI_VERSION, MPI_ABI_SUBVERSION);
  MPI_Info info;
  MPI_Abi_get_info(&info);
  char text[16];
  int room = sizeof text;
  int found;
  MPI_Info_get_string(info, "mpi_count_size", &room, text, &found);
  CHECK(found && strtol(text, NULL, 10) == sizeof(MPI_Count));
  MPI_Info_free(&info);
}

#define CHECK_ROUND_TRIP(Kind, handle) \
  CHECK(MPI_##Kind##_fromint(MPI_##Kind##_toint(handle)) == (handle))

TEST(predefined_handles_as_integers) {
  CHECK_EQUAL(MPI_Comm_toint(MPI_COMM_WORLD), (intptr_t)MPI_COMM_WORLD);
  CHECK_ROUND_TRIP(Comm, MPI_COMM_NULL);
  CHECK_ROUND_TRIP(Errhandler, MPI_ERRORS_RETURN);
  CHECK_ROUND_TRIP(Group, MPI_GROUP_EMPTY);
  CHECK_ROUND_TRIP(Info, MPI_INFO_ENV);
  CHECK_ROUND_TRIP(Message, MPI_MESSAGE_NO_PROC);
  CHECK_ROUND_TRIP(Op, MPI_SUM);
  CHECK_ROUND_TRIP(Request, MPI_REQUEST_NULL);
  CHECK_ROUND_TRIP(Type, MPI_DOUBLE);
}

TEST(a_users_handles_as_integers) {
  MPI_Comm comm = reversed_world();
  MPI_Datatype type;
  MPI_Request request;
  MPI_Type_dup(MPI_INT, &type);
  MPI_Recv_init(NULL, 0, type, 0, 0, comm, &request);
  CHECK_ROUND_TRIP(Comm, comm);
  CHECK_ROUND_TRIP(Type, type);
  CHECK_ROUND_TRIP(Request, request);
  MPI_Request_free(&request);
  MPI_Type_free(&type);
  MPI_Comm_free(&comm);
}
