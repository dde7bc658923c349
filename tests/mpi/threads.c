// The thread levels. All cases but the last two adapt to the level that --threads asks for.

#include <pthread.h>
#include <stdatomic.h>

#include "buffers.h"

enum { thread_count = 4 };

typedef struct {
  void (*body)(int thread, MPI_Comm comm);
  int thread;
  MPI_Comm comm;
} Work;

static void* do_work(void* argument) {
  const Work* work = argument;
  int is_main;
  MPI_Is_thread_main(&is_main);
  CHECK(!is_main);
  work->body(work->thread, work->comm);
  return NULL;
}

/// Gives each thread a communicator of its own. Below MPI_THREAD_MULTIPLE the threads take turns,
/// and below MPI_THREAD_SERIALIZED the main thread does their work.
static void run_threads(void (*body)(int thread, MPI_Comm comm)) {
  Work work[thread_count];
  pthread_t threads[thread_count];
  const int level = requested_thread_level;
  for (int thread = 0; thread < thread_count; ++thread) {
    work[thread] = (Work){.body = body, .thread = thread};
    MPI_Comm_dup(MPI_COMM_WORLD, &work[thread].comm);
  }
  for (int thread = 0; thread < thread_count; ++thread) {
    if (level < MPI_THREAD_SERIALIZED) {
      body(thread, work[thread].comm);
    } else {
      CHECK_EQUAL(pthread_create(&threads[thread], NULL, do_work, &work[thread]), 0);
      if (level < MPI_THREAD_MULTIPLE) pthread_join(threads[thread], NULL);
    }
  }
  for (int thread = 0; thread < thread_count; ++thread) {
    if (level == MPI_THREAD_MULTIPLE) pthread_join(threads[thread], NULL);
    MPI_Comm_free(&work[thread].comm);
  }
}

TEST(the_level_is_granted) {
  int level;
  int is_main;
  MPI_Query_thread(&level);
  MPI_Is_thread_main(&is_main);
  CHECK(level >= requested_thread_level && is_main);
}

static void exchange_messages(int thread, MPI_Comm comm) {
  (void)comm;
  for (int round = 0; round < 300; ++round) {
    const int bytes = round % 30 == 0 ? 300000 : round * 7;
    const int seed = round * thread_count + thread;
    unsigned char* message = new_buffer(bytes);
    unsigned char* received = new_buffer(bytes);
    write_pattern(message, bytes, seed);
    MPI_Request request;
    (round % 3 ? MPI_Isend : MPI_Issend)(message, bytes, MPI_BYTE, next_rank, thread,
                                         MPI_COMM_WORLD, &request);
    MPI_Recv(received, bytes, MPI_BYTE, previous_rank, thread, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK_MESSAGE(received, bytes, seed);
    free_buffer(message, bytes);
    free_buffer(received, bytes);
  }
}

TEST(messages_on_one_communicator) { run_threads(exchange_messages); }

enum { shared_messages = 500 };
static _Atomic int times_received[thread_count * shared_messages];

static void compete_for_messages(int thread, MPI_Comm comm) {
  (void)comm;
  for (int round = 0; round < shared_messages; ++round) {
    const int number = thread * shared_messages + round;
    MPI_Request request;
    MPI_Isend(&number, 1, MPI_INT, next_rank, number, MPI_COMM_WORLD, &request);
    MPI_Message message;
    MPI_Status status;
    int received;
    MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &message, &status);
    MPI_Mrecv(&received, 1, MPI_INT, &message, MPI_STATUS_IGNORE);
    CHECK_EQUAL(received, status.MPI_TAG);
    ++times_received[received];
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
}

TEST(matched_probes_give_each_message_to_one_thread) {
  run_threads(compete_for_messages);
  for (int number = 0; number < LENGTH(times_received); ++number)
    CHECK_EQUAL(times_received[number], 1);
}

static void reduce_repeatedly(int thread, MPI_Comm comm) {
  enum { longest = 20000 };
  int* values = (int*)new_buffer(longest * sizeof(int));
  for (int round = 0; round < 200; ++round) {
    const int count = round % 20 == 0 ? longest : 1;
    for (int index = 0; index < count; ++index) values[index] = thread + round + index;
    MPI_Request request = MPI_REQUEST_NULL;
    round % 3 ? MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_INT, MPI_SUM, comm)
              : MPI_Iallreduce(MPI_IN_PLACE, values, count, MPI_INT, MPI_SUM, comm, &request);
    MPI_Barrier(comm);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (int index = 0; index < count; ++index)
      CHECK(values[index] == (thread + round + index) * world_size);
  }
  free_buffer(values, longest * sizeof(int));
}

