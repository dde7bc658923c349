// The collectives that combine data, on words, so that every result is exact.

#include "collectives.h"

typedef uint32_t Combine(uint32_t left, uint32_t right);

static uint32_t sum(uint32_t left, uint32_t right) { return left + right; }
static uint32_t larger(uint32_t left, uint32_t right) { return left > right ? left : right; }
static uint32_t differing(uint32_t left, uint32_t right) { return left ^ right; }

/// The halves of a word are a and b of x -> a x + b. Composing such maps does not commute.
static uint32_t compose(uint32_t left, uint32_t right) {
  const uint32_t factor = (left >> 16) * (right >> 16);
  return factor << 16 | (((left >> 16) * right + left) & 0xffff);
}

static void apply(Combine* combine, const uint32_t* in, uint32_t* out, int count,
                  MPI_Datatype type) {
  MPI_Aint lower = 0;
  MPI_Aint extent = 0;
  MPI_Type_get_extent(type, &lower, &extent);
  const size_t stride = extent / sizeof *in;
  for (size_t index = 0; index < count * stride; index += stride) {
    out[index] = combine(in[index], out[index]);
  }
}

static void user_compose(void* in, void* out, int* count, MPI_Datatype* type) {
  apply(compose, in, out, *count, *type);
}

static void user_sum(void* in, void* out, int* count, MPI_Datatype* type) {
  apply(sum, in, out, *count, *type);
}

static uint32_t sum_by_bits(uint32_t left, uint32_t right) {
  return (left | right) + (left & right);
}

/// The same operation at another address.
static void user_sum_by_bits(void* in, void* out, int* count, MPI_Datatype* type) {
  apply(sum_by_bits, in, out, *count, *type);
}

typedef struct {
  Combine* combine;
  MPI_Op operation;
  int stride;
  int items;
} Reduction;

static Reduction choose_reduction(Call* call, int most_bytes) {
  static const Reduction predefined[] = {
      {sum, MPI_SUM, 1, 0}, {larger, MPI_MAX, 1, 0}, {differing, MPI_BXOR, 1, 0}};
  const int kind = below(&common, 5);
  Reduction reduction = predefined[kind % 3];
  if (kind >= 3) {
    const bool commutes = kind == 3;
    MPI_User_function* const adding = call->party->rank % 2 ? user_sum : user_sum_by_bits;
    MPI_Op_create(commutes ? adding : user_compose, commutes, &call->user_operation);
    reduction =
        (Reduction){commutes ? sum : compose, call->user_operation, 1 + below(&common, 2), 0};
  }
  reduction.items = choose_items(&common, unit_word, most_bytes);
  return reduction;
}

static Buffer make_words(const Reduction* reduction, int items) {
  return make_buffer(spread_shape(unit_word, items, reduction->stride), items * reduction->stride);
}

/// Makes the buffers, with `sent` words of this rank's own, and gives the address to send from.
static const void* prepare(Call* call, const Reduction* reduction, int sent, bool receives) {
  const bool in_place = call->in_place && receives;
  call->in.buffer = make_words(reduction, receives ? sent : 0);
  call->out.buffer = make_words(reduction, sent);
  Buffer* operand = in_place ? &call->in.buffer : &call->out.buffer;
  fill(operand, 0, sent, call->key + own_id(call->party));
  return in_place ? MPI_IN_PLACE : operand->memory;
}

/// Expects the words from `first` on, combined over the first `peers` peers.
static void expect_result(Call* call, const Reduction* reduction, int peers, int first, int items) {
  uint32_t* expected = (uint32_t*)call->in.buffer.expected;
  for (int index = 0; index < items; index++, expected += reduction->stride) {
    *expected = word_of(call->key + peer_id(call->party, 0), first + index);
    for (int peer = 1; peer < peers; peer++) {
      const uint32_t word = word_of(call->key + peer_id(call->party, peer), first + index);
      *expected = reduction->combine(*expected, word);
    }
  }
}

void call_reduce(Call* call) {
  const Reduction reduction = choose_reduction(call, 600 << 10);
  const void* out = prepare(call, &reduction, reduction.items, call->is_root);
  if (call->is_root) expect_result(call, &reduction, call->party->peers, 0, reduction.items);
  COLLECTIVE(call, Reduce, Ireduce, out, call->is_root ? call->in.buffer.memory : NULL,
             reduction.items, call->out.buffer.shape.type, reduction.operation, call->root);
}

void call_allreduce(Call* call) {
  const Reduction reduction = choose_reduction(call, 600 << 10);
  const void* out = prepare(call, &reduction, reduction.items, true);
  expect_result(call, &reduction, call->party->peers, 0, reduction.items);
  COLLECTIVE(call, Allreduce, Iallreduce, out, WHOLE(call->in.buffer), reduction.operation);
}

void call_scan(Call* call) {
  const Reduction reduction = choose_reduction(call, 140 << 10);
  const bool inclusive = one_in(&common, 2);
  const void* out = prepare(call, &reduction, reduction.items, true);
  const int peers = call->party->rank + inclusive;
  if (peers > 0) expect_result(call, &reduction, peers, 0, reduction.items);
  if (inclusive) {
    COLLECTIVE(call, Scan, Iscan, out, WHOLE(call->in.buffer), reduction.operation);
  } else {
    // The first rank's result is undefined.
    if (peers == 0 && !call->in_place) call->in.buffer.defined = 0;
    COLLECTIVE(call, Exscan, Iexscan, out, WHOLE(call->in.buffer), reduction.operation);
  }
}

void call_reduce_scatter(Call* call) {
  const Party* party = call->party;
  const Reduction reduction = choose_reduction(call, 40 << 10);
  // Both groups of an intercommunicator must send the same number of words.
  const int block =
      party->inter ? reduction.items / party->size / party->peers * party->peers : reduction.items;
  int* counts = call->in.counts;
  const bool varied = one_in(&common, 2);
  for (int rank = 0; rank < party->size; rank++) counts[rank] = block;
  if (varied) {
    const int moved = (int)(call->key % (block + 1));
    counts[call->key % party->size] -= moved;
    counts[party->size - 1] += moved;
  }
  int first = 0;
  for (int rank = 0; rank < party->rank; rank++) first += counts[rank];
  const void* out = prepare(call, &reduction, block * party->size, true);
  expect_result(call, &reduction, party->peers, first, counts[party->rank]);
  Buffer* in = &call->in.buffer;
  // In place, the rest of the buffer is undefined.
  if (call->in_place) in->defined = sizeof(uint32_t) * counts[party->rank] * reduction.stride;
  if (varied) {
    COLLECTIVE(call, Reduce_scatter, Ireduce_scatter, out, in->memory, counts, in->shape.type,
               reduction.operation);
  } else {
    COLLECTIVE(call, Reduce_scatter_block, Ireduce_scatter_block, out, in->memory, block,
               in->shape.type, reduction.operation);
  }
}
