// Broadcast, gather and scatter. With `spaced`, odd ranks lay their data out unlike the root.

#include "blocks.h"
#include "variants.h"

static void bcast(Variant* variant) {
  const bool takes_part = variant->is_root || variant->talks_to_root;
  const bool spaced = variant->spaced && variant->rank % 2 == 0;
  Blocks data = takes_part ? even_blocks(1, variant->count, spaced) : garbage_blocks();
  while (next_round(variant)) {
    clear_blocks(&data);
    if (variant->is_root) {
      fill_block(&data, 0, variant->round);
      seal_blocks(&data);
    }
    RUN(variant, Bcast, Ibcast, data.data, data.count, data.type, variant->root);
    if (variant->is_root) continue;
    take_block(&data, 0, variant->round);
    check_untouched(&data);
  }
  free_blocks(&data);
}

/// The buffer with a block for each rank.
static Blocks blocks_of_root(const Variant* variant, bool uneven) {
  if (!variant->is_root) return garbage_blocks();
  if (!uneven) return even_blocks(variant->peers, variant->count, variant->spaced);
  int counts[max_ranks];
  for (int peer = 0; peer < variant->peers; ++peer)
    counts[peer] = uneven_count(variant->count, peer);
  return uneven_blocks(variant->peers, counts, variant->spaced);
}

static Blocks block_of_rank(const Variant* variant, bool uneven) {
  if (variant->is_root && variant->in_place) return in_place_blocks();
  if (!variant->talks_to_root) return garbage_blocks();
  const int count = uneven ? uneven_count(variant->count, variant->rank) : variant->count;
  return even_blocks(1, count, variant->spaced && variant->rank % 2 == 0);
}

static void gather_either(Variant* variant, bool uneven) {
  Blocks all = blocks_of_root(variant, uneven);
  Blocks mine = block_of_rank(variant, uneven);
  while (next_round(variant)) {
    clear_blocks(&mine);
    fill_block(&mine, 0, seed_of(variant, 0, variant->rank, 0));
    seal_blocks(&mine);
    if (variant->in_place) fill_block(&all, variant->rank, seed_of(variant, 0, variant->rank, 0));
    if (!uneven) {
      RUN(variant, Gather, Igather, mine.data, mine.count, mine.type, all.data, all.count, all.type,
          variant->root);
    } else if (variant->large) {
      RUN_TWIN(variant, Gatherv, Igatherv, _c, mine.data, mine.count, mine.type, all.data,
               all.large_counts, all.large_displacements, all.type, variant->root);
    } else {
      RUN_TWIN(variant, Gatherv, Igatherv, , mine.data, mine.count, mine.type, all.data, all.counts,
               all.displacements, all.type, variant->root);
    }
    for (int peer = 0; peer < variant->peers; ++peer)
      take_block(&all, peer, seed_of(variant, 0, peer, 0));
    check_untouched(&all);
  }
  free_blocks(&all);
  free_blocks(&mine);
}

static void scatter_either(Variant* variant, bool uneven) {
  Blocks all = blocks_of_root(variant, uneven);
  Blocks mine = block_of_rank(variant, uneven);
  while (next_round(variant)) {
    clear_blocks(&all);
    for (int peer = 0; peer < variant->peers; ++peer)
      fill_block(&all, peer, seed_of(variant, 0, 0, peer));
    seal_blocks(&all);
    if (!uneven) {
      RUN(variant, Scatter, Iscatter, all.data, all.count, all.type, mine.data, mine.count,
          mine.type, variant->root);
    } else if (variant->large) {
      RUN_TWIN(variant, Scatterv, Iscatterv, _c, all.data, all.large_counts,
               all.large_displacements, all.type, mine.data, mine.count, mine.type, variant->root);
    } else {
      RUN_TWIN(variant, Scatterv, Iscatterv, , all.data, all.counts, all.displacements, all.type,
               mine.data, mine.count, mine.type, variant->root);
    }
    take_block(&mine, 0, seed_of(variant, 0, 0, variant->rank));
    check_untouched(&mine);
  }
  free_blocks(&all);
  free_blocks(&mine);
}

static void gather(Variant* variant) { gather_either(variant, false); }
static void gatherv(Variant* variant) { gather_either(variant, true); }
static void scatter(Variant* variant) { scatter_either(variant, false); }
static void scatterv(Variant* variant) { scatter_either(variant, true); }

TEST(bcast) { for_each_variant(bcast, rooted | has_inter); }
TEST(gather) { for_each_variant(gather, rooted | has_in_place | has_inter); }
TEST(gatherv) { for_each_variant(gatherv, rooted | has_in_place | has_inter); }
TEST(scatter) { for_each_variant(scatter, rooted | has_in_place | has_inter); }
TEST(scatterv) { for_each_variant(scatterv, rooted | has_in_place | has_inter); }

// Ranks agree on the bytes but not on the count, so algorithms and segments cannot go by the count.
TEST(bcast_where_ranks_count_in_different_units) {
  MPI_Datatype triple;
  MPI_Type_contiguous(3, MPI_UINT32_T, &triple);
  MPI_Type_commit(&triple);
  for (int triples = 1; triples < 1000000; triples *= 7) {
    describe("%d triples", triples);
    Blocks data = even_blocks(1, 3 * triples, false);
    if (world_rank == 0) fill_block(&data, 0, triples);
    const bool odd = world_rank % 2;
    MPI_Bcast(data.data, odd ? triples : data.count, odd ? triple : data.type, 0, MPI_COMM_WORLD);
    take_block(&data, 0, triples);
    check_untouched(&data);
    free_blocks(&data);
  }
  MPI_Type_free(&triple);
}
