// Making, comparing and freeing intracommunicators and intercommunicators.

#include <stdlib.h>

#include "harness.h"

/// Ranks of MPI_COMM_WORLD, in some order.
typedef struct {
  int size;
  int ranks[max_ranks];
} Members;

static Members every(int first, int step) {
  Members members = {0};
  for (int rank = first; rank >= 0 && rank < world_size; rank += step)
    members.ranks[members.size++] = rank;
  return members;
}

/// Appends one side of `uneven_intercommunicator`.
static Members with_side(Members members, int side) {
  for (int rank = 0; rank < world_size; ++rank) {
    if (side_of(rank) == side) members.ranks[members.size++] = rank;
  }
  return members;
}

static Members side_members(int side) { return with_side((Members){0}, side); }

static MPI_Group group_of(Members members) {
  MPI_Group world;
  MPI_Group group;
  MPI_Comm_group(MPI_COMM_WORLD, &world);
  MPI_Group_incl(world, members.size, members.ranks, &group);
  MPI_Group_free(&world);
  return group;
}

static int comparison(MPI_Comm first, MPI_Comm second) {
  int result;
  MPI_Comm_compare(first, second, &result);
  return result;
}

/// Checks by the group and by communicating who is at the other end, and frees the communicator.
static void check_peers(MPI_Comm comm, Members expected) {
  int inter;
  int result;
  MPI_Group group;
  MPI_Group expected_group = group_of(expected);
  MPI_Comm_test_inter(comm, &inter);
  inter ? MPI_Comm_remote_group(comm, &group) : MPI_Comm_group(comm, &group);
  MPI_Group_compare(group, expected_group, &result);
  CHECK_EQUAL(result, MPI_IDENT);
  MPI_Group_free(&group);
  MPI_Group_free(&expected_group);

  int gathered[max_ranks];
  MPI_Request requests[max_ranks];
  MPI_Allgather(&world_rank, 1, MPI_INT, gathered, 1, MPI_INT, comm);
  for (int peer = 0; peer < expected.size; ++peer) {
    CHECK_EQUAL(gathered[peer], expected.ranks[peer]);
    MPI_Isend(&world_rank, 1, MPI_INT, peer, 0, comm, &requests[peer]);
  }
  for (int peer = 0; peer < expected.size; ++peer) {
    int sender;
    MPI_Status status;
    MPI_Recv(&sender, 1, MPI_INT, MPI_ANY_SOURCE, 0, comm, &status);
    CHECK_EQUAL(sender, expected.ranks[status.MPI_SOURCE]);
  }
  MPI_Waitall(expected.size, requests, MPI_STATUSES_IGNORE);
  MPI_Comm_free(&comm);
}

static MPI_Comm duplicate(MPI_Comm original, int form) {
  MPI_Comm copy;
  MPI_Request request = MPI_REQUEST_NULL;
  switch (form) {
    case 0: MPI_Comm_dup(original, &copy); break;
    case 1: MPI_Comm_dup_with_info(original, MPI_INFO_NULL, &copy); break;
    case 2: MPI_Comm_idup(original, &copy, &request); break;
    default: MPI_Comm_idup_with_info(original, MPI_INFO_NULL, &copy, &request); break;
  }
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  CHECK_EQUAL(comparison(original, copy), MPI_CONGRUENT);
  return copy;
}

TEST(duplicates) {
  CHECK_EQUAL(comparison(MPI_COMM_WORLD, MPI_COMM_WORLD), MPI_IDENT);
  for (int form = 0; form < 4; ++form) {
    check_peers(duplicate(MPI_COMM_WORLD, form), every(0, 1));
    check_peers(duplicate(MPI_COMM_SELF, form), every(world_rank, max_ranks));
  }
}

TEST(nonblocking_duplicates_of_two_parents_in_opposite_orders) {
  enum { copies = 20 };
  MPI_Comm parents[2] = {MPI_COMM_WORLD, reversed_world()};
  MPI_Comm children[copies];
  MPI_Request requests[copies];
  for (int step = 0; step < copies; ++step) {
    const int index = step ^ (world_rank % 2);
    MPI_Comm_idup(parents[index % 2], &children[index], &requests[index]);
  }
  check_peers(duplicate(MPI_COMM_WORLD, 0), every(0, 1));
  MPI_Waitall(copies, requests, MPI_STATUSES_IGNORE);
  for (int index = 0; index < copies; ++index) {
    check_peers(children[index], index % 2 ? every(world_size - 1, -1) : every(0, 1));
  }
  MPI_Comm_free(&parents[1]);
}

