// A list of messages between random ranks. Each rank takes its ends of them in the order of the
// list, so the first one that is unfinished can always go on, even if both its calls block.

#include <stdlib.h>

#include "buffers.h"

enum { most_messages = tags_per_step / 2, most_ends = 2 * most_messages };

typedef enum { standard, synchronous, buffered, ready, modes } Mode;
typedef enum { blocking, nonblocking, persistent, forms } Form;

typedef struct {
  int source;
  int destination;
  int tag;  ///< The next one tells the sender of a ready send that the receive is posted.
  Unit unit;
  int items;
  Mode mode;
  uint64_t key;
} Message;

/// One end of a message on this rank.
typedef struct {
  Message message;
  bool receives;
  Buffer buffer;
  char* packed;  ///< Goes as MPI_PACKED in place of the buffer, if set.
  void* address;
  int count;
  MPI_Datatype type;
  MPI_Status status;
} End;

typedef struct {
  const Party* party;
  bool frees_requests;
  int count;
  End ends[most_ends];
  MPI_Request requests[most_ends];
} Exchange;

typedef int Send(const void*, int, MPI_Datatype, int, int, MPI_Comm);
typedef int Begin(const void*, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request*);
static Send* const sends[modes] = {MPI_Send, MPI_Ssend, MPI_Bsend, MPI_Rsend};
static Begin* const starts[modes] = {MPI_Isend, MPI_Issend, MPI_Ibsend, MPI_Irsend};
static Begin* const inits[modes] = {MPI_Send_init, MPI_Ssend_init, MPI_Bsend_init, MPI_Rsend_init};

static Message choose_message(const Party* party, int index) {
  Message message = {.tag = first_tag + 2 * index};
  message.source = below(&common, id_count(party));
  message.destination = below(&common, id_count(party));
  if (party->inter) {
    const int first_size = party->second ? party->peers : party->size;
    message.destination = message.source < first_size
                              ? first_size + message.destination % (id_count(party) - first_size)
                              : message.destination % first_size;
  }
  message.unit = choose_unit(&common);
  message.items = choose_items(&common, message.unit, 1 << 20);
  message.mode = one_in(&common, 3) ? standard : below(&common, modes);
  if (message.source == message.destination && message.mode == ready) message.mode = standard;
  message.key = draw(&common);
  return message;
}

static End* add_end(Exchange* exchange, const Message* message, bool receives) {
  exchange->requests[exchange->count] = MPI_REQUEST_NULL;
  End* end = &exchange->ends[exchange->count++];
  *end = (End){.message = *message, .receives = receives};
  const bool packs = one_in(&own, 6);
  // A message may be shorter than its receive.
  const int spare = receives && !packs && one_in(&own, 4) ? below(&own, 20) : 0;
  end->buffer = choose_buffer(message->unit, message->items + spare);
  (receives ? expect : fill)(&end->buffer, 0, message->items, message->key);
  end->address = end->buffer.memory;
  end->count = end->buffer.shape.count;
  end->type = end->buffer.shape.type;
  if (!packs) return end;

  const MPI_Comm comm = exchange->party->comm;
  MPI_Pack_size(end->buffer.shape.count, end->type, comm, &end->count);
  end->address = end->packed = malloc(end->count + 1);
  end->type = MPI_PACKED;
  if (!receives) {
    int position = 0;
    MPI_Pack(WHOLE(end->buffer), end->packed, end->count, &position, comm);
    end->count = position;
  }
  return end;
}

static void send_end(Exchange* exchange, const Message* message) {
  const MPI_Comm comm = exchange->party->comm;
  const int to = rank_of(exchange->party, message->destination);
  const End* end = add_end(exchange, message, false);
  MPI_Request* request = &exchange->requests[exchange->count - 1];
  Form form = below(&own, forms);
  if (form == blocking && message->source == message->destination) form = nonblocking;
  if (message->mode == ready) {
    MPI_Recv(NULL, 0, MPI_BYTE, to, message->tag + 1, comm, MPI_STATUS_IGNORE);
  }
  dawdle();
  if (form == blocking) {
    sends[message->mode](end->address, end->count, end->type, to, message->tag, comm);
    return;
  }
  Begin* const begin = (form == persistent ? inits : starts)[message->mode];
  begin(end->address, end->count, end->type, to, message->tag, comm, request);
  if (form == persistent) MPI_Start(request);
  if (exchange->frees_requests && one_in(&own, 2)) MPI_Request_free(request);
}

static void verify_status(const Party* party, const End* end, const MPI_Status* status) {
  REQUIRE(status->MPI_SOURCE == rank_of(party, end->message.source));
  REQUIRE(status->MPI_TAG == end->message.tag);
  int items = 0;
  MPI_Get_count(status, type_of(end->message.unit), &items);
  REQUIRE(items == end->message.items);
}

