// Steps in which all ranks of an intracommunicator send in one pattern.

#include <string.h>

#include "buffers.h"

/// Each rank sends to the one `distance` ahead.
typedef struct {
  int to;
  int from;
  Unit unit;
  int items;
  uint64_t key;
} Ring;

static Ring choose_ring(const Party* party, int most_bytes) {
  const int distance = below(&common, party->size);
  Ring ring = {.to = ahead(party, distance), .from = ahead(party, -distance)};
  ring.unit = choose_unit(&common);
  ring.items = choose_items(&common, ring.unit, most_bytes);
  ring.key = draw(&common);
  return ring;
}

/// The root takes messages from any source with any tag, and each sender's come in order.
void step_funnel(const Party* party) {
  const int root = below(&common, party->size);
  const int each = 1 + below(&common, 8);
  const Ring ring = choose_ring(party, 70 << 10);
  int seen[most_ranks] = {0};
  const int turns = party->rank == root ? each * (party->size - 1) : each;
  for (int turn = 0; turn < turns; turn++) {
    Buffer buffer = choose_buffer(ring.unit, ring.items);
    dawdle();
    if (party->rank == root) {
      MPI_Status status;
      MPI_Recv(WHOLE(buffer), MPI_ANY_SOURCE, MPI_ANY_TAG, party->comm, &status);
      const int source = status.MPI_SOURCE;
      REQUIRE(source >= 0 && source < party->size && status.MPI_TAG == first_tag + seen[source]);
      expect(&buffer, 0, ring.items, mix(ring.key + source, seen[source]++));
    } else {
      fill(&buffer, 0, ring.items, mix(ring.key + party->rank, turn));
      MPI_Send(WHOLE(buffer), root, first_tag + turn, party->comm);
    }
    retire(&buffer);
  }
  // Keeps the messages of later steps from those wildcards.
  MPI_Barrier(party->comm);
}

/// A receive that nothing fits is legal if it is cancelled.
static void cancel_a_receive(const Party* party) {
  int nothing = 0;
  MPI_Request request;
  MPI_Status status;
  MPI_Irecv(&nothing, 1, MPI_INT, MPI_ANY_SOURCE, first_tag + 1, party->comm, &request);
  MPI_Cancel(&request);
  complete(1, &request, &status);
  int cancelled = 0;
  MPI_Test_cancelled(&status, &cancelled);
  REQUIRE(cancelled && nothing == 0);
}

void step_shift(const Party* party) {
  Ring ring = choose_ring(party, 300 << 10);
  const bool has_ends = one_in(&common, 3);
  if (has_ends && ring.to < party->rank) ring.to = MPI_PROC_NULL;
  if (has_ends && ring.from > party->rank) ring.from = MPI_PROC_NULL;
  const int way = below(&own, 4);
  const bool replaces = way >= 2;
  Buffer out = choose_buffer(ring.unit, ring.items);
  Buffer in = choose_buffer(ring.unit, ring.items);
  fill(&out, 0, ring.items, ring.key + party->rank);
  if (ring.from != MPI_PROC_NULL)
    expect(replaces ? &out : &in, 0, ring.items, ring.key + ring.from);

  const int tag = first_tag;
  const MPI_Comm comm = party->comm;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Status status;
  dawdle();
  if (way == 0) MPI_Sendrecv(WHOLE(out), ring.to, tag, WHOLE(in), ring.from, tag, comm, &status);
  if (way == 1) MPI_Isendrecv(WHOLE(out), ring.to, tag, WHOLE(in), ring.from, tag, comm, &request);
  if (way == 2) MPI_Sendrecv_replace(WHOLE(out), ring.to, tag, ring.from, tag, comm, &status);
  if (way == 3) MPI_Isendrecv_replace(WHOLE(out), ring.to, tag, ring.from, tag, comm, &request);
  if (way % 2 == 1) complete(1, &request, &status);
  REQUIRE(status.MPI_SOURCE == ring.from);
  retire(&out);
  retire(&in);
  if (one_in(&own, 3)) cancel_a_receive(party);
}

/// One array has several receives and a send in flight, each on a lane of its own. All sends read
/// the same lane.
void step_interleaved(const Party* party) {
  enum { most_lanes = 4 };
  const Ring ring = choose_ring(party, 70 << 10);
  const int lanes = 1 + below(&common, most_lanes);
  const Shape shape = spread_shape(ring.unit, ring.items, lanes + 1);
  Buffer buffer = make_buffer(shape, shape.span);
  MPI_Datatype column;
  MPI_Type_vector(ring.items, 1, lanes + 1, type_of(ring.unit), &column);
  MPI_Type_commit(&column);
  fill(&buffer, 0, ring.items, ring.key + party->rank);
  MPI_Request requests[2 * most_lanes];
  MPI_Request* next = requests;
  for (int lane = 1; lane <= lanes; lane++) {
    const int distance = lane % party->size;
    const int from = ahead(party, -distance);
    void* place = ring.items > 0 ? slot_in(&buffer, lane) : buffer.memory;
    expect(&buffer, lane, ring.items, ring.key + from);
    MPI_Isend(WHOLE(buffer), ahead(party, distance), first_tag + lane, party->comm, next++);
    dawdle();
    MPI_Irecv(place, 1, column, from, first_tag + lane, party->comm, next++);
  }
  MPI_Type_free(&column);
  complete(2 * lanes, requests, MPI_STATUSES_IGNORE);
  retire(&buffer);
}