TEST_WITH_RANKS(a_duplicate_can_be_set_up_but_not_used_before_it_is_complete, 2) {
  MPI_Comm copy;
  MPI_Request request;
  // Rank 0 chooses the context, so no other rank's call can complete before it has begun.
  if (world_rank == 0) MPI_Recv(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Comm_idup(MPI_COMM_WORLD, &copy, &request);
  MPI_Comm_set_errhandler(copy, MPI_ERRORS_RETURN);
  MPI_Comm_set_name(copy, "early");
  CHECK(rank_in(copy) == world_rank && size_of(copy) == world_size);
  if (world_rank == 1) {
    CHECK_ERROR(MPI_Send(NULL, 0, MPI_INT, 0, 0, copy), MPI_ERR_COMM);
    MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
  }
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  CHECK_ERROR(MPI_Send(NULL, 0, MPI_INT, 0, -5, copy), MPI_ERR_TAG);
  check_peers(copy, every(0, 1));
}

TEST(split) {
  MPI_Comm comm;
  MPI_Comm_split(MPI_COMM_WORLD, world_rank % 2 * 1000000, /*key=*/7, &comm);
  CHECK_EQUAL(comparison(comm, MPI_COMM_WORLD), world_size > 1 ? MPI_UNEQUAL : MPI_CONGRUENT);
  check_peers(comm, every(world_rank % 2, 2));

  comm = reversed_world();
  CHECK_EQUAL(comparison(comm, MPI_COMM_WORLD), world_size > 1 ? MPI_SIMILAR : MPI_CONGRUENT);
  MPI_Comm part;
  MPI_Comm_split(comm, rank_in(comm) % 3 == 0 ? 0 : MPI_UNDEFINED, 0, &part);
  rank_in(comm) % 3 == 0 ? check_peers(part, every(world_size - 1, -3))
                         : CHECK(part == MPI_COMM_NULL);
  MPI_Comm_free(&comm);
}

TEST(split_by_shared_memory) {
  MPI_Comm comm;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, -world_rank, MPI_INFO_NULL, &comm);
  check_peers(comm, every(world_size - 1, -1));
  const int kind = world_rank == 0 ? MPI_UNDEFINED : MPI_COMM_TYPE_SHARED;
  MPI_Comm_split_type(MPI_COMM_WORLD, kind, 0, MPI_INFO_NULL, &comm);
  world_rank == 0 ? CHECK(comm == MPI_COMM_NULL) : check_peers(comm, every(1, 1));
}

TEST(create_from_one_group_or_from_disjoint_ones) {
  for (int disjoint = 0; disjoint <= 1; ++disjoint) {
    const Members members = every(disjoint ? world_rank % 2 : 0, 2);
    MPI_Group group = group_of(members);
    MPI_Comm comm;
    MPI_Comm_create(MPI_COMM_WORLD, group, &comm);
    MPI_Group_free(&group);
    disjoint || world_rank % 2 == 0 ? check_peers(comm, members) : CHECK(comm == MPI_COMM_NULL);
  }
}

TEST(create_group_involves_only_its_members) {
  // Ranks have made different numbers of communicators by the time they meet.
  MPI_Comm comms[max_ranks];
  for (int first = world_rank; first >= 0; --first) {
    MPI_Group group = group_of(every(first, 1));
    MPI_Comm_create_group(MPI_COMM_WORLD, group, /*tag=*/0, &comms[first]);
    MPI_Group_free(&group);
  }
  for (int first = 0; first <= world_rank; ++first) check_peers(comms[first], every(first, 1));
  MPI_Comm_create_group(MPI_COMM_WORLD, MPI_GROUP_EMPTY, 0, &comms[0]);
  CHECK(comms[0] == MPI_COMM_NULL);
}

