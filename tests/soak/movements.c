// The collectives that move data. Each rank describes the same items by a datatype of its own.

#include "collectives.h"

/// Stands for every rank, where a block has no one sender or receiver.
enum { everyone = 2 * most_ranks };

/// The sizes of a call's blocks, which differ in the `v` and `w` forms.
typedef struct {
  Unit unit;
  int items;
  bool varied;
  uint64_t key;
} Sizes;

static Sizes choose_sizes(const Call* call, int most_bytes) {
  Sizes sizes = {.unit = choose_unit(&common), .key = call->key};
  sizes.items = choose_items(&common, sizes.unit, most_bytes);
  sizes.varied = one_in(&common, 2);
  return sizes;
}

static uint64_t key_of(const Sizes* sizes, int from, int to) {
  return mix(mix(sizes->key, from), to);
}

/// The same both ways, as MPI_IN_PLACE needs in an all-to-all.
static int items_of(const Sizes* sizes, int from, int to) {
  return sizes->varied ? (int)(mix(sizes->key, from + to) % 4) * sizes->items / 3 : sizes->items;
}

/// One block for each peer, to or from `here`. Varied blocks lie backwards, with gaps.
static void make_blocks(Blocks* blocks, const Party* party, const Sizes* sizes, int here) {
  const Shape shape = sizes->varied ? spread_shape(sizes->unit, 0, 1 + below(&own, 2))
                                    : choose_shape(&own, sizes->unit, sizes->items);
  int end = 0;
  for (int peer = party->peers - 1; peer >= 0; peer--) {
    blocks->counts[peer] = items_of(sizes, here, peer_id(party, peer));
    blocks->displacements[peer] = end;
    blocks->types[peer] = shape.type;
    blocks->slots[peer] = sizes->varied ? end * shape.stride : peer * shape.span;
    end += blocks->counts[peer] + 1;
  }
  blocks->buffer =
      make_buffer(shape, sizes->varied ? end * shape.stride : party->peers * shape.span);
}

static void fill_block(Blocks* blocks, int peer, uint64_t key) {
  fill(&blocks->buffer, blocks->slots[peer], blocks->counts[peer], key);
}

static void fill_blocks(Blocks* blocks, const Party* party, const Sizes* sizes, int from) {
  make_blocks(blocks, party, sizes, from);
  for (int peer = 0; peer < party->peers; peer++) {
    fill_block(blocks, peer, key_of(sizes, from, peer_id(party, peer)));
  }
}

static void expect_blocks(Blocks* blocks, const Party* party, const Sizes* sizes, int to) {
  if (blocks->buffer.memory == NULL) make_blocks(blocks, party, sizes, to);
  for (int peer = 0; peer < party->peers; peer++) {
    const uint64_t key = key_of(sizes, peer_id(party, peer), to);
    expect(&blocks->buffer, blocks->slots[peer], blocks->counts[peer], key);
  }
}

static Buffer one_block(const Sizes* sizes, int from, int to, bool sends) {
  const int items = items_of(sizes, from, to);
  Buffer buffer = choose_buffer(sizes->unit, items);
  (sends ? fill : expect)(&buffer, 0, items, key_of(sizes, from, to));
  return buffer;
}

/// For the arguments that a rank's call ignores.
static Buffer ignored(void* address) {
  return (Buffer){.memory = address, .shape = {.type = MPI_DATATYPE_NULL}};
}

static Buffer or_ignored(Buffer buffer, bool in_place) {
  return buffer.memory != NULL ? buffer : ignored(in_place ? MPI_IN_PLACE : NULL);
}

#define VARIED(blocks, buffer) \
  (buffer).memory, (blocks).counts, (blocks).displacements, (buffer).shape.type

void call_bcast(Call* call) {
  const Sizes sizes = choose_sizes(call, 1 << 20);
  if (call->is_root || call->is_leaf) {
    call->in.buffer = one_block(&sizes, call->root_id, everyone, call->is_root);
  }
  const Buffer buffer = or_ignored(call->in.buffer, false);
  COLLECTIVE(call, Bcast, Ibcast, WHOLE(buffer), call->root);
}

/// Sets up a gather to `to`, or with `everyone` an allgather.
static void prepare_gather(Call* call, const Sizes* sizes, int to, bool sends, bool receives) {
  const Party* party = call->party;
  if (receives) expect_blocks(&call->in, party, sizes, to);
  if (receives && call->in_place) {
    fill_block(&call->in, party->rank, key_of(sizes, party->rank, to));
  } else if (sends) {
    call->out.buffer = one_block(sizes, own_id(party), to, true);
  }
}

