// The tool interface, before, during and after MPI, in a job of one rank.
//
//     tools [multiple]

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "harness.h"

#define CHECK_DONE(call) CHECK_EQUAL(call, MPI_SUCCESS)

enum { eager_limit = 1000 };

static MPI_T_cvar_handle control(const char* name) {
  int index;
  int count;
  MPI_T_cvar_handle handle;
  CHECK_DONE(MPI_T_cvar_get_index(name, &index));
  CHECK_DONE(MPI_T_cvar_handle_alloc(index, NULL, &handle, &count));
  return handle;
}

/// The file has no name, and lasts as long as the process.
static void choose_a_profile(void) {
  FILE* file = tmpfile();
  CHECK(file != NULL && fputs("tutti-profile 1\nsmallest_piece = 5000\n", file) >= 0);
  CHECK_EQUAL(fflush(file), 0);
  char path[64];
  snprintf(path, sizeof path, "/proc/self/fd/%d", fileno(file));
  CHECK_DONE(MPI_T_cvar_write(control("TUTTI_TUNING_PROFILE"), path));
}

static void write_controls(void) {
  MPI_T_cvar_handle limit = control("TUTTI_EAGER_LIMIT");
  CHECK_EQUAL(MPI_T_cvar_write(limit, &(MPI_Count){-1}), MPI_T_ERR_INVALID);
  CHECK_DONE(MPI_T_cvar_write(limit, &(MPI_Count){eager_limit}));
  CHECK_DONE(MPI_T_cvar_write(control("TUTTI_ALGORITHMS"), "bcast=chain"));
  CHECK_EQUAL(MPI_T_cvar_write(control("TUTTI_REORDER"), &(int){2}), MPI_T_ERR_INVALID);
  CHECK_DONE(MPI_T_cvar_write(control("TUTTI_REORDER"), &(int){1}));
  choose_a_profile();
  MPI_T_cvar_handle stale = limit;
  CHECK_DONE(MPI_T_cvar_handle_free(&limit));
  CHECK(limit == MPI_T_CVAR_HANDLE_NULL);
  CHECK_EQUAL(MPI_T_cvar_write(stale, &(MPI_Count){1}), MPI_T_ERR_INVALID_HANDLE);
}

static void check_controls(void) {
  MPI_Count limit;
  char text[1024];
  int flag = -1;
  MPI_T_cvar_read(control("TUTTI_EAGER_LIMIT"), &limit);
  MPI_T_cvar_read(control("TUTTI_ALGORITHMS"), text);
  MPI_T_cvar_read(control("TUTTI_REORDER"), &flag);
  CHECK(limit == eager_limit && flag == 1);
  CHECK_TEXT(text, "bcast=chain");
  MPI_Count piece;
  MPI_T_cvar_read(control("TUTTI_SMALLEST_PIECE"), &piece);
  CHECK_EQUAL(piece == 5000, getenv("IS_SIMULATED") == NULL);  // A simulation reads no profile.
  CHECK_EQUAL(MPI_T_cvar_write(control("TUTTI_REORDER"), &flag), MPI_T_ERR_CVAR_SET_NEVER);
}

static void check_a_description(void) {
  int index;
  CHECK_EQUAL(MPI_T_cvar_get_index("TUTTI_NOTHING", &index), MPI_T_ERR_INVALID_NAME);
  MPI_T_cvar_get_index("TUTTI_REORDER", &index);
  char name[8];
  int length = sizeof name;
  int scope;
  MPI_Datatype type;
  MPI_T_enum values;
  MPI_T_cvar_get_info(index, name, &length, NULL, &type, &values, NULL, NULL, NULL, &scope);
  CHECK_TEXT(name, "TUTTI_R");
  CHECK(length == sizeof "TUTTI_REORDER" && type == MPI_INT && scope == MPI_T_SCOPE_ALL_EQ);
  int value;
  length = sizeof name;
  MPI_T_enum_get_item(values, 1, &value, name, &length);
  CHECK(value == 1 && strcmp(name, "on") == 0);
  CHECK_EQUAL(MPI_T_enum_get_item(values, 2, &value, NULL, NULL), MPI_T_ERR_INVALID_INDEX);
  CHECK_EQUAL(MPI_T_enum_get_info(MPI_T_ENUM_NULL, &value, NULL, NULL), MPI_T_ERR_INVALID_HANDLE);
}

/// Adds up the control variables, performance variables, events and categories under one.
static void count_members(int category, int totals[4]) {
  int own[4];
  CHECK_DONE(MPI_T_category_get_info(category, NULL, NULL, NULL, NULL, &own[0], &own[1], &own[3]));
  MPI_T_category_get_num_events(category, &own[2]);
  for (int kind = 0; kind < 4; ++kind) totals[kind] += own[kind];
  int children[16];
  MPI_T_category_get_categories(category, LENGTH(children), children);
  for (int child = 0; child < own[3]; ++child) count_members(children[child], totals);
}

