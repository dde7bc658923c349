// Barrier, allgather and alltoall. With `spaced`, each rank sends and receives in unlike layouts.

#include "blocks.h"
#include "variants.h"

typedef enum { plain, with_counts, with_types } Kind;

static bool sends_spaced(const Variant* variant) {
  return variant->spaced && variant->rank % 2 == 1;
}
static bool receives_spaced(const Variant* variant) {
  return variant->spaced && variant->rank % 2 == 0;
}

static void allgather_either(Variant* variant, Kind kind) {
  int counts[max_ranks];
  for (int peer = 0; peer < variant->peers; ++peer)
    counts[peer] = uneven_count(variant->count, peer);
  const int my_count = kind == plain ? variant->count : uneven_count(variant->count, variant->rank);
  Blocks mine =
      variant->in_place ? in_place_blocks() : even_blocks(1, my_count, sends_spaced(variant));
  Blocks all = kind == plain ? even_blocks(variant->peers, variant->count, receives_spaced(variant))
                             : uneven_blocks(variant->peers, counts, receives_spaced(variant));
  while (next_round(variant)) {
    const int my_seed = seed_of(variant, variant->side, variant->rank, 0);
    clear_blocks(&mine);
    variant->in_place ? fill_block(&all, variant->rank, my_seed) : fill_block(&mine, 0, my_seed);
    seal_blocks(&mine);
    if (kind == plain) {
      RUN(variant, Allgather, Iallgather, mine.data, mine.count, mine.type, all.data, all.count,
          all.type);
    } else if (variant->large) {
      RUN_TWIN(variant, Allgatherv, Iallgatherv, _c, mine.data, mine.count, mine.type, all.data,
               all.large_counts, all.large_displacements, all.type);
    } else {
      RUN_TWIN(variant, Allgatherv, Iallgatherv, , mine.data, mine.count, mine.type, all.data,
               all.counts, all.displacements, all.type);
    }
    for (int peer = 0; peer < variant->peers; ++peer) {
      take_block(&all, peer, seed_of(variant, variant->peer_side, peer, 0));
    }
    check_untouched(&all);
  }
  free_blocks(&mine);
  free_blocks(&all);
}

/// In place, two ranks must send each other equal amounts. Otherwise they do not.
static Blocks exchange_blocks(const Variant* variant, Kind kind, bool sending) {
  if (sending && variant->in_place) return in_place_blocks();
  const bool spaced = sending ? sends_spaced(variant) : receives_spaced(variant);
  if (kind == plain) return even_blocks(variant->peers, variant->count, spaced);
  int counts[max_ranks];
  for (int peer = 0; peer < variant->peers; ++peer) {
    const int sender = sending ? variant->rank : peer;
    const int key = variant->rank + peer + (variant->in_place ? 0 : sender);
    counts[peer] = uneven_count(variant->count, key);
  }
  return uneven_blocks(variant->peers, counts, spaced);
}

static void run_alltoall(Variant* variant, Kind kind, const Blocks* out, const Blocks* in) {
  if (kind == plain) {
    RUN(variant, Alltoall, Ialltoall, out->data, out->count, out->type, in->data, in->count,
        in->type);
  } else if (kind == with_counts && variant->large) {
    RUN_TWIN(variant, Alltoallv, Ialltoallv, _c, out->data, out->large_counts,
             out->large_displacements, out->type, in->data, in->large_counts,
             in->large_displacements, in->type);
  } else if (kind == with_counts) {
    RUN_TWIN(variant, Alltoallv, Ialltoallv, , out->data, out->counts, out->displacements,
             out->type, in->data, in->counts, in->displacements, in->type);
  } else if (variant->large) {
    RUN_TWIN(variant, Alltoallw, Ialltoallw, _c, out->data, out->large_counts,
             out->large_byte_displacements, out->types, in->data, in->large_counts,
             in->large_byte_displacements, in->types);
  } else {
    RUN_TWIN(variant, Alltoallw, Ialltoallw, , out->data, out->counts, out->byte_displacements,
             out->types, in->data, in->counts, in->byte_displacements, in->types);
  }
}

static void alltoall_any(Variant* variant, Kind kind) {
  Blocks out = exchange_blocks(variant, kind, true);
  Blocks in = exchange_blocks(variant, kind, false);
  while (next_round(variant)) {
    clear_blocks(&out);
    for (int peer = 0; peer < variant->peers; ++peer) {
      fill_block(variant->in_place ? &in : &out, peer,
                 seed_of(variant, variant->side, variant->rank, peer));
    }
    seal_blocks(&out);
    run_alltoall(variant, kind, &out, &in);
    for (int peer = 0; peer < variant->peers; ++peer) {
      take_block(&in, peer, seed_of(variant, variant->peer_side, peer, variant->rank));
    }
    check_untouched(&in);
  }
  free_blocks(&out);
  free_blocks(&in);
}

