#include "variants.h"

/// In elements of 4 bytes. The last takes the algorithms for large data, in several segments.
static const int counts[] = {0, 1, 13, 1100, 40001};
enum { long_count = 1000 };

static bool is_inter(MPI_Comm comm) {
  int inter;
  MPI_Comm_test_inter(comm, &inter);
  return inter;
}

static Variant variant_on(MPI_Comm comm) {
  Variant variant = {.comm = comm, .inter = is_inter(comm), .request = MPI_REQUEST_NULL};
  variant.rank = rank_in(comm);
  variant.size = variant.peers = size_of(comm);
  if (variant.inter) {
    MPI_Comm_remote_size(comm, &variant.peers);
    variant.side = side_of(world_rank);
    variant.peer_side = 1 - variant.side;
  }
  return variant;
}

/// `choice` runs over the ranks of side 0 and then those of side 1.
static void choose_root(Variant* variant, int choice) {
  const int first_size = variant->side == 0 ? variant->size : variant->peers;
  const int root_side = choice >= first_size;
  const int root = choice - root_side * first_size;
  variant->is_root = root_side == variant->side && root == variant->rank;
  variant->talks_to_root = root_side == variant->peer_side;
  variant->root = variant->talks_to_root ? root : variant->is_root ? MPI_ROOT : MPI_PROC_NULL;
}

/// Short data try every root with both twins. Long data cost more, so there these take turns.
static void run_roots_and_twins(Variant variant, Collective* collective, int traits, int turn) {
  const int members = variant.size + (variant.inter ? variant.peers : 0);
  const int choices = 2 * (traits & rooted ? members : 1);
  for (int choice = 0; choice < choices; ++choice) {
    if (variant.count >= long_count && choice != (turn + turn / 2) % choices) continue;
    variant.large = choice % 2;
    choose_root(&variant, choice / 2);
    describe("inter %d, form %d, large %d, in place %d, spaced %d, count %d, root %d",
             variant.inter, variant.form, variant.large, variant.in_place, variant.spaced,
             variant.count, variant.root);
    variant.round = 0;
    collective(&variant);
  }
}

void for_each_variant_on(MPI_Comm comm, Collective* collective, int traits) {
  Variant variant = variant_on(comm);
  const int placements = traits & has_in_place && !variant.inter ? 2 : 1;
  const int layouts = traits & dense_only ? 1 : 2;
  int turn = 0;
  for (int index = 0; index < LENGTH(counts); ++index) {
    variant.count = counts[index];
    for (variant.form = 0; variant.form < form_count; ++variant.form) {
      for (int mix = 0; mix < placements * layouts; ++mix) {
        variant.in_place = mix % placements;
        variant.spaced = mix / placements;
        run_roots_and_twins(variant, collective, traits, turn++);
      }
    }
  }
}

void for_each_variant(Collective* collective, int traits) {
  MPI_Comm comm = reversed_world();
  for_each_variant_on(comm, collective, traits);
  MPI_Comm_free(&comm);
  if (!(traits & has_inter) || world_size < 2) return;
  comm = uneven_intercommunicator();
  for_each_variant_on(comm, collective, traits);
  MPI_Comm_free(&comm);
}

bool next_round(Variant* variant) {
  if (++variant->round <= (variant->form == persistent ? 2 : 1)) return true;
  if (variant->form == persistent) MPI_Request_free(&variant->request);
  CHECK(variant->request == MPI_REQUEST_NULL);
  return false;
}

int seed_of(const Variant* variant, int sender_side, int sender, int receiver) {
  return ((variant->round * 2 + sender_side) * max_ranks + sender) * max_ranks + receiver;
}

void finish(Variant* variant, int code) {
  CHECK_EQUAL(code, MPI_SUCCESS);
  if (variant->form == persistent) MPI_Start(&variant->request);
  if (variant->form != blocking) MPI_Wait(&variant->request, MPI_STATUS_IGNORE);
}
