// The five neighbourhood collectives, on each kind of topology.

#include "blocks.h"
#include "variants.h"

/// The neighbours on the communicator under test. `sent_as` is the block that a source sent.
static struct {
  int source_count;
  int destination_count;
  int sources[max_ranks];
  int sent_as[max_ranks];
} neighbors;

static int edge_count(const Variant* variant, int sender, int block) {
  return uneven_count(variant->count, sender + block);
}

static Blocks incoming_blocks(const Variant* variant, bool uneven, bool personal) {
  if (!uneven) return even_blocks(neighbors.source_count, variant->count, variant->spaced);
  int counts[max_ranks];
  for (int block = 0; block < neighbors.source_count; ++block) {
    const int source = neighbors.sources[block];
    const int sent_as = personal ? neighbors.sent_as[block] : 0;
    counts[block] = source == MPI_PROC_NULL ? 1 : edge_count(variant, source, sent_as);
  }
  return uneven_blocks(neighbors.source_count, counts, variant->spaced);
}

static void take_incoming(const Variant* variant, const Blocks* in, bool personal) {
  for (int block = 0; block < neighbors.source_count; ++block) {
    const int source = neighbors.sources[block];
    if (source == MPI_PROC_NULL) continue;
    take_block(in, block, seed_of(variant, 0, source, personal ? neighbors.sent_as[block] : 0));
  }
  check_untouched(in);
}

static void allgather_either(Variant* variant, bool uneven) {
  Blocks out =
      even_blocks(1, uneven ? edge_count(variant, variant->rank, 0) : variant->count, false);
  Blocks in = incoming_blocks(variant, uneven, false);
  while (next_round(variant)) {
    clear_blocks(&out);
    fill_block(&out, 0, seed_of(variant, 0, variant->rank, 0));
    seal_blocks(&out);
    if (!uneven) {
      RUN(variant, Neighbor_allgather, Ineighbor_allgather, out.data, out.count, out.type, in.data,
          in.count, in.type);
    } else if (variant->large) {
      RUN_TWIN(variant, Neighbor_allgatherv, Ineighbor_allgatherv, _c, out.data, out.count,
               out.type, in.data, in.large_counts, in.large_displacements, in.type);
    } else {
      RUN_TWIN(variant, Neighbor_allgatherv, Ineighbor_allgatherv, , out.data, out.count, out.type,
               in.data, in.counts, in.displacements, in.type);
    }
    take_incoming(variant, &in, false);
  }
  free_blocks(&out);
  free_blocks(&in);
}

typedef enum { plain, with_counts, with_types } Kind;

static void run_alltoall(Variant* variant, Kind kind, const Blocks* out, const Blocks* in) {
  if (kind == plain) {
    RUN(variant, Neighbor_alltoall, Ineighbor_alltoall, out->data, out->count, out->type, in->data,
        in->count, in->type);
  } else if (kind == with_counts && variant->large) {
    RUN_TWIN(variant, Neighbor_alltoallv, Ineighbor_alltoallv, _c, out->data, out->large_counts,
             out->large_displacements, out->type, in->data, in->large_counts,
             in->large_displacements, in->type);
  } else if (kind == with_counts) {
    RUN_TWIN(variant, Neighbor_alltoallv, Ineighbor_alltoallv, , out->data, out->counts,
             out->displacements, out->type, in->data, in->counts, in->displacements, in->type);
  } else if (variant->large) {
    RUN_TWIN(variant, Neighbor_alltoallw, Ineighbor_alltoallw, _c, out->data, out->large_counts,
             out->large_byte_displacements, out->types, in->data, in->large_counts,
             in->large_byte_displacements, in->types);
  } else {
    RUN_TWIN(variant, Neighbor_alltoallw, Ineighbor_alltoallw, , out->data, out->counts,
             out->large_byte_displacements, out->types, in->data, in->counts,
             in->large_byte_displacements, in->types);
  }
}