/// Gives the message if the probe took it, or else MPI_MESSAGE_NULL.
static MPI_Message probe(const Party* party, const End* end, int from, int tag) {
  MPI_Message taken = MPI_MESSAGE_NULL;
  MPI_Status status;
  const int way = below(&own, 6);
  if (way < 2) MPI_Probe(from, tag, party->comm, &status);
  if (way == 2 || way == 3) MPI_Mprobe(from, tag, party->comm, &taken, &status);
  for (int found = way < 4, polls = 0; !found; rest(&polls)) {
    if (way == 4) MPI_Iprobe(from, tag, party->comm, &found, &status);
    if (way == 5) MPI_Improbe(from, tag, party->comm, &found, &taken, &status);
  }
  verify_status(party, end, &status);
  dawdle();
  return taken;
}

static void receive_end(Exchange* exchange, const Message* message) {
  const MPI_Comm comm = exchange->party->comm;
  const int source = rank_of(exchange->party, message->source);
  End* end = add_end(exchange, message, true);
  MPI_Request* request = &exchange->requests[exchange->count - 1];
  // Either wildcard alone still fits one message: tags are unique, and none overtakes another.
  const int wildcard = below(&own, 4);
  const int from = wildcard == 0 ? MPI_ANY_SOURCE : source;
  const int tag = wildcard == 1 ? MPI_ANY_TAG : message->tag;
  Form form = below(&own, forms);
  if (form == blocking && message->mode == ready) form = nonblocking;
  dawdle();
  MPI_Message taken = MPI_MESSAGE_NULL;
  if (message->mode != ready && one_in(&own, 4)) taken = probe(exchange->party, end, from, tag);

  if (taken != MPI_MESSAGE_NULL && form == blocking) {
    MPI_Mrecv(end->address, end->count, end->type, &taken, &end->status);
  } else if (taken != MPI_MESSAGE_NULL) {
    MPI_Imrecv(end->address, end->count, end->type, &taken, request);
  } else if (form == blocking) {
    MPI_Recv(end->address, end->count, end->type, from, tag, comm, &end->status);
  } else if (form == nonblocking) {
    MPI_Irecv(end->address, end->count, end->type, from, tag, comm, request);
  } else {
    MPI_Recv_init(end->address, end->count, end->type, from, tag, comm, request);
    MPI_Start(request);
  }
  if (message->mode == ready) MPI_Send(NULL, 0, MPI_BYTE, source, message->tag + 1, comm);
}

static void complete_ends(Exchange* exchange) {
  bool pending[most_ends];
  MPI_Status statuses[most_ends];
  for (int index = 0; index < exchange->count; index++) {
    pending[index] = exchange->requests[index] != MPI_REQUEST_NULL;
  }
  complete(exchange->count, exchange->requests, statuses);
  for (int index = 0; index < exchange->count; index++) {
    if (pending[index]) exchange->ends[index].status = statuses[index];
    if (exchange->requests[index] != MPI_REQUEST_NULL) MPI_Request_free(&exchange->requests[index]);
  }
}

static void retire_end(const Party* party, End* end) {
  if (end->receives) verify_status(party, end, &end->status);
  if (end->receives && end->packed != NULL) {
    int position = 0;
    MPI_Unpack(end->packed, end->count, &position, WHOLE(end->buffer), party->comm);
  }
  retire(&end->buffer);
  free(end->packed);
}

/// Gives what is to be freed after the buffer is detached.
static void* attach_buffer(const Party* party, const Message* messages, int count) {
  if (one_in(&own, 3)) {
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    return NULL;
  }
  int bytes = MPI_BSEND_OVERHEAD;
  for (const Message* message = messages; message < messages + count; message++) {
    if (message->mode != buffered || message->source != own_id(party)) continue;
    bytes += message->items * extent_of(message->unit) + MPI_BSEND_OVERHEAD;
  }
  void* space = malloc(bytes);
  MPI_Buffer_attach(space, bytes);
  return space;
}

void step_messages(const Party* party) {
  Message messages[most_messages];
  const int count = 1 + below(&common, most_messages);
  for (int index = 0; index < count; index++) messages[index] = choose_message(party, index);
  Exchange exchange = {.party = party, .frees_requests = one_in(&common, 5)};
  void* space = attach_buffer(party, messages, count);
  for (int index = 0; index < count; index++) {
    if (messages[index].source == own_id(party)) send_end(&exchange, &messages[index]);
    if (messages[index].destination == own_id(party)) receive_end(&exchange, &messages[index]);
  }
  complete_ends(&exchange);
  // Only the receiver knows that the send of a freed request is over. After a barrier on an
  // intercommunicator a rank has heard from the other group, which is where its receivers are.
  if (exchange.frees_requests) MPI_Barrier(party->comm);
  for (int index = 0; index < exchange.count; index++) retire_end(party, &exchange.ends[index]);
  void* detached = NULL;
  int bytes = 0;
  MPI_Buffer_detach(&detached, &bytes);
  free(space);
}
