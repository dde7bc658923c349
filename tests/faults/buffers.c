// Scenes about buffers and objects that an operation still holds.

#include "scenes.h"

/// The first rank writes to the word `at=` while its send is in flight, or with `when=after` once
/// it is over.
SCENE(change_in_flight) {
  MPI_Request request = MPI_REQUEST_NULL;
  if (!is_odd) request = begin_send(out, other, comm);
  if (!option_is("when", "after")) out[number("at", 0)]++;
  MPI_Barrier(comm);
  finish(is_odd ? begin_receive(in, other, comm) : request);
  out[number("at", 0)]++;
}

SCENE(change_in_collective) {
  const MPI_Request request = begin_collective(option("call", "none"));
  if (is_odd) out[0]++;
  finish(request);
}

SCENE(change_between_starts) {
  MPI_Request request;
  if (is_odd) MPI_Recv_init(in, 1, MPI_INT, other, 7, comm, &request);
  if (!is_odd) MPI_Send_init(out, 1, MPI_INT, other, 7, comm, &request);
  for (int turn = 1; turn <= 3; turn++) {
    out[0] = turn;
    MPI_Start(&request);
    if (turn == number("spoiled", 0)) out[0] = -1;
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    require(!is_odd || in[0] == turn || turn == number("spoiled", 0));
  }
  MPI_Request_free(&request);
}

/// The odd rank posts a receive at the start of an array, and then makes another, or with `call=` a
/// collective, that starts at the word `at=`.
SCENE(two_receives) {
  const int count = number("count", 1);
  const char* call = option("call", NULL);
  MPI_Request request = MPI_REQUEST_NULL;
  if (is_odd) MPI_Irecv(in, count, chosen_type(), other, 1, comm, &request);
  if (call != NULL) {
    finish(begin_collective(call));
  } else {
    finish(is_odd ? begin_receive(in + number("at", 0), other, comm)
                  : begin_send(out, other, comm));
  }
  if (!is_odd) MPI_Send(out, count, chosen_type(), other, 1, comm);
  finish(request);
}

SCENE(two_sends_of_one_buffer) {
  MPI_Request requests[2];
  for (int index = 0; index < 2; index++) {
    requests[index] =
        is_odd ? begin_receive(in + 100 * index, other, comm) : begin_send(out, other, comm);
  }
  finish_several(2, requests);
}

/// With `request=dropped` a rank loses its request, and with `request=freed` it frees it.
SCENE(let_go) {
  MPI_Request request = option("call", NULL) != NULL ? begin_collective(option("call", NULL))
                        : is_odd                     ? begin_receive(in, other, comm)
                                                     : begin_send(out, other, comm);
  if (option_is("request", "freed")) MPI_Request_free(&request);
  if (!option_is("request", "dropped")) finish(request);
  MPI_Barrier(comm);
}

SCENE(cancelled_receive) {
  MPI_Request request = begin_receive(in, other, comm);
  MPI_Cancel(&request);
  finish(request);
}

SCENE(probed_but_not_received) {
  MPI_Message message;
  if (is_odd) MPI_Mprobe(other, 7, comm, &message, MPI_STATUS_IGNORE);
  if (!is_odd) finish(begin_send(out, other, comm));
}

SCENE(packed_for_real) {
  const double fraction = 0.5;
  struct {
    double fraction;
    int whole;
  } pair = {0, 0};
  int position = 0;
  if (is_odd) {
    MPI_Recv(&pair, 1, MPI_DOUBLE_INT, other, 7, comm, MPI_STATUS_IGNORE);
    require(pair.fraction == fraction && pair.whole == ranks);
  } else {
    MPI_Pack(&fraction, 1, MPI_DOUBLE, out, sizeof out, &position, comm);
    MPI_Pack(&ranks, 1, MPI_INT, out, sizeof out, &position, comm);
    MPI_Send(out, position, MPI_PACKED, other, 7, comm);
  }
}

/// Makes `times=` of what `leak=` names, and frees none.
SCENE(leak) {
  for (int turn = number("times", 1); turn > 0; turn--) {
    MPI_Comm made;
    MPI_Datatype type;
    if (option_is("leak", "Comm_dup")) MPI_Comm_dup(comm, &made);
    if (option_is("leak", "Comm_split")) MPI_Comm_split(comm, 0, 0, &made);
    if (option_is("leak", "Type_vector")) MPI_Type_vector(2, 1, 2, MPI_INT, &type);
    if (option_is("leak", "Type_dup")) MPI_Type_dup(MPI_INT, &type);
  }
}
