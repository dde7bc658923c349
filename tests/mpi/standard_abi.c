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

#define CHECK_ROUND_TRIP(Kind, handle)                                  \
  CHECK(MPI_##Kind##_fromint(MPI_##Kind##_toint(handle)) == (handle) && \
        MPI_##Kind##_f2c(MPI_##Kind##_c2f(handle)) == (handle))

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

TEST(a_status_in_fortran) {
  MPI_Status status = {.MPI_SOURCE = 1, .MPI_TAG = 2, .MPI_ERROR = 3};
  MPI_Status_set_elements(&status, MPI_INT, 4);
  MPI_Fint fields[MPI_F_STATUS_SIZE];
  MPI_Status_c2f(&status, fields);
  CHECK(fields[MPI_F_SOURCE] == 1 && fields[MPI_F_TAG] == 2 && fields[MPI_F_ERROR] == 3);
  MPI_Status back;
  MPI_Status_f2c(fields, &back);
  CHECK_STATUS(&back, 1, 2, MPI_INT, 4);
}

TEST(facts_about_fortran_can_be_stated_once_and_not_changed) {
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  MPI_Info info;
  MPI_Abi_get_fortran_info(&info);
  CHECK_TEXT(value_of(info, "mpi_double_precision_size"), "8");
  CHECK_TEXT(value_of(info, "mpi_complex32_supported"), "true");
  MPI_Info_set(info, "mpi_integer_size", "8");
  CHECK_ERROR(MPI_Abi_set_fortran_info(info), MPI_ERR_ABI);
  MPI_Info_set(info, "mpi_integer_size", "4");
  CHECK_ERROR(MPI_Abi_set_fortran_info(info), MPI_SUCCESS);
  CHECK_ERROR(MPI_Abi_set_fortran_info(info), MPI_ERR_ABI);
  MPI_Info_free(&info);

  int values[3] = {7, 7, 7};
  MPI_Abi_get_fortran_booleans(sizeof(int), &values[0], &values[1], &values[2]);
  CHECK_INTS(values, 1, 0, 1);
  CHECK_ERROR(MPI_Abi_set_fortran_booleans(3, &values[0], &values[1]), MPI_ERR_ARG);
  CHECK_ERROR(MPI_Abi_set_fortran_booleans(sizeof(int), &(int){-1}, &values[1]), MPI_ERR_ABI);
  CHECK_ERROR(MPI_Abi_set_fortran_booleans(sizeof(int), &values[0], &values[1]), MPI_SUCCESS);
}