static void allgather(Variant* variant) { allgather_either(variant, plain); }
static void allgatherv(Variant* variant) { allgather_either(variant, with_counts); }
static void alltoall(Variant* variant) { alltoall_any(variant, plain); }
static void alltoallv(Variant* variant) { alltoall_any(variant, with_counts); }
static void alltoallw(Variant* variant) { alltoall_any(variant, with_types); }

TEST(allgather) { for_each_variant(allgather, has_in_place | has_inter); }
TEST(allgatherv) { for_each_variant(allgatherv, has_in_place | has_inter); }
TEST(alltoall) { for_each_variant(alltoall, has_in_place | has_inter); }
TEST(alltoallv) { for_each_variant(alltoallv, has_in_place | has_inter); }
TEST(alltoallw) { for_each_variant(alltoallw, has_in_place | has_inter); }

TEST(alltoallw_with_another_type_for_each_peer) {
  const MPI_Datatype choices[] = {MPI_INT8_T, MPI_INT16_T, MPI_INT32_T, MPI_INT64_T};
  int64_t out[max_ranks];
  int64_t in[max_ranks] = {0};
  int counts[max_ranks];
  int offsets[max_ranks];
  MPI_Datatype out_types[max_ranks];
  MPI_Datatype in_types[max_ranks];
  for (int peer = 0; peer < world_size; ++peer) {
    out[peer] = -1;
    counts[peer] = 1;
    offsets[peer] = peer * (int)sizeof(int64_t);
    out_types[peer] = choices[(world_rank + 2 * peer) % 4];
    in_types[peer] = choices[(peer + 2 * world_rank) % 4];
  }
  MPI_Alltoallw(out, counts, offsets, out_types, in, counts, offsets, in_types, MPI_COMM_WORLD);
  for (int peer = 0; peer < world_size; ++peer) {
    CHECK_EQUAL(__builtin_popcountll(in[peer]), 8 << (peer + 2 * world_rank) % 4);
  }
}

/// The latecomer enters only when each witness has said that it is inside and cannot leave.
static void check_barrier(MPI_Comm comm, Form form, int latecomer, bool inter) {
  describe("form %d, latecomer %d, inter %d", form, latecomer, inter);
  MPI_Request request;
  if (form == persistent) MPI_Barrier_init(comm, MPI_INFO_NULL, &request);
  if (world_rank == latecomer) MPI_Barrier(MPI_COMM_WORLD);
  form == persistent ? MPI_Start(&request) : MPI_Ibarrier(comm, &request);
  if (world_rank != latecomer) {
    const bool is_witness = !inter || side_of(world_rank) != side_of(latecomer);
    for (int attempt = 0; attempt < 20 && is_witness; ++attempt) CHECK(!is_complete(&request));
    MPI_Barrier(MPI_COMM_WORLD);
  }
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  if (form == persistent) MPI_Request_free(&request);
}

TEST_WITH_RANKS(nonblocking_barriers_wait_for_the_last_rank, 2) {
  for (int inter = 0; inter <= 1; ++inter) {
    MPI_Comm comm = inter ? uneven_intercommunicator() : reversed_world();
    for (int latecomer = 0; latecomer < world_size; ++latecomer) {
      check_barrier(comm, nonblocking, latecomer, inter);
      check_barrier(comm, persistent, latecomer, inter);
    }
    MPI_Comm_free(&comm);
  }
}

// Each rank sees its message matched before it enters, so no witness can leave and not have it.
TEST_WITH_RANKS(blocking_barrier_waits_for_the_last_rank, 2) {
  for (int inter = 0; inter <= 1; ++inter) {
    MPI_Comm comm = inter ? uneven_intercommunicator() : reversed_world();
    for (int sender = 1; sender < world_size; ++sender) {
      if (inter && side_of(sender) == side_of(0)) continue;
      MPI_Request request;
      if (world_rank == 0) MPI_Irecv(NULL, 0, MPI_INT, sender, 0, MPI_COMM_WORLD, &request);
      if (world_rank == sender) MPI_Ssend(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
      MPI_Barrier(comm);
      if (world_rank != 0) continue;
      MPI_Status status;
      int cancelled;
      MPI_Cancel(&request);
      MPI_Wait(&request, &status);
      MPI_Test_cancelled(&status, &cancelled);
      CHECK(!cancelled);
    }
    MPI_Comm_free(&comm);
  }
}