/// The send buffer changes between the starts.
void step_persistent(const Party* party) {
  const Ring ring = choose_ring(party, 140 << 10);
  Buffer out = choose_buffer(ring.unit, ring.items);
  Buffer in = choose_buffer(ring.unit, ring.items);
  MPI_Request requests[2];
  MPI_Send_init(WHOLE(out), ring.to, first_tag, party->comm, &requests[0]);
  MPI_Recv_init(WHOLE(in), ring.from, first_tag, party->comm, &requests[1]);
  for (int turn = below(&common, 6); turn > 0; turn--) {
    fill(&out, 0, ring.items, mix(ring.key + party->rank, turn));
    expect(&in, 0, ring.items, mix(ring.key + ring.from, turn));
    dawdle();
    MPI_Startall(2, requests);
    complete(2, requests, MPI_STATUSES_IGNORE);
    verify(&in);
  }
  MPI_Request_free(&requests[0]);
  MPI_Request_free(&requests[1]);
  retire(&out);
  retire(&in);
}

/// Each partition is written after the start, while others are in flight.
static void send_partitions(Buffer* out, int partitions, uint64_t key, MPI_Request request) {
  const int first = below(&own, partitions);
  for (int turn = 0; turn < partitions; turn++) {
    const int partition = (first + turn) % partitions;
    fill(out, partition * out->shape.span, out->shape.items, mix(key, partition));
    dawdle();
    MPI_Pready(partition, request);
  }
}

void step_partitioned(const Party* party) {
  const Ring ring = choose_ring(party, 70 << 10);
  const int partitions = 2 + 2 * below(&common, 3);
  const int joined = 1 + below(&own, 2);
  const Shape sent = choose_shape(&own, ring.unit, ring.items);
  const Shape received = choose_shape(&own, ring.unit, ring.items);
  Buffer out = make_buffer(sent, partitions * sent.span);
  Buffer in = make_buffer(received, partitions * received.span);
  MPI_Request requests[2];
  MPI_Psend_init(out.memory, partitions, sent.count, sent.type, ring.to, first_tag, party->comm,
                 MPI_INFO_NULL, &requests[0]);
  MPI_Precv_init(in.memory, partitions / joined, received.count * joined, received.type, ring.from,
                 first_tag, party->comm, MPI_INFO_NULL, &requests[1]);
  for (int turn = below(&common, 3); turn >= 0; turn--) {
    MPI_Startall(2, requests);
    send_partitions(&out, partitions, mix(ring.key + party->rank, turn), requests[0]);
    for (int arrived = !one_in(&own, 4), polls = 0; !arrived; rest(&polls)) {
      MPI_Parrived(requests[1], 0, &arrived);
    }
    complete(2, requests, MPI_STATUSES_IGNORE);
    for (int partition = 0; partition < partitions; partition++) {
      const uint64_t key = mix(mix(ring.key + ring.from, turn), partition);
      expect(&in, partition * received.span, ring.items, key);
    }
    verify(&in);
  }
  MPI_Request_free(&requests[0]);
  MPI_Request_free(&requests[1]);
  retire(&out);
  retire(&in);
}

static int send_from_finalize(MPI_Comm comm, int key, void* value, void* state) {
  (void)comm, (void)key, (void)value;
  const Party* party = state;
  sleep_for(take_dawdling());
  MPI_Send(&party->rank, 1, MPI_INT, party->rank - 1, first_tag + 1, party->comm);
  return MPI_SUCCESS;
}

/// Each odd rank enters MPI_Finalize with a buffered message under way, and sends another from a
/// callback there. The rank before it waits for both.
void step_farewell(const Party* party) {
  static char letter[100 << 10];
  static char space[sizeof letter + MPI_BSEND_OVERHEAD];
  if (party->rank % 2 == 1) {
    memset(letter, party->rank, sizeof letter);
    MPI_Buffer_attach(space, sizeof space);
    MPI_Bsend(letter, sizeof letter, MPI_CHAR, party->rank - 1, first_tag, party->comm);
    int key = MPI_KEYVAL_INVALID;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, send_from_finalize, &key, (void*)party);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    MPI_Comm_free_keyval(&key);
    return;
  }
  sleep_for(take_dawdling());
  const int from = party->rank + 1;
  if (from == party->size) return;
  int sender = -1;
  MPI_Recv(letter, sizeof letter, MPI_CHAR, from, first_tag, party->comm, MPI_STATUS_IGNORE);
  MPI_Recv(&sender, 1, MPI_INT, from, first_tag + 1, party->comm, MPI_STATUS_IGNORE);
  REQUIRE(sender == from && letter[0] == from &&
          memcmp(letter, letter + 1, sizeof letter - 1) == 0);
}
