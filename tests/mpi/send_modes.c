// Every send mode in every form, the combined send and receive calls, and attached buffers.

#include <string.h>

#include "buffers.h"

typedef enum { standard, buffered, synchronous, ready, mode_count } Mode;
typedef enum { blocking, nonblocking, persistent, form_count } Form;

/// Sizes on both sides of the places where a library is likely to change protocol.
static const int sizes[] = {0,     1,     8,      33,           56,          57,
                            64,    255,   1000,   4096,         8193,        32768,
                            65536, 65537, 262144, mebibyte + 3, 8 * mebibyte};

typedef int Send(const void*, int, MPI_Datatype, int, int, MPI_Comm);
typedef int LargeSend(const void*, MPI_Count, MPI_Datatype, int, int, MPI_Comm);
typedef int Start(const void*, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request*);
typedef int LargeStart(const void*, MPI_Count, MPI_Datatype, int, int, MPI_Comm, MPI_Request*);

static Send* const sends[] = {MPI_Send, MPI_Bsend, MPI_Ssend, MPI_Rsend};
static LargeSend* const large_sends[] = {MPI_Send_c, MPI_Bsend_c, MPI_Ssend_c, MPI_Rsend_c};
static Start* const starts[form_count][mode_count] = {
    [nonblocking] = {MPI_Isend, MPI_Ibsend, MPI_Issend, MPI_Irsend},
    [persistent] = {MPI_Send_init, MPI_Bsend_init, MPI_Ssend_init, MPI_Rsend_init}};
static LargeStart* const large_starts[form_count][mode_count] = {
    [nonblocking] = {MPI_Isend_c, MPI_Ibsend_c, MPI_Issend_c, MPI_Irsend_c},
    [persistent] = {MPI_Send_init_c, MPI_Bsend_init_c, MPI_Ssend_init_c, MPI_Rsend_init_c}};