static void check_that_all_is_in_a_category(void) {
  int root;
  int totals[4] = {0, 0, 0, 1};
  int expected[4];
  MPI_T_category_get_index("tutti", &root);
  count_members(root, totals);
  MPI_T_cvar_get_num(&expected[0]);
  MPI_T_pvar_get_num(&expected[1]);
  MPI_T_event_get_num(&expected[2]);
  MPI_T_category_get_num(&expected[3]);
  CHECK_INTS(totals, expected[0], expected[1], expected[2], expected[3]);
}

static MPI_T_pvar_session session;

static MPI_T_pvar_handle gauge(const char* name, int variable_class) {
  int index;
  int count;
  MPI_T_pvar_handle handle;
  CHECK_DONE(MPI_T_pvar_get_index(name, variable_class, &index));
  CHECK_DONE(MPI_T_pvar_handle_alloc(session, index, NULL, &handle, &count));
  return handle;
}

static long long reading(MPI_T_pvar_handle handle) {
  unsigned long long value;
  CHECK_DONE(MPI_T_pvar_read(session, handle, &value));
  return (long long)value;
}

static long long level(const char* name) { return reading(gauge(name, MPI_T_PVAR_CLASS_LEVEL)); }

/// A message to this rank itself, which arrives before its receive.
static MPI_Request send_early(int bytes, int tag) {
  static const char data[2 * eager_limit];
  MPI_Request request;
  MPI_Isend(data, bytes, MPI_BYTE, 0, tag, MPI_COMM_SELF, &request);
  MPI_Probe(0, tag, MPI_COMM_SELF, MPI_STATUS_IGNORE);
  return request;
}

static void receive_late(MPI_Request send) {
  char data[2 * eager_limit];
  MPI_Recv(data, sizeof data, MPI_BYTE, 0, MPI_ANY_TAG, MPI_COMM_SELF, MPI_STATUS_IGNORE);
  MPI_Wait(&send, MPI_STATUS_IGNORE);
}

static void check_queues(void) {
  MPI_Request sends[] = {send_early(eager_limit, 1), send_early(eager_limit + 1, 2)};
  MPI_Request receives[2];
  for (int index = 0; index < 2; ++index)
    MPI_Irecv(NULL, 0, MPI_INT, 0, 3, MPI_COMM_SELF, &receives[index]);
  CHECK_EQUAL(level("unexpected_queue_length"), 2);
  CHECK_EQUAL(level("unexpected_queue_bytes"), eager_limit);
  CHECK_EQUAL(level("posted_queue_length"), 2);
  CHECK_EQUAL(level("pending_sends"), 1);
  CHECK_EQUAL(level("requests"), 4);
  for (int index = 0; index < 2; ++index) {
    MPI_Cancel(&receives[index]);
    MPI_Wait(&receives[index], MPI_STATUS_IGNORE);
    receive_late(sends[index]);
  }
  CHECK_EQUAL(level("unexpected_queue_length") + level("posted_queue_length") + level("requests"),
              0);
}

static void check_counters(void) {
  MPI_T_pvar_handle bytes = gauge("rendezvous_bytes", MPI_T_PVAR_CLASS_AGGREGATE);
  MPI_T_pvar_handle packets = gauge("shared_memory_packets_sent", MPI_T_PVAR_CLASS_COUNTER);
  receive_late(send_early(1100, 0));
  CHECK_DONE(MPI_T_pvar_start(session, MPI_T_PVAR_ALL_HANDLES));
  receive_late(send_early(8, 0));
  CHECK(reading(bytes) == 0 && reading(packets) == 1);
  receive_late(send_early(1200, 0));
  MPI_T_pvar_stop(session, bytes);
  receive_late(send_early(1300, 0));
  unsigned long long value;
  MPI_T_pvar_readreset(session, bytes, &value);
  CHECK(value == 1200 && reading(bytes) == 0);
  MPI_T_pvar_write(session, packets, &value);
  CHECK_EQUAL(reading(packets), 1200);

  MPI_T_pvar_handle peers = gauge("peers", MPI_T_PVAR_CLASS_LEVEL);
  CHECK_EQUAL(MPI_T_pvar_stop(session, peers), MPI_T_ERR_PVAR_NO_STARTSTOP);
  CHECK_EQUAL(MPI_T_pvar_reset(session, peers), MPI_T_ERR_PVAR_NO_WRITE);
  MPI_T_pvar_session other;
  MPI_T_pvar_session_create(&other);
  CHECK_EQUAL(MPI_T_pvar_read(other, peers, &value), MPI_T_ERR_INVALID_HANDLE);
  MPI_T_pvar_session_free(&other);
  CHECK_EQUAL(MPI_T_pvar_read(other, peers, &value), MPI_T_ERR_INVALID_SESSION);
}

