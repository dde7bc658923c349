// A bad argument returns the standard's error class, and leaves the library usable.

#include <string.h>

#include "harness.h"

static int data[2 * max_ranks];
static int result[2 * max_ranks];

static MPI_Comm forgive_errors(void) {
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  return MPI_COMM_WORLD;
}

TEST(point_to_point) {
  MPI_Comm world = forgive_errors();
  MPI_Request request;
  MPI_Status status;
  CHECK_ERROR(MPI_Send(data, 1, MPI_INT, 0, 0, MPI_COMM_NULL), MPI_ERR_COMM);
  CHECK_ERROR(MPI_Send(data, -1, MPI_INT, 0, 0, world), MPI_ERR_COUNT);
  CHECK_ERROR(MPI_Send_c(data, -1, MPI_INT, 0, 0, world), MPI_ERR_COUNT);
  CHECK_ERROR(MPI_Send(data, 1, MPI_DATATYPE_NULL, 0, 0, world), MPI_ERR_TYPE);
  CHECK_ERROR(MPI_Send(data, 1, MPI_INT, world_size, 0, world), MPI_ERR_RANK);
  CHECK_ERROR(MPI_Send(data, 1, MPI_INT, MPI_ANY_SOURCE, 0, world), MPI_ERR_RANK);
  CHECK_ERROR(MPI_Send(data, 1, MPI_INT, 0, MPI_ANY_TAG, world), MPI_ERR_TAG);
  CHECK_ERROR(MPI_Send(NULL, 1, MPI_INT, 0, 0, world), MPI_ERR_BUFFER);
  CHECK_ERROR(MPI_Issend(data, 1, MPI_INT, -99, 0, world, &request), MPI_ERR_RANK);
  CHECK_ERROR(MPI_Isend(data, 1, MPI_INT, 0, 0, world, NULL), MPI_ERR_ARG);
  CHECK_ERROR(MPI_Recv(data, 1, MPI_INT, world_size, 0, world, &status), MPI_ERR_RANK);
  CHECK_ERROR(MPI_Recv(data, 1, MPI_INT, 0, -99, world, &status), MPI_ERR_TAG);
  CHECK_ERROR(MPI_Recv_init(data, -1, MPI_INT, 0, 0, world, &request), MPI_ERR_COUNT);
  CHECK_ERROR(MPI_Probe(world_size, 0, world, &status), MPI_ERR_RANK);
  // The half that is fine must not be left behind; the harness looks for stray messages.
  CHECK_ERROR(MPI_Sendrecv(data, 1, MPI_INT, 0, 0, result, 1, MPI_INT, -99, 0, world, &status),
              MPI_ERR_RANK);
}

TEST(requests) {
  MPI_Comm world = forgive_errors();
  MPI_Request request = MPI_REQUEST_NULL;
  CHECK_ERROR(MPI_Start(&request), MPI_ERR_REQUEST);
  CHECK_ERROR(MPI_Cancel(&request), MPI_ERR_REQUEST);
  CHECK_ERROR(MPI_Request_free(&request), MPI_ERR_REQUEST);
  CHECK_ERROR(MPI_Waitall(-1, &request, MPI_STATUSES_IGNORE), MPI_ERR_COUNT);
  for (int persistent = 0; persistent <= 1; ++persistent) {
    (persistent ? MPI_Recv_init : MPI_Irecv)(data, 1, MPI_INT, world_rank, 0, world, &request);
    if (persistent) MPI_Start(&request);
    CHECK_ERROR(MPI_Start(&request), MPI_ERR_REQUEST);
    MPI_Send(result, 1, MPI_INT, world_rank, 0, world);
    CHECK_ERROR(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_SUCCESS);
  }
  MPI_Request_free(&request);
}

TEST(collectives) {
  MPI_Comm world = forgive_errors();
  MPI_Request request;
  CHECK_ERROR(MPI_Barrier(MPI_COMM_NULL), MPI_ERR_COMM);
  CHECK_ERROR(MPI_Bcast(data, 1, MPI_INT, world_size, world), MPI_ERR_ROOT);
  CHECK_ERROR(MPI_Bcast(data, 1, MPI_INT, MPI_ROOT, world), MPI_ERR_ROOT);
  CHECK_ERROR(MPI_Ibcast(data, -1, MPI_INT, 0, world, &request), MPI_ERR_COUNT);
  CHECK_ERROR(MPI_Allgather(data, 1, MPI_INT, result, 1, MPI_DATATYPE_NULL, world), MPI_ERR_TYPE);
  CHECK_ERROR(MPI_Allreduce(data, MPI_IN_PLACE, 1, MPI_INT, MPI_SUM, world), MPI_ERR_BUFFER);
  CHECK_ERROR(MPI_Allreduce(data, result, 1, MPI_INT, MPI_OP_NULL, world), MPI_ERR_OP);
  CHECK_ERROR(MPI_Allreduce(data, result, 1, MPI_FLOAT, MPI_BAND, world), MPI_ERR_OP);
  CHECK_ERROR(MPI_Allreduce(data, result, 1, MPI_INT, MPI_MAXLOC, world), MPI_ERR_OP);
  CHECK_ERROR(MPI_Allreduce(data, result, 1, MPI_C_FLOAT_COMPLEX, MPI_MAX, world), MPI_ERR_OP);
  CHECK_ERROR(MPI_Allreduce(data, result, 1, MPI_INT, MPI_REPLACE, world), MPI_ERR_OP);
  const int counts[max_ranks] = {-1};
  const int offsets[max_ranks] = {0};
  CHECK_ERROR(
      MPI_Alltoallv(data, counts, offsets, MPI_INT, result, counts, offsets, MPI_INT, world),
      MPI_ERR_COUNT);
  int ranks = 1;
  CHECK_ERROR(MPI_Allreduce(MPI_IN_PLACE, &ranks, 1, MPI_INT, MPI_SUM, world), MPI_SUCCESS);
  CHECK_EQUAL(ranks, world_size);
}