TEST_WITH_RANKS(intercommunicators_and_their_duplicates, 2) {
  const int side = side_of(world_rank);
  MPI_Comm both = uneven_intercommunicator();
  int remote_size;
  MPI_Comm_remote_size(both, &remote_size);
  CHECK_EQUAL(remote_size, side_members(1 - side).size);
  CHECK_EQUAL(size_of(both), side_members(side).size);
  CHECK_EQUAL(side_members(side).ranks[rank_in(both)], world_rank);
  CHECK_EQUAL(comparison(both, MPI_COMM_WORLD), MPI_UNEQUAL);
  for (int form = 0; form < 4; ++form) check_peers(duplicate(both, form), side_members(1 - side));
  check_peers(both, side_members(1 - side));
}

TEST_WITH_RANKS(only_the_leaders_give_the_peer_communicator, 2) {
  const Members mine = side_members(side_of(world_rank));
  const Members theirs = side_members(1 - side_of(world_rank));
  const bool leads = world_rank == mine.ranks[mine.size - 1];
  MPI_Comm local;
  MPI_Comm both;
  MPI_Comm_split(MPI_COMM_WORLD, side_of(world_rank), 0, &local);
  MPI_Intercomm_create(local, mine.size - 1, leads ? MPI_COMM_WORLD : MPI_COMM_NULL,
                       leads ? theirs.ranks[theirs.size - 1] : -77, 5, &both);
  MPI_Comm_free(&local);
  check_peers(both, theirs);
}

TEST_WITH_RANKS(merge, 2) {
  MPI_Comm both = uneven_intercommunicator();
  MPI_Comm merged;
  for (int low = 0; low <= 1; ++low) {
    MPI_Intercomm_merge(both, side_of(world_rank) != low, &merged);
    check_peers(merged, with_side(side_members(low), 1 - low));
  }
  // With a tie either order is right, so long as all ranks choose the same.
  MPI_Intercomm_merge(both, true, &merged);
  int low = side_of(world_rank);
  MPI_Bcast(&low, 1, MPI_INT, 0, merged);
  check_peers(merged, with_side(side_members(low), 1 - low));
  MPI_Comm_free(&both);
}

TEST_WITH_RANKS(parts_of_an_intercommunicator, 2) {
  const int side = side_of(world_rank);
  const Members theirs = side_members(1 - side);
  MPI_Comm both = uneven_intercommunicator();
  const int rank = rank_in(both);
  MPI_Comm part;
  MPI_Comm_split(both, rank, 0, &part);
  rank < theirs.size ? check_peers(part, (Members){1, {theirs.ranks[rank]}})
                     : CHECK(part == MPI_COMM_NULL);

  MPI_Group first = group_of((Members){1, {side_members(side).ranks[0]}});
  MPI_Comm_create(both, first, &part);
  rank == 0 ? check_peers(part, (Members){1, {theirs.ranks[0]}}) : CHECK(part == MPI_COMM_NULL);
  MPI_Group_free(&first);
  MPI_Comm_free(&both);
}

TEST(a_hundred_thousand_alive_at_once) {
  enum { total = 100000 };
  MPI_Comm* comms = calloc(total, sizeof(MPI_Comm));
  for (int index = 0; index < total; ++index) MPI_Comm_dup(MPI_COMM_WORLD, &comms[index]);

  // If two shared a context, receiving last first would take the wrong one's message.
  int* values = calloc(total, sizeof(int));
  MPI_Request* requests = calloc(total, sizeof(MPI_Request));
  for (int index = 0; index < total; ++index) {
    values[index] = index;
    MPI_Isend(&values[index], 1, MPI_INT, next_rank, 0, comms[index], &requests[index]);
  }
  for (int index = total - 1; index >= 0; --index) {
    int value;
    MPI_Recv(&value, 1, MPI_INT, previous_rank, 0, comms[index], MPI_STATUS_IGNORE);
    if (index % 16 == 0) MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_MAX, comms[index]);
    CHECK_EQUAL(value, index);
  }
  MPI_Waitall(total, requests, MPI_STATUSES_IGNORE);
  for (int index = 0; index < total; ++index) MPI_Comm_free(&comms[index]);
  free(requests);
  free(values);
  free(comms);
}