typedef struct {
  int events;
  MPI_Count elements[3];
  MPI_Count dropped;
  bool freed;
} Log;

static void log_event(MPI_T_event_instance event, MPI_T_event_registration registration,
                      MPI_T_cb_safety safety, void* state) {
  (void)registration, (void)safety;
  Log* log = state;
  ++log->events;
  MPI_Count first;
  MPI_Count times[2];
  CHECK_DONE(MPI_T_event_copy(event, log->elements));
  CHECK_DONE(MPI_T_event_read(event, 0, &first));
  CHECK_DONE(MPI_T_event_get_timestamp(event, &times[0]));
  CHECK_DONE(MPI_T_source_get_timestamp(0, &times[1]));
  CHECK(first == log->elements[0] && times[0] <= times[1]);
}

static void log_dropped(MPI_Count count, MPI_T_event_registration registration, int source,
                        MPI_T_cb_safety safety, void* state) {
  (void)registration, (void)source, (void)safety;
  ((Log*)state)->dropped += count;
}

static void log_free(MPI_T_event_registration registration, MPI_T_cb_safety safety, void* state) {
  (void)registration, (void)safety;
  ((Log*)state)->freed = true;
}

static MPI_T_event_registration follow(const char* name, MPI_T_cb_safety safety, Log* log) {
  int index;
  MPI_T_event_registration registration;
  CHECK_DONE(MPI_T_event_get_index(name, &index));
  CHECK_DONE(MPI_T_event_handle_alloc(index, NULL, MPI_INFO_NULL, &registration));
  CHECK_DONE(MPI_T_event_register_callback(registration, safety, MPI_INFO_NULL, log, log_event));
  CHECK_DONE(MPI_T_event_set_dropped_handler(registration, log_dropped));
  return registration;
}

/// `early` has been followed since before MPI_Init.
static void check_message_events(MPI_T_event_registration registration, Log* early) {
  Log unsafe = {0};
  MPI_T_event_registration careless = follow("unexpected_message", MPI_T_CB_REQUIRE_NONE, &unsafe);
  receive_late(send_early(12, 34));
  CHECK(early->events == 1 && early->elements[1] == 34 && early->elements[2] == 12);
  CHECK_DONE(MPI_T_event_handle_free(registration, early, log_free));
  receive_late(send_early(1, 0));
  CHECK(early->freed && early->events == 1);
  MPI_T_event_handle_free(careless, NULL, NULL);
  CHECK(unsafe.events == 0 && unsafe.dropped == 2);
}

static void check_object_events(void) {
  static Log logs[3];
  follow("communicator_created", MPI_T_CB_REQUIRE_THREAD_SAFE, &logs[0]);
  follow("communicator_freed", MPI_T_CB_REQUIRE_THREAD_SAFE, &logs[1]);
  follow("error_raised", MPI_T_CB_REQUIRE_THREAD_SAFE, &logs[2]);
  MPI_Comm comm = forgiving_world();
  CHECK(logs[0].elements[0] == MPI_Comm_toint(comm) && logs[0].elements[1] == size_of(comm));
  CHECK_EQUAL(level("communicators"), 1);
  MPI_Send(NULL, 0, MPI_INT, 0, -5, comm);
  MPI_Comm_free(&comm);
  CHECK(logs[1].elements[0] == logs[0].elements[0] && logs[2].elements[0] == MPI_ERR_TAG);
  CHECK(logs[0].events == 1 && logs[1].events == 1 && logs[2].events == 1);
}

int main(int argc, char** argv) {
  const int required =
      argc > 1 && strcmp(argv[1], "multiple") == 0 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
  int number;
  CHECK_EQUAL(MPI_T_cvar_get_num(&number), MPI_T_ERR_NOT_INITIALIZED);
  CHECK_DONE(MPI_T_init_thread(required, &number));
  CHECK_EQUAL(number, required);
  write_controls();
  CHECK_DONE(MPI_T_finalize());
  CHECK_EQUAL(MPI_T_finalize(), MPI_T_ERR_NOT_INITIALIZED);

  MPI_T_init_thread(required, &number);
  CHECK_EQUAL(MPI_T_pvar_get_num(NULL), MPI_T_ERR_INVALID);
  check_a_description();
  check_that_all_is_in_a_category();
  MPI_T_pvar_session_create(&session);
  CHECK_EQUAL(level("peers"), 0);
  Log early = {0};
  MPI_T_event_registration registration =
      follow("unexpected_message", MPI_T_CB_REQUIRE_THREAD_SAFE, &early);

  MPI_Init(NULL, NULL);
  check_controls();
  check_message_events(registration, &early);
  check_queues();
  check_counters();
  check_object_events();
  MPI_Finalize();

  check_controls();
  CHECK_EQUAL(level("peers"), 1);
  CHECK_DONE(MPI_T_finalize());
  return EXIT_SUCCESS;
}