TEST(collectives_on_a_communicator_each) { run_threads(reduce_repeatedly); }

static void make_and_free_objects(int thread, MPI_Comm comm) {
  for (int round = 0; round < 100; ++round) {
    MPI_Comm child;
    round % 2 ? MPI_Comm_dup(comm, &child) : MPI_Comm_split(comm, 0, 0, &child);
    MPI_Datatype type;
    MPI_Type_vector(2, 1, 2, MPI_INT, &type);
    MPI_Type_commit(&type);
    int received[2];
    MPI_Sendrecv((int[]){thread, -1, round}, 1, type, next_rank, 0, received, 2, MPI_INT,
                 MPI_ANY_SOURCE, 0, child, MPI_STATUS_IGNORE);
    CHECK_INTS(received, thread, round);
    MPI_Type_free(&type);
    MPI_Comm_free(&child);
  }
}

TEST(communicators_and_datatypes_made_side_by_side) { run_threads(make_and_free_objects); }

static void send_buffered(int thread, MPI_Comm comm) {
  enum { bytes = 70 * kibibyte };
  // The other threads share the process's buffer.
  const bool own_buffer = thread % 2;
  if (own_buffer) MPI_Comm_attach_buffer(comm, MPI_BUFFER_AUTOMATIC, 0);
  unsigned char* buffer = new_buffer(bytes);
  for (int round = 0; round < 20; ++round) {
    write_pattern(buffer, bytes, thread + round);
    MPI_Bsend(buffer, bytes, MPI_BYTE, next_rank, 0, comm);
    write_pattern(buffer, bytes, -1);
    MPI_Recv(buffer, bytes, MPI_BYTE, previous_rank, 0, comm, MPI_STATUS_IGNORE);
    CHECK_MESSAGE(buffer, bytes, thread + round);
    if (own_buffer) MPI_Comm_flush_buffer(comm);
  }
  // Not sooner, as it waits for other threads' messages, whose receivers might be flushing too.
  MPI_Buffer_flush();
  free_buffer(buffer, bytes);
}

TEST(buffered_sends_from_shared_and_own_buffers) {
  void* address;
  int size;
  MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
  run_threads(send_buffered);
  MPI_Buffer_detach(&address, &size);
}

static void add_and_remove_errors(int thread, MPI_Comm comm) {
  (void)comm;
  const char* words = (const char* [thread_count]){"north", "east", "south", "west"}[thread];
  for (int round = 0; round < 100; ++round) {
    int error_class;
    int code;
    MPI_Add_error_class(&error_class);
    MPI_Add_error_code(error_class, &code);
    MPI_Add_error_string(code, words);
    char text[MPI_MAX_ERROR_STRING];
    int length;
    MPI_Error_string(code, text, &length);
    CHECK_TEXT(text, words);
    CHECK_ERROR(code, error_class);
    MPI_Remove_error_string(code);
    MPI_Remove_error_code(code);
    MPI_Remove_error_class(error_class);
  }
}

TEST(error_classes_added_and_removed_side_by_side) { run_threads(add_and_remove_errors); }

static void count_event(MPI_T_event_instance event, MPI_T_event_registration registration,
                        MPI_T_cb_safety safety, void* count) {
  (void)event, (void)registration, (void)safety;
  atomic_fetch_add((atomic_int*)count, 1);
}

