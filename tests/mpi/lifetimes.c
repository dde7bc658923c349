// An object that is freed while an operation uses it lives until the operation ends.

#include "buffers.h"

enum { count = 200000 };

/// Makes and frees other objects, so that any storage that was given up too early is written over.
static void churn(void) {
  enum { objects = 8 };
  MPI_Datatype types[objects];
  MPI_Comm comms[objects];
  for (int index = 0; index < objects; ++index) {
    MPI_Type_vector(7, 3, 11 + index, MPI_CHAR, &types[index]);
    MPI_Type_commit(&types[index]);
    MPI_Comm_dup(MPI_COMM_WORLD, &comms[index]);
  }
  for (int index = 0; index < objects; ++index) {
    MPI_Type_free(&types[index]);
    MPI_Comm_free(&comms[index]);
  }
}

static int out[2 * count];
static int in[2 * count];

static MPI_Datatype even_ints(void) {
  for (int index = 0; index < 2 * count; ++index) {
    out[index] = index + world_rank;
    in[index] = -1;
  }
  MPI_Datatype type;
  MPI_Type_vector(count, 1, 2, MPI_INT, &type);
  return committed(type);
}

static void check_even_ints(int sender) {
  for (int index = 0; index < 2 * count; ++index)
    CHECK_EQUAL(in[index], index % 2 ? -1 : index + sender);
}

TEST(datatype_and_communicator_of_pending_messages) {
  MPI_Datatype type = even_ints();
  MPI_Comm comm = reversed_world();
  MPI_Request requests[2];
  MPI_Status statuses[2];
  MPI_Irecv(in, 1, type, MPI_ANY_SOURCE, 0, comm, &requests[0]);
  MPI_Issend(out, 1, type, world_size - 1 - next_rank, 0, comm, &requests[1]);
  MPI_Type_free(&type);
  MPI_Comm_free(&comm);
  CHECK(comm == MPI_COMM_NULL);
  churn();
  MPI_Waitall(2, requests, statuses);
  CHECK_STATUS(&statuses[0], world_size - 1 - previous_rank, 0, MPI_INT, count);
  check_even_ints(previous_rank);
}

TEST(datatype_and_communicator_of_inactive_persistent_requests) {
  MPI_Datatype type = even_ints();
  MPI_Comm comm;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  MPI_Request requests[3];
  MPI_Recv_init(in, 1, type, previous_rank, 0, comm, &requests[0]);
  MPI_Send_init(out, 1, type, next_rank, 0, comm, &requests[1]);
  MPI_Bcast_init(world_rank == 0 ? out : in, 1, type, 0, comm, MPI_INFO_NULL, &requests[2]);
  MPI_Type_free(&type);
  MPI_Comm_free(&comm);
  churn();
  MPI_Startall(2, requests);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  check_even_ints(previous_rank);
  MPI_Start(&requests[2]);
  MPI_Wait(&requests[2], MPI_STATUS_IGNORE);
  if (world_rank != 0) check_even_ints(0);
  for (int index = 0; index < 3; ++index) MPI_Request_free(&requests[index]);
}

static MPI_Datatype operand_type;

static void keep_first(void* lower, void* higher, int* length, MPI_Datatype* type) {
  CHECK(*type == operand_type);
  for (int index = 0; index < *length * count * 2; index += 2)
    ((int*)higher)[index] = ((int*)lower)[index];
}

TEST(operation_datatype_and_communicator_of_a_pending_reduction) {
  MPI_Datatype type = operand_type = even_ints();
  MPI_Comm comm;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  MPI_Op operation;
  MPI_Op_create(keep_first, /*commute=*/false, &operation);
  MPI_Request request;
  MPI_Iallreduce(out, in, 1, type, operation, comm, &request);
  MPI_Op_free(&operation);
  MPI_Type_free(&type);
  MPI_Comm_free(&comm);
  churn();
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  check_even_ints(0);
}

TEST(communicator_of_a_probed_message) {
  MPI_Comm comm;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  MPI_Request request;
  MPI_Message message;
  MPI_Issend(&world_rank, 1, MPI_INT, next_rank, 0, comm, &request);
  MPI_Mprobe(previous_rank, 0, comm, &message, MPI_STATUS_IGNORE);
  MPI_Comm_free(&comm);
  churn();
  int value;
  MPI_Mrecv(&value, 1, MPI_INT, &message, MPI_STATUS_IGNORE);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  CHECK_EQUAL(value, previous_rank);
}

TEST(request_of_a_pending_send) {
  for (int bytes = 1; bytes <= mebibyte; bytes *= 32) {
    unsigned char* message = new_message(bytes, world_rank);
    unsigned char* received = new_buffer(bytes);
    MPI_Request request;
    MPI_Issend(message, bytes, MPI_BYTE, next_rank, 0, MPI_COMM_WORLD, &request);
    MPI_Request_free(&request);
    CHECK(request == MPI_REQUEST_NULL);
    churn();
    MPI_Recv(received, bytes, MPI_BYTE, previous_rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    CHECK_MESSAGE(received, bytes, previous_rank);
    MPI_Barrier(MPI_COMM_WORLD);
    free_buffer(message, bytes);
    free_buffer(received, bytes);
  }
}

TEST(arrays_given_to_a_constructor) {
  int offsets[] = {2, 0};
  MPI_Datatype type;
  MPI_Type_create_indexed_block(2, 1, offsets, MPI_INT, &type);
  offsets[0] = offsets[1] = 1;
  MPI_Type_commit(&type);
  int picked[2];
  MPI_Allgather((int[]){10, 11, 12}, 1, type, picked, 2, MPI_INT, MPI_COMM_SELF);
  CHECK_INTS(picked, 12, 10);
  MPI_Type_free(&type);
}
