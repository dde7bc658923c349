// The forms of a send, a receive and a wait, and the datatypes to use in them.

#include <string.h>

#include "scenes.h"

static MPI_Datatype derived = MPI_DATATYPE_NULL;

static void make_struct(int first_count, MPI_Datatype first, MPI_Datatype second) {
  const int lengths[] = {first_count, 1};
  const MPI_Aint offsets[] = {0, (MPI_Aint)8 * first_count};
  const MPI_Datatype members[] = {first, second};
  MPI_Type_create_struct(2, lengths, offsets, members, &derived);
}

static void make_derived(void) {
  if (option_is("type", "four_ints")) MPI_Type_contiguous(4, MPI_INT, &derived);
  if (option_is("type", "four_spread_ints")) MPI_Type_vector(4, 1, 2, MPI_INT, &derived);
  if (option_is("type", "four_spread_floats")) MPI_Type_vector(4, 1, 2, MPI_FLOAT, &derived);
  if (option_is("type", "one_int_twice")) MPI_Type_vector(2, 1, 0, MPI_INT, &derived);
  if (option_is("type", "int_double")) make_struct(1, MPI_INT, MPI_DOUBLE);
  if (option_is("type", "double_int")) make_struct(1, MPI_DOUBLE, MPI_INT);
  if (option_is("type", "many_ints_then_int")) make_struct(30000, MPI_INT, MPI_INT);
  if (option_is("type", "many_ints_then_float")) make_struct(30000, MPI_INT, MPI_FLOAT);
  MPI_Type_commit(&derived);
}

MPI_Datatype chosen_type(void) {
  static const struct {
    const char* name;
    MPI_Datatype type;
  } predefined[] = {{"INT", MPI_INT},       {"FLOAT", MPI_FLOAT},   {"UNSIGNED", MPI_UNSIGNED},
                    {"DOUBLE", MPI_DOUBLE}, {"PACKED", MPI_PACKED}, {"DOUBLE_INT", MPI_DOUBLE_INT},
                    {"2INT", MPI_2INT},     {"CHAR", MPI_CHAR}};
  for (size_t index = 0; index < sizeof predefined / sizeof *predefined; index++) {
    if (strcmp(option("type", "INT"), predefined[index].name) == 0) return predefined[index].type;
  }
  if (derived == MPI_DATATYPE_NULL) make_derived();
  return derived;
}

void free_chosen_type(void) {
  if (derived != MPI_DATATYPE_NULL) MPI_Type_free(&derived);
}

static bool sends_by(const char* name) { return strcmp(option("send", "Send"), name) == 0; }
static bool receives_by(const char* name) { return strcmp(option("receive", "Recv"), name) == 0; }
static bool waits_by(const char* name) { return strcmp(option("wait", "Wait"), name) == 0; }

MPI_Request begin_send(const void* data, int to, MPI_Comm on) {
  const int count = number("count", 1);
  const int tag = number("tag", 7);
  const MPI_Datatype type = chosen_type();
  const int nobody = MPI_PROC_NULL;
  MPI_Status status;
  MPI_Request request = MPI_REQUEST_NULL;
  if (strcasestr(option("send", ""), "bsend")) MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
  if (sends_by("Send")) MPI_Send(data, count, type, to, tag, on);
  if (sends_by("Send_c")) MPI_Send_c(data, count, type, to, tag, on);
  if (sends_by("Ssend")) MPI_Ssend(data, count, type, to, tag, on);
  if (sends_by("Bsend")) MPI_Bsend(data, count, type, to, tag, on);
  if (sends_by("Isend")) MPI_Isend(data, count, type, to, tag, on, &request);
  if (sends_by("Issend")) MPI_Issend(data, count, type, to, tag, on, &request);
  if (sends_by("Ibsend")) MPI_Ibsend(data, count, type, to, tag, on, &request);
  if (sends_by("Send_init")) MPI_Send_init(data, count, type, to, tag, on, &request);
  if (sends_by("Ssend_init")) MPI_Ssend_init(data, count, type, to, tag, on, &request);
  if (sends_by("Sendrecv")) {
    MPI_Sendrecv(data, count, type, to, tag, NULL, 0, type, nobody, 0, on, &status);
  }
  if (sends_by("Psend_init")) {
    MPI_Psend_init(data, 1, count, type, to, tag, on, MPI_INFO_NULL, &request);
  }
  if (strstr(option("send", ""), "_init")) MPI_Start(&request);
  if (sends_by("Psend_init")) MPI_Pready(0, request);
  return request;
}

MPI_Request begin_receive(void* data, int from, MPI_Comm on) {
  const int count = number("count", 1);
  const int tag = option_is("tag", "any") ? MPI_ANY_TAG : number("tag", 7);
  const MPI_Datatype type = chosen_type();
  const int nobody = MPI_PROC_NULL;
  MPI_Status status;
  MPI_Message message;
  MPI_Request request = MPI_REQUEST_NULL;
  if (option_is("source", "any")) from = MPI_ANY_SOURCE;
  if (receives_by("Probe")) MPI_Probe(from, tag, on, &status);
  if (receives_by("Mrecv") || receives_by("Imrecv")) MPI_Mprobe(from, tag, on, &message, &status);
  if (receives_by("Recv") || receives_by("Probe")) {
    MPI_Recv(data, count, type, from, tag, on, &status);
  }
  if (receives_by("Mrecv")) MPI_Mrecv(data, count, type, &message, &status);
  if (receives_by("Imrecv")) MPI_Imrecv(data, count, type, &message, &request);
  if (receives_by("Irecv")) MPI_Irecv(data, count, type, from, tag, on, &request);
  if (receives_by("Recv_init")) MPI_Recv_init(data, count, type, from, tag, on, &request);
  if (receives_by("Sendrecv")) {
    MPI_Sendrecv(NULL, 0, type, nobody, 0, data, count, type, from, tag, on, &status);
  }
  if (receives_by("Precv_init")) {
    MPI_Precv_init(data, 1, count, type, from, tag, on, MPI_INFO_NULL, &request);
  }
  if (strstr(option("receive", ""), "_init")) MPI_Start(&request);
  return request;
}

void finish_several(int count, MPI_Request* requests) {
  int indices[count];
  int done = 0;
  if (waits_by("Waitall")) MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
  for (int index = 0; index < count; index++) {
    if (waits_by("Wait")) MPI_Wait(&requests[index], MPI_STATUS_IGNORE);
    if (waits_by("Waitany")) MPI_Waitany(count, requests, indices, MPI_STATUS_IGNORE);
    if (waits_by("Waitsome")) MPI_Waitsome(count, requests, &done, indices, MPI_STATUSES_IGNORE);
    for (done = 0; waits_by("Test") && !done;) MPI_Test(&requests[index], &done, MPI_STATUS_IGNORE);
  }
  for (int index = 0; index < count; index++) {
    if (requests[index] != MPI_REQUEST_NULL) MPI_Request_free(&requests[index]);
  }
}

void finish(MPI_Request request) { finish_several(1, &request); }
