// A few collective calls, of which all but the blocking ones are under way together.

#include "collectives.h"

#include <stdlib.h>
#include <string.h>

enum { most_calls = 3 };

static void call_barrier(Call* call) {
  const MPI_Comm comm = call->party->comm;
  dawdle();
  if (call->form == blocking_call) MPI_Barrier(comm);
  if (call->form == nonblocking_call) MPI_Ibarrier(comm, call->request);
  if (call->form == persistent_call) MPI_Barrier_init(comm, MPI_INFO_NULL, call->request);
}

static void choose_root(Call* call) {
  const Party* party = call->party;
  call->root_id = below(&common, id_count(party));
  call->root = rank_of(party, call->root_id);
  call->is_root = call->root_id == own_id(party);
  call->is_leaf = call->root < party->peers && peer_id(party, call->root) == call->root_id;
  if (party->inter && !call->is_leaf) call->root = call->is_root ? MPI_ROOT : MPI_PROC_NULL;
}

static void make_call(Call* call, const Party* party, MPI_Request* request) {
  static void (*const kinds[])(Call*) = {
      call_barrier,  call_bcast,  call_gather,    call_scatter,        call_allgather,
      call_alltoall, call_reduce, call_allreduce, call_reduce_scatter, call_scan};
  *request = MPI_REQUEST_NULL;
  *call = (Call){.party = party, .user_operation = MPI_OP_NULL, .request = request};
  call->form = one_in(&common, 4) ? blocking_call : below(&common, 3);
  call->key = draw(&common);
  call->in_place = one_in(&common, 3) && !party->inter;
  choose_root(call);
  int topology = MPI_UNDEFINED;
  MPI_Topo_test(party->comm, &topology);
  if (topology == MPI_CART && one_in(&common, 2)) {
    call_neighbors(call);
  } else {
    kinds[below(&common, sizeof kinds / sizeof *kinds - party->inter)](call);
  }
}

/// A persistent call may run twice, from the same contents of its receive buffer.
static void start_persistent(Call* call) {
  Buffer* in = &call->in.buffer;
  if (one_in(&common, 2)) {
    char* before = in->memory == NULL ? NULL : malloc(in->bytes);
    if (before != NULL) memcpy(before, in->memory, in->bytes);
    MPI_Start(call->request);
    complete(1, call->request, MPI_STATUSES_IGNORE);
    verify(in);
    if (before != NULL) memcpy(in->memory, before, in->bytes);
    free(before);
  }
  MPI_Start(call->request);
}

void step_collectives(const Party* party) {
  Call calls[most_calls];
  MPI_Request requests[most_calls];
  const int count = 1 + below(&common, most_calls);
  for (int index = 0; index < count; index++) {
    make_call(&calls[index], party, &requests[index]);
    if (calls[index].form == persistent_call) start_persistent(&calls[index]);
  }
  complete(count, requests, MPI_STATUSES_IGNORE);
  for (Call* call = calls; call < calls + count; call++) {
    if (call->form == persistent_call) MPI_Request_free(call->request);
    if (call->user_operation != MPI_OP_NULL) MPI_Op_free(&call->user_operation);
    retire(&call->out.buffer);
    retire(&call->in.buffer);
  }
}
