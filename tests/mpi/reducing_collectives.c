// The collectives that reduce, each under MPI_SUM and under an operation that does not commute.

#include "blocks.h"
#include "variants.h"

static MPI_Op operation;

/// A word stands for the map x -> scale * x + offset modulo 2^16. Composing maps is associative but
/// not commutative, and an odd scale forgets nothing, so any other order gives another result.
static uint32_t compose(uint32_t first, uint32_t second) {
  const uint32_t first_scale = first >> 16 | 1;
  const uint32_t second_scale = second >> 16 | 1;
  return (first_scale * second_scale) << 16 | ((first * second_scale + second) & 0xffff);
}

static void compose_operation(void* lower, void* higher, int* count, MPI_Datatype* type) {
  MPI_Aint lower_bound;
  MPI_Aint extent;
  MPI_Type_get_extent(*type, &lower_bound, &extent);
  const size_t stride = extent / sizeof(uint32_t);
  const uint32_t* first = lower;
  uint32_t* second = higher;
  for (size_t word = 0; word < *count * stride; word += stride) {
    second[word] = compose(first[word], second[word]);
  }
}

/// Checks `out` against elements `first` onward of the lowest `ranks` ranks' data.
static void take_result(const Variant* variant, const Blocks* out, int ranks, int first,
                        int count) {
  int seeds[max_ranks];
  for (int rank = 0; rank < ranks; ++rank)
    seeds[rank] = seed_of(variant, variant->peer_side, rank, 0);
  for (int index = 0; index < count; ++index) {
    uint32_t expected = element_value(seeds[0], first + index);
    for (int rank = 1; rank < ranks; ++rank) {
      const uint32_t value = element_value(seeds[rank], first + index);
      expected = operation == MPI_SUM ? expected + value : compose(expected, value);
    }
    take_element(out, 0, index, expected);
  }
}

static void fill_operand(const Variant* variant, const Blocks* in, const Blocks* out) {
  clear_blocks(in);
  clear_blocks(out);
  fill_block(in->data == MPI_IN_PLACE ? out : in, 0,
             seed_of(variant, variant->side, variant->rank, 0));
  seal_blocks(in);
}

static void reduce(Variant* variant) {
  Blocks in = variant->is_root && variant->in_place ? in_place_blocks()
              : variant->talks_to_root ? even_blocks(1, variant->count, variant->spaced)
                                       : garbage_blocks();
  Blocks out =
      variant->is_root ? even_blocks(1, variant->count, variant->spaced) : garbage_blocks();
  const Blocks* shape = variant->is_root ? &out : &in;
  while (next_round(variant)) {
    fill_operand(variant, &in, &out);
    RUN(variant, Reduce, Ireduce, in.data, out.data, shape->count, shape->type, operation,
        variant->root);
    if (variant->is_root) take_result(variant, &out, variant->peers, 0, variant->count);
    check_untouched(&out);
  }
  free_blocks(&in);
  free_blocks(&out);
}

typedef enum { all_ranks, up_to_mine, below_mine } Span;

static void reduce_over(Variant* variant, Span span) {
  Blocks in =
      variant->in_place ? in_place_blocks() : even_blocks(1, variant->count, variant->spaced);
  Blocks out = even_blocks(1, variant->count, variant->spaced);
  const int ranks = span == all_ranks ? variant->peers : variant->rank + (span == up_to_mine);
  while (next_round(variant)) {
    fill_operand(variant, &in, &out);
    if (span == all_ranks) {
      RUN(variant, Allreduce, Iallreduce, in.data, out.data, out.count, out.type, operation);
    } else if (span == up_to_mine) {
      RUN(variant, Scan, Iscan, in.data, out.data, out.count, out.type, operation);
    } else {
      RUN(variant, Exscan, Iexscan, in.data, out.data, out.count, out.type, operation);
    }
    if (ranks > 0) take_result(variant, &out, ranks, 0, variant->count);
    if (ranks == 0 && variant->in_place) take_block(&out, 0, seed_of(variant, 0, 0, 0));
    if (ranks > 0 || variant->in_place) check_untouched(&out);
  }
  free_blocks(&in);
  free_blocks(&out);
}

/// Both groups of an intercommunicator must reduce the same number of elements.
static int share_out(const Variant* variant, bool uneven, int* counts, MPI_Count* large_counts) {
  const int unit = (variant->count + 3) / 4 * (variant->inter ? variant->peers : 1);
  int left = unit * variant->size;
  for (int rank = 0; rank < variant->size; ++rank) {
    const int wanted = uneven ? uneven_count(unit, rank) : unit;
    large_counts[rank] = counts[rank] = rank == variant->size - 1 ? left : wanted;
    left -= counts[rank];
  }
  return unit * variant->size;
}

static void reduce_scatter_either(Variant* variant, bool uneven) {
  int counts[max_ranks];
  MPI_Count large_counts[max_ranks];
  const int total = share_out(variant, uneven, counts, large_counts);
  const int mine = counts[variant->rank];
  int first = 0;
  for (int rank = 0; rank < variant->rank; ++rank) first += counts[rank];
  Blocks in = variant->in_place ? in_place_blocks() : even_blocks(1, total, variant->spaced);
  Blocks out = even_blocks(1, variant->in_place ? total : mine, variant->spaced);
  while (next_round(variant)) {
    fill_operand(variant, &in, &out);
    if (!uneven) {
      RUN(variant, Reduce_scatter_block, Ireduce_scatter_block, in.data, out.data, mine, out.type,
          operation);
    } else if (variant->large) {
      RUN_TWIN(variant, Reduce_scatter, Ireduce_scatter, _c, in.data, out.data, large_counts,
               out.type, operation);
    } else {
      RUN_TWIN(variant, Reduce_scatter, Ireduce_scatter, , in.data, out.data, counts, out.type,
               operation);
    }
    take_result(variant, &out, variant->peers, first, mine);
    if (!variant->in_place) check_untouched(&out);
  }
  free_blocks(&in);
  free_blocks(&out);
}

static void allreduce(Variant* variant) { reduce_over(variant, all_ranks); }
static void scan(Variant* variant) { reduce_over(variant, up_to_mine); }
static void exscan(Variant* variant) { reduce_over(variant, below_mine); }
static void reduce_scatter(Variant* variant) { reduce_scatter_either(variant, true); }
static void reduce_scatter_block(Variant* variant) { reduce_scatter_either(variant, false); }

static void summing(Collective* collective, int traits) {
  operation = MPI_SUM;
  for_each_variant(collective, traits | has_in_place | dense_only);
}

static void composing(Collective* collective, int traits) {
  MPI_Op_create(compose_operation, /*commute=*/false, &operation);
  for_each_variant(collective, traits | has_in_place);
  MPI_Op_free(&operation);
}

TEST(reduce) { summing(reduce, rooted | has_inter); }
TEST(allreduce) { summing(allreduce, has_inter); }
TEST(reduce_scatter) { summing(reduce_scatter, has_inter); }
TEST(reduce_scatter_block) { summing(reduce_scatter_block, has_inter); }
TEST(scan) { summing(scan, 0); }
TEST(exscan) { summing(exscan, 0); }

TEST(reduce_in_rank_order) { composing(reduce, rooted | has_inter); }
TEST(allreduce_in_rank_order) { composing(allreduce, has_inter); }
TEST(reduce_scatter_in_rank_order) { composing(reduce_scatter, has_inter); }
TEST(reduce_scatter_block_in_rank_order) { composing(reduce_scatter_block, has_inter); }
TEST(scan_in_rank_order) { composing(scan, 0); }
TEST(exscan_in_rank_order) { composing(exscan, 0); }