TEST(datatypes) {
  MPI_Comm world = forgive_errors();
  MPI_Datatype type = MPI_INT;
  CHECK_ERROR(MPI_Type_free(&type), MPI_ERR_TYPE);
  CHECK_ERROR(MPI_Type_vector(-1, 1, 1, MPI_INT, &type), MPI_ERR_COUNT);
  CHECK_ERROR(MPI_Type_contiguous(1, MPI_DATATYPE_NULL, &type), MPI_ERR_TYPE);
  CHECK_ERROR(
      MPI_Type_create_subarray(1, (int[]){4}, (int[]){3}, (int[]){2}, MPI_ORDER_C, MPI_INT, &type),
      MPI_ERR_ARG);
  MPI_Type_contiguous(2, MPI_INT, &type);
  CHECK_ERROR(MPI_Send(data, 1, type, 0, 0, world), MPI_ERR_TYPE);  // It is not committed.
  MPI_Type_free(&type);

  int position = 0;
  CHECK(MPI_Pack(data, 2, MPI_INT, result, sizeof(int), &position, world) != MPI_SUCCESS);
  CHECK(MPI_Unpack(data, sizeof(int), &position, result, 2, MPI_INT, world) != MPI_SUCCESS);
}

TEST(groups_and_communicators) {
  MPI_Comm world = forgive_errors();
  MPI_Group all;
  MPI_Group group;
  MPI_Comm comm;
  MPI_Comm_group(world, &all);
  CHECK_ERROR(MPI_Group_size(MPI_GROUP_NULL, result), MPI_ERR_GROUP);
  CHECK_ERROR(MPI_Group_incl(all, 1, &world_size, &group), MPI_ERR_RANK);
  if (world_size > 1) CHECK_ERROR(MPI_Group_incl(all, 2, (int[]){0, 0}, &group), MPI_ERR_RANK);
  CHECK_ERROR(MPI_Group_range_incl(all, 1, (int[][3]){{0, 0, 0}}, &group), MPI_ERR_ARG);
  MPI_Group_free(&all);
  CHECK_ERROR(MPI_Comm_rank(world, NULL), MPI_ERR_ARG);
  CHECK_ERROR(MPI_Comm_remote_group(world, &group), MPI_ERR_COMM);
  CHECK_ERROR(MPI_Intercomm_merge(world, false, &comm), MPI_ERR_COMM);
  CHECK_ERROR(MPI_Comm_set_attr(world, MPI_KEYVAL_INVALID, data), MPI_ERR_KEYVAL);
  CHECK_ERROR(MPI_Comm_set_attr(world, MPI_TAG_UB, data), MPI_ERR_KEYVAL);
  CHECK_ERROR(MPI_Comm_free(&world), MPI_ERR_COMM);
}

TEST(topologies) {
  MPI_Comm world = forgive_errors();
  CHECK_ERROR(MPI_Dims_create(7, 2, (int[]){2, 0}), MPI_ERR_DIMS);
  CHECK_ERROR(MPI_Cart_shift(world, 0, 1, data, result), MPI_ERR_TOPOLOGY);
  CHECK_ERROR(MPI_Neighbor_allgather(data, 1, MPI_INT, result, 1, MPI_INT, world),
              MPI_ERR_TOPOLOGY);
  MPI_Comm line;
  CHECK(MPI_Cart_create(world, 1, (int[]){world_size + 1}, (int[]){false}, false, &line) !=
        MPI_SUCCESS);
  MPI_Cart_create(world, 1, &world_size, (int[]){false}, false, &line);
  CHECK_ERROR(MPI_Cart_coords(line, world_size, 1, result), MPI_ERR_RANK);
  CHECK_ERROR(MPI_Cart_rank(line, (int[]){-1}, result), MPI_ERR_ARG);
  CHECK_ERROR(MPI_Graphdims_get(line, data, result), MPI_ERR_TOPOLOGY);
  MPI_Comm_free(&line);
}