void call_gather(Call* call) {
  const Sizes sizes = choose_sizes(call, 140 << 10);
  prepare_gather(call, &sizes, call->root_id, call->is_leaf, call->is_root);
  const Buffer out = or_ignored(call->out.buffer, call->in_place);
  const Buffer in = or_ignored(call->in.buffer, false);
  if (sizes.varied) {
    COLLECTIVE(call, Gatherv, Igatherv, WHOLE(out), VARIED(call->in, in), call->root);
  } else {
    COLLECTIVE(call, Gather, Igather, WHOLE(out), WHOLE(in), call->root);
  }
}

void call_allgather(Call* call) {
  const Sizes sizes = choose_sizes(call, 70 << 10);
  prepare_gather(call, &sizes, everyone, true, true);
  const Buffer out = or_ignored(call->out.buffer, call->in_place);
  if (sizes.varied) {
    COLLECTIVE(call, Allgatherv, Iallgatherv, WHOLE(out), VARIED(call->in, call->in.buffer));
  } else {
    COLLECTIVE(call, Allgather, Iallgather, WHOLE(out), WHOLE(call->in.buffer));
  }
}

void call_scatter(Call* call) {
  const Sizes sizes = choose_sizes(call, 140 << 10);
  if (call->is_root) fill_blocks(&call->out, call->party, &sizes, call->root_id);
  if (call->is_leaf && !(call->is_root && call->in_place)) {
    call->in.buffer = one_block(&sizes, call->root_id, own_id(call->party), false);
  }
  const Buffer out = or_ignored(call->out.buffer, false);
  const Buffer in = or_ignored(call->in.buffer, call->in_place);
  if (sizes.varied) {
    COLLECTIVE(call, Scatterv, Iscatterv, VARIED(call->out, out), WHOLE(in), call->root);
  } else {
    COLLECTIVE(call, Scatter, Iscatter, WHOLE(out), WHOLE(in), call->root);
  }
}

static void displace_in_bytes(Blocks* blocks, int peers) {
  for (int peer = 0; peer < peers; peer++) {
    blocks->displacements[peer] = blocks->slots[peer] * extent_of(blocks->buffer.shape.unit);
  }
}

void call_alltoall(Call* call) {
  const Party* party = call->party;
  const Sizes sizes = choose_sizes(call, 70 << 10);
  fill_blocks(call->in_place ? &call->in : &call->out, party, &sizes, own_id(party));
  expect_blocks(&call->in, party, &sizes, own_id(party));
  const Buffer out = or_ignored(call->out.buffer, call->in_place);
  const Buffer in = call->in.buffer;
  if (!sizes.varied) {
    COLLECTIVE(call, Alltoall, Ialltoall, WHOLE(out), WHOLE(in));
  } else if (one_in(&common, 2)) {
    COLLECTIVE(call, Alltoallv, Ialltoallv, VARIED(call->out, out), VARIED(call->in, in));
  } else {
    displace_in_bytes(&call->out, party->peers);
    displace_in_bytes(&call->in, party->peers);
    COLLECTIVE(call, Alltoallw, Ialltoallw, out.memory, call->out.counts, call->out.displacements,
               call->out.types, in.memory, call->in.counts, call->in.displacements, call->in.types);
  }
}

void call_neighbors(Call* call) {
  Sizes sizes = choose_sizes(call, 140 << 10);
  sizes.varied = false;
  const bool gathers = one_in(&common, 2);
  int neighbors[2];
  MPI_Cart_shift(call->party->comm, 0, 1, &neighbors[0], &neighbors[1]);
  const Shape sent = choose_shape(&own, sizes.unit, sizes.items);
  const Shape received = choose_shape(&own, sizes.unit, sizes.items);
  Buffer* out = &call->out.buffer;
  Buffer* in = &call->in.buffer;
  *out = make_buffer(sent, 2 * sent.span);
  *in = make_buffer(received, 2 * received.span);
  for (int side = 0; side < 2; side++) {
    fill(out, side * sent.span, sizes.items, key_of(&sizes, call->party->rank, side));
    if (neighbors[side] == MPI_PROC_NULL) continue;
    const uint64_t key = key_of(&sizes, neighbors[side], gathers ? 0 : 1 - side);
    expect(in, side * received.span, sizes.items, key);
  }
  if (gathers) {
    COLLECTIVE(call, Neighbor_allgather, Ineighbor_allgather, WHOLE(*out), WHOLE(*in));
  } else {
    COLLECTIVE(call, Neighbor_alltoall, Ineighbor_alltoall, WHOLE(*out), WHOLE(*in));
  }
}