/// `large` picks the `_c` twin.
static void send_to_next(Mode mode, Form form, bool large, const void* data, int bytes) {
  MPI_Comm world = MPI_COMM_WORLD;
  if (form == blocking) {
    large ? large_sends[mode](data, bytes, MPI_BYTE, next_rank, mode, world)
          : sends[mode](data, bytes, MPI_BYTE, next_rank, mode, world);
    return;
  }
  MPI_Request request;
  large ? large_starts[form][mode](data, bytes, MPI_BYTE, next_rank, mode, world, &request)
        : starts[form][mode](data, bytes, MPI_BYTE, next_rank, mode, world, &request);
  if (form == persistent) MPI_Start(&request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  if (form == persistent) MPI_Request_free(&request);
  CHECK(request == MPI_REQUEST_NULL);
}

static MPI_Request post_receive(Form form, bool large, void* data, int bytes, int tag) {
  MPI_Comm world = MPI_COMM_WORLD;
  MPI_Request request;
  if (form == persistent) {
    large ? MPI_Recv_init_c(data, bytes, MPI_BYTE, previous_rank, tag, world, &request)
          : MPI_Recv_init(data, bytes, MPI_BYTE, previous_rank, tag, world, &request);
    MPI_Start(&request);
  } else {
    large ? MPI_Irecv_c(data, bytes, MPI_BYTE, previous_rank, tag, world, &request)
          : MPI_Irecv(data, bytes, MPI_BYTE, previous_rank, tag, world, &request);
  }
  return request;
}

static void pass_round_the_ring(Mode mode, const void* message, int bytes) {
  unsigned char* received = new_buffer(bytes);
  for (Form form = 0; form < form_count; ++form) {
    for (int large = 0; large <= 1; ++large) {
      describe("mode %d, form %d, large %d, %d bytes", mode, form, large, bytes);
      memset(received, untouched_byte, bytes);
      MPI_Request request = post_receive(form, large, received, bytes + 1, mode);
      MPI_Barrier(MPI_COMM_WORLD);  // A ready send needs its receive to be there.
      send_to_next(mode, form, large, message, bytes);
      MPI_Status status;
      MPI_Wait(&request, &status);
      if (form == persistent) MPI_Request_free(&request);
      CHECK_STATUS(&status, previous_rank, mode, MPI_BYTE, bytes);
      CHECK_MESSAGE(received, bytes, previous_rank);
    }
  }
  free_buffer(received, bytes);
}

TEST(every_mode_and_form_into_a_posted_receive) {
  MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
  for (int index = 0; index < LENGTH(sizes); ++index) {
    unsigned char* message = new_message(sizes[index], world_rank);
    for (Mode mode = 0; mode < mode_count; ++mode) pass_round_the_ring(mode, message, sizes[index]);
    free_buffer(message, sizes[index]);
  }
  void* address;
  int size;
  MPI_Buffer_detach(&address, &size);
  CHECK(address == MPI_BUFFER_AUTOMATIC);
}

TEST(messages_that_arrive_before_their_receive) {
  for (int index = 0; index < LENGTH(sizes); ++index) {
    const int bytes = sizes[index];
    unsigned char* message = new_message(bytes, world_rank);
    for (Mode mode = standard; mode <= synchronous; mode += synchronous) {
      describe("mode %d, %d bytes", mode, bytes);
      unsigned char* received = new_buffer(bytes);
      MPI_Request request;
      MPI_Status status;
      starts[nonblocking][mode](message, bytes, MPI_BYTE, next_rank, 5, MPI_COMM_WORLD, &request);
      MPI_Probe(previous_rank, 5, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      index % 2 ? MPI_Recv_c(received, bytes, MPI_BYTE, previous_rank, 5, MPI_COMM_WORLD, &status)
                : MPI_Recv(received, bytes, MPI_BYTE, previous_rank, 5, MPI_COMM_WORLD, &status);
      MPI_Wait(&request, MPI_STATUS_IGNORE);
      CHECK_STATUS(&status, previous_rank, 5, MPI_BYTE, bytes);
      CHECK_MESSAGE(received, bytes, previous_rank);
      free_buffer(received, bytes);
    }
    free_buffer(message, bytes);
  }
}

TEST(synchronous_send_waits_for_its_match) {
  for (int count = 0; count <= 1; ++count) {
    MPI_Request request;
    MPI_Issend(&world_rank, count, MPI_INT, next_rank, 0, MPI_COMM_WORLD, &request);
    MPI_Probe(previous_rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
    for (int attempt = 0; attempt < 20; ++attempt) CHECK(!is_complete(&request));
    MPI_Barrier(MPI_COMM_WORLD);
    int value = -1;
    MPI_Recv(&value, 1, MPI_INT, previous_rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK_EQUAL(value, count ? previous_rank : -1);
  }
}

TEST(persistent_requests_carry_new_data_at_each_start) {
  for (int bytes = 4; bytes <= mebibyte; bytes *= 64) {
    unsigned char* message = new_buffer(bytes);
    unsigned char* received = new_buffer(bytes);
    MPI_Request requests[2];
    MPI_Recv_init(received, bytes, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, requests);
    MPI_Send_init(message, bytes, MPI_BYTE, next_rank, 9, MPI_COMM_WORLD, &requests[1]);
    for (int round = 0; round < 5; ++round) {
      MPI_Status statuses[2];
      write_pattern(message, bytes, round);
      MPI_Startall(2, requests);
      MPI_Waitall(2, requests, statuses);
      CHECK_STATUS(&statuses[0], previous_rank, 9, MPI_BYTE, bytes);
      CHECK_MESSAGE(received, bytes, round);
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
    free_buffer(message, bytes);
    free_buffer(received, bytes);
  }
}

/// The forms from 4 up replace the data in `to`.
static void shift(int form, const void* from, void* to, int bytes, MPI_Status* status) {
#define SEPARATE \
  from, bytes, MPI_BYTE, next_rank, 3, to, bytes, MPI_BYTE, previous_rank, 3, MPI_COMM_WORLD
#define REPLACING to, bytes, MPI_BYTE, next_rank, 3, previous_rank, 3, MPI_COMM_WORLD
  MPI_Request request = MPI_REQUEST_NULL;
  switch (form) {
    case 0: MPI_Sendrecv(SEPARATE, status); break;
    case 1: MPI_Sendrecv_c(SEPARATE, status); break;
    case 2: MPI_Isendrecv(SEPARATE, &request); break;
    case 3: MPI_Isendrecv_c(SEPARATE, &request); break;
    case 4: MPI_Sendrecv_replace(REPLACING, status); break;
    case 5: MPI_Sendrecv_replace_c(REPLACING, status); break;
    case 6: MPI_Isendrecv_replace(REPLACING, &request); break;
    default: MPI_Isendrecv_replace_c(REPLACING, &request); break;
  }
  if (request != MPI_REQUEST_NULL) MPI_Wait(&request, status);
}

TEST(combined_send_and_receive) {
  for (int index = 0; index < LENGTH(sizes); ++index) {
    const int bytes = sizes[index];
    unsigned char* message = new_message(bytes, world_rank);
    unsigned char* received = new_buffer(bytes);
    for (int form = 0; form < 8; ++form) {
      describe("form %d, %d bytes", form, bytes);
      write_pattern(received, bytes, form >= 4 ? world_rank : -1);
      MPI_Status status;
      shift(form, message, received, bytes, &status);
      CHECK_MESSAGE(received, bytes, previous_rank);
      CHECK_STATUS(&status, previous_rank, 3, MPI_BYTE, bytes);
    }
    free_buffer(message, bytes);
    free_buffer(received, bytes);
  }
}

TEST(the_null_process) {
  int value = 7;
  MPI_Status status;
  MPI_Request request;
  for (Mode mode = 0; mode < mode_count; ++mode) {
    sends[mode](&value, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
    starts[nonblocking][mode](&value, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &request);
    CHECK(is_complete(&request));
  }
  MPI_Recv(&value, 1, MPI_INT, MPI_PROC_NULL, 4, MPI_COMM_WORLD, &status);
  CHECK_STATUS(&status, MPI_PROC_NULL, MPI_ANY_TAG, MPI_INT, 0);
  MPI_Irecv(&value, 1, MPI_INT, MPI_PROC_NULL, 4, MPI_COMM_WORLD, &request);
  MPI_Wait(&request, &status);
  CHECK_STATUS(&status, MPI_PROC_NULL, MPI_ANY_TAG, MPI_INT, 0);
  MPI_Sendrecv_replace(&value, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_PROC_NULL, 0, MPI_COMM_WORLD,
                       &status);
  CHECK_STATUS(&status, MPI_PROC_NULL, MPI_ANY_TAG, MPI_INT, 0);
  CHECK_EQUAL(value, 7);
}

enum { buffered_bytes = 300000, buffered_messages = 3 };
enum { attached_bytes = buffered_messages * (buffered_bytes + MPI_BSEND_OVERHEAD) };

/// Fills the attached buffer while no receive is posted, and then takes the messages.
static void exchange_buffered(void) {
  MPI_Comm comm = MPI_COMM_WORLD;
  unsigned char* data = new_buffer(buffered_bytes);
  for (int tag = 0; tag < buffered_messages; ++tag) {
    write_pattern(data, buffered_bytes, tag);
    MPI_Bsend(data, buffered_bytes, MPI_BYTE, next_rank, tag, comm);
  }
  MPI_Barrier(comm);
  for (int tag = 0; tag < buffered_messages; ++tag) {
    MPI_Recv(data, buffered_bytes, MPI_BYTE, previous_rank, tag, comm, MPI_STATUS_IGNORE);
    CHECK_MESSAGE(data, buffered_bytes, tag);
  }
  free_buffer(data, buffered_bytes);
}

TEST(attaching_flushing_and_detaching_a_buffer) {
  unsigned char* space = new_buffer(attached_bytes);
  for (int large = 0; large <= 1; ++large) {
    large ? MPI_Buffer_attach_c(space, attached_bytes) : MPI_Buffer_attach(space, attached_bytes);
    exchange_buffered();
    MPI_Buffer_flush();
    exchange_buffered();
    MPI_Request request;
    MPI_Buffer_iflush(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    exchange_buffered();

    void* address = NULL;
    int size = 0;
    MPI_Count large_size = 0;
    large ? MPI_Buffer_detach_c(&address, &large_size) : MPI_Buffer_detach(&address, &size);
    CHECK(address == space);
    CHECK_EQUAL(large ? large_size : size, attached_bytes);
    CHECK_EQUAL(space[attached_bytes], untouched_byte);
  }
  free_buffer(space, attached_bytes);
}

#ifndef OPEN_MPI  // Its ABI accepts this; see habits.c.
TEST(buffered_send_without_room_is_refused) {
  static char space[1000 + MPI_BSEND_OVERHEAD];
  unsigned char* message = new_message(buffered_bytes, 0);
  MPI_Comm comm = forgiving_world();
  MPI_Buffer_attach(space, sizeof space);
  CHECK_ERROR(MPI_Bsend(message, buffered_bytes, MPI_BYTE, next_rank, 0, comm), MPI_ERR_BUFFER);
  void* address;
  int size;
  MPI_Buffer_detach(&address, &size);
  MPI_Comm_free(&comm);
  free_buffer(message, buffered_bytes);
}
#endif