static void alltoall_any(Variant* variant, Kind kind) {
  const int blocks = neighbors.destination_count;
  int counts[max_ranks];
  for (int block = 0; block < blocks; ++block)
    counts[block] = edge_count(variant, variant->rank, block);
  Blocks out = kind == plain ? even_blocks(blocks, variant->count, false)
                             : uneven_blocks(blocks, counts, false);
  Blocks in = incoming_blocks(variant, kind != plain, true);
  while (next_round(variant)) {
    clear_blocks(&out);
    for (int block = 0; block < blocks; ++block)
      fill_block(&out, block, seed_of(variant, 0, variant->rank, block));
    seal_blocks(&out);
    run_alltoall(variant, kind, &out, &in);
    take_incoming(variant, &in, true);
  }
  free_blocks(&out);
  free_blocks(&in);
}

static void every_collective(Variant* variant) {
  for (Kind kind = plain; kind <= with_types; ++kind) {
    variant->round = 0;
    alltoall_any(variant, kind);
    variant->round = 0;
    if (kind != with_types) allgather_either(variant, kind == with_counts);
  }
}

static void run_and_free(MPI_Comm comm) {
  for_each_variant_on(comm, every_collective, 0);
  MPI_Comm_free(&comm);
}

static void run_on_grid(bool periodic) {
  int shape[2] = {0, 0};
  MPI_Dims_create(world_size, 2, shape);
  MPI_Comm grid;
  MPI_Cart_create(MPI_COMM_WORLD, 2, shape, (int[]){periodic, periodic}, true, &grid);
  neighbors.source_count = neighbors.destination_count = 4;
  MPI_Cart_shift(grid, 0, 1, &neighbors.sources[0], &neighbors.sources[1]);
  MPI_Cart_shift(grid, 1, 1, &neighbors.sources[2], &neighbors.sources[3]);
  for (int block = 0; block < 4; ++block) neighbors.sent_as[block] = block ^ 1;
  run_and_free(grid);
}

TEST(open_grid) { run_on_grid(false); }

// Along an axis of one or two ranks both neighbours are the same, and the blocks must still cross.
TEST(periodic_grid) { run_on_grid(true); }

TEST(star_graph) {
  int ends[max_ranks];
  int edges[2 * max_ranks] = {0};
  for (int rank = 0; rank < world_size; ++rank) ends[rank] = world_size - 1 + rank;
  for (int leaf = 1; leaf < world_size; ++leaf) edges[leaf - 1] = leaf;
  MPI_Comm star;
  MPI_Graph_create(MPI_COMM_WORLD, world_size, ends, edges, false, &star);
  neighbors.source_count = neighbors.destination_count = world_rank == 0 ? world_size - 1 : 1;
  for (int block = 0; block < neighbors.source_count; ++block) {
    neighbors.sources[block] = world_rank == 0 ? block + 1 : 0;
    neighbors.sent_as[block] = world_rank == 0 ? 0 : world_rank - 1;
  }
  run_and_free(star);
}

// Each rank sends to all higher ones, so the first has no sources and the last no destinations.
TEST(one_way_distributed_graph) {
  int destinations[max_ranks];
  int weights[max_ranks] = {0};
  neighbors.source_count = world_rank;
  neighbors.destination_count = world_size - 1 - world_rank;
  for (int block = 0; block < max_ranks; ++block) {
    destinations[block] = world_rank + 1 + block;
    neighbors.sources[block] = world_rank - 1 - block;
    neighbors.sent_as[block] = block;
  }
  MPI_Comm graph;
  MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, neighbors.source_count, neighbors.sources, weights,
                                 neighbors.destination_count, destinations, weights, MPI_INFO_NULL,
                                 false, &graph);
  run_and_free(graph);
}

TEST(repeated_edges_match_in_order) {
  const int weights[] = {1, 1};
  neighbors.source_count = neighbors.destination_count = 2;
  for (int block = 0; block < 2; ++block) {
    neighbors.sources[block] = previous_rank;
    neighbors.sent_as[block] = block;
  }
  MPI_Comm graph;
  MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 2, neighbors.sources, weights, 2,
                                 (int[]){next_rank, next_rank}, weights, MPI_INFO_NULL, false,
                                 &graph);
  run_and_free(graph);
}