/// The thread's own packets and events are the least that it can see.
static void watch_own_messages(int thread, MPI_Comm comm) {
  enum { rounds = 50 };
  int index;
  int count;
  CHECK_EQUAL(MPI_T_init_thread(requested_thread_level, &count), MPI_SUCCESS);
  MPI_T_pvar_session session;
  MPI_T_pvar_handle packets;
  MPI_T_pvar_session_create(&session);
  MPI_T_pvar_get_index("shared_memory_packets_sent", MPI_T_PVAR_CLASS_COUNTER, &index);
  MPI_T_pvar_handle_alloc(session, index, NULL, &packets, &count);
  MPI_T_pvar_start(session, packets);
  atomic_int events = 0;
  MPI_T_event_registration registration;
  MPI_T_event_get_index("unexpected_message", &index);
  MPI_T_event_handle_alloc(index, NULL, MPI_INFO_NULL, &registration);
  MPI_T_event_register_callback(registration, MPI_T_CB_REQUIRE_THREAD_SAFE, MPI_INFO_NULL, &events,
                                count_event);
  for (unsigned round = 1; round <= rounds; ++round) {
    MPI_Request request;
    MPI_Isend(NULL, 0, MPI_INT, world_rank, thread, comm, &request);
    MPI_Probe(world_rank, thread, comm, MPI_STATUS_IGNORE);
    MPI_Recv(NULL, 0, MPI_INT, world_rank, thread, comm, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    unsigned long long sent = 0;
    MPI_T_pvar_read(session, packets, &sent);
    CHECK(sent >= round);
  }
  MPI_T_event_handle_free(registration, NULL, NULL);
  CHECK(events >= rounds);
  MPI_T_pvar_session_free(&session);
  CHECK_EQUAL(MPI_T_finalize(), MPI_SUCCESS);
}

TEST(a_tool_on_each_thread) { run_threads(watch_own_messages); }

static MPI_Comm release_comm;

/// The first threads block, each in another call, until the last has done a lot of other work.
static void block_or_work(int thread, MPI_Comm comm) {
  int value = -1;
  if (thread == 0) {
    MPI_Recv(&value, 1, MPI_INT, world_rank, 0, release_comm, MPI_STATUS_IGNORE);
    CHECK_EQUAL(value, world_rank);
  } else if (thread == 1) {
    MPI_Ssend(&world_rank, 1, MPI_INT, next_rank, 1, release_comm);
  } else if (thread == 2) {
    if (world_rank != 0) MPI_Bcast(&value, 1, MPI_INT, 0, release_comm);
    if (world_rank != 0) CHECK_EQUAL(value, world_size - 1);
  } else {
    reduce_repeatedly(thread, comm);
    MPI_Send(&world_rank, 1, MPI_INT, world_rank, 0, release_comm);
    MPI_Recv(&value, 1, MPI_INT, previous_rank, 1, release_comm, MPI_STATUS_IGNORE);
    CHECK_EQUAL(value, previous_rank);
    if (world_rank == 0) MPI_Bcast(&value, 1, MPI_INT, 0, release_comm);
  }
}

TEST(a_blocked_thread_does_not_stop_the_others) {
  CHECK_EQUAL(requested_thread_level, MPI_THREAD_MULTIPLE);
  MPI_Comm_dup(MPI_COMM_WORLD, &release_comm);
  run_threads(block_or_work);
  MPI_Comm_free(&release_comm);
}

static void* ask_for_rank(void* rank) {
  MPI_Comm_rank(MPI_COMM_WORLD, rank);
  return NULL;
}

static void await_a_calling_thread(void) {
  pthread_t thread;
  int rank = -1;
  CHECK_EQUAL(pthread_create(&thread, NULL, ask_for_rank, &rank), 0);
  pthread_join(thread, NULL);
  CHECK_EQUAL(rank, world_rank);
}

static void keep_left(void* in, void* inout, int* count, MPI_Datatype* type) {
  (void)count, (void)type;
  await_a_calling_thread();
  *(int*)inout = *(const int*)in;
}

static int delete_slowly(MPI_Comm comm, int key, void* value, void* state) {
  (void)comm, (void)key, (void)value, (void)state;
  await_a_calling_thread();
  return MPI_SUCCESS;
}

// As a callback written in Python waits for the thread that holds the interpreter's lock.
TEST(a_callback_may_wait_for_a_thread_that_calls_mpi) {
  MPI_Op op;
  int value = world_rank;
  MPI_Op_create(keep_left, 0, &op);
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, op, MPI_COMM_WORLD);
  CHECK_EQUAL(value, 0);
  MPI_Op_free(&op);
  int key;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, delete_slowly, &key, NULL);
  MPI_Comm_set_attr(MPI_COMM_WORLD, key, NULL);
  MPI_Comm_delete_attr(MPI_COMM_WORLD, key);
  MPI_Comm_free_keyval(&key);
}