TEST(info) {
  forgive_errors();
  static char long_text[2 * MPI_MAX_INFO_VAL];
  memset(long_text, 'x', sizeof long_text - 1);
  MPI_Info info;
  MPI_Info_create(&info);
  CHECK_ERROR(MPI_Info_set(MPI_INFO_NULL, "key", "value"), MPI_ERR_INFO);
  CHECK_ERROR(MPI_Info_set(info, long_text, "value"), MPI_ERR_INFO_KEY);
  CHECK_ERROR(MPI_Info_set(info, "key", long_text), MPI_ERR_INFO_VALUE);
  CHECK_ERROR(MPI_Info_delete(info, "key"), MPI_ERR_INFO_NOKEY);
  CHECK_ERROR(MPI_Info_get_nthkey(info, 0, long_text), MPI_ERR_ARG);
  MPI_Info_free(&info);
}

/// Makes an object, frees it, makes another that may take its place, and tries the old handle.
#define CHECK_STALE(Handle, make, release, use, error_class) \
  do {                                                       \
    Handle handle;                                           \
    make;                                                    \
    Handle stale = handle;                                   \
    release(&handle);                                        \
    CHECK_ERROR(use, error_class);                           \
    make;                                                    \
    CHECK_ERROR(use, error_class);                           \
    CHECK_ERROR(release(&stale), error_class);               \
    CHECK_ERROR(release(&handle), MPI_SUCCESS);              \
  } while (false)

static void never_applied(void* in, void* out, int* count, MPI_Datatype* type) {
  FAIL("a freed operation was applied to %d of %p at %p and %p", *count, (void*)type, in, out);
}

TEST(handles_whose_object_is_gone) {
  MPI_Comm world = forgive_errors();
  CHECK_STALE(MPI_Comm, MPI_Comm_dup(world, &handle), MPI_Comm_free, MPI_Barrier(stale),
              MPI_ERR_COMM);
  CHECK_STALE(MPI_Datatype, MPI_Type_dup(MPI_INT, &handle), MPI_Type_free,
              MPI_Send(data, 1, stale, 0, 0, world), MPI_ERR_TYPE);
  MPI_Group all;
  MPI_Comm_group(world, &all);
  CHECK_STALE(MPI_Group, MPI_Group_incl(all, 1, (int[]){0}, &handle), MPI_Group_free,
              MPI_Group_size(stale, result), MPI_ERR_GROUP);
  MPI_Group_free(&all);
  CHECK_STALE(MPI_Op, MPI_Op_create(never_applied, true, &handle), MPI_Op_free,
              MPI_Reduce_local(data, result, 1, MPI_INT, stale), MPI_ERR_OP);
  CHECK_STALE(MPI_Info, MPI_Info_create(&handle), MPI_Info_free, MPI_Info_get_nkeys(stale, result),
              MPI_ERR_INFO);
  CHECK_STALE(MPI_Request, MPI_Recv_init(data, 1, MPI_INT, 0, 0, world, &handle), MPI_Request_free,
              MPI_Wait(&stale, MPI_STATUS_IGNORE), MPI_ERR_REQUEST);
}

TEST(a_request_cannot_be_completed_twice) {
  MPI_Comm world = forgive_errors();
  MPI_Request request;
  MPI_Irecv(data, 1, MPI_INT, world_rank, 0, world, &request);
  MPI_Request stale = request;
  MPI_Send(result, 1, MPI_INT, world_rank, 0, world);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  CHECK_ERROR(MPI_Wait(&stale, MPI_STATUS_IGNORE), MPI_ERR_REQUEST);
}

TEST(handles_that_were_never_made) {
  MPI_Comm world = forgive_errors();
  MPI_Comm comm;
  MPI_Datatype type;
  for (int filler = 0; filler <= 0xff; filler += 0x55) {
    memset(&comm, filler, sizeof(MPI_Comm));
    memset(&type, filler, sizeof(MPI_Datatype));
    CHECK_ERROR(MPI_Barrier(comm), MPI_ERR_COMM);
    CHECK_ERROR(MPI_Send(data, 1, type, 0, 0, world), MPI_ERR_TYPE);
  }
}

TEST(a_block_that_is_its_own_destination) {
  int blocks[max_ranks] = {0};
  MPI_Comm world = forgiving_world();
  CHECK_ERROR(MPI_Allgather(&blocks[world_rank], 1, MPI_INT, blocks, 1, MPI_INT, world),
              MPI_ERR_BUFFER);
  int* own = &blocks[world_rank];
  CHECK_ERROR(MPI_Gather(own, 1, MPI_INT, blocks, 1, MPI_INT, world_rank, world), MPI_ERR_BUFFER);
  CHECK_ERROR(MPI_Scatter(blocks, 1, MPI_INT, own, 1, MPI_INT, world_rank, world), MPI_ERR_BUFFER);
  CHECK_ERROR(MPI_Exscan(own, own, 1, MPI_INT, MPI_SUM, world), MPI_ERR_BUFFER);
  MPI_Comm part = MPI_COMM_SELF;
  CHECK_ERROR(MPI_Comm_split(world, -5, 0, &part), MPI_ERR_ARG);
  CHECK(part == MPI_COMM_NULL);
  MPI_Comm_free(&world);
}
