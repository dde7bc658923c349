// Groups, as lists of ranks in MPI_COMM_WORLD.

#include "harness.h"

static MPI_Group world_group(void) {
  MPI_Group group;
  MPI_Comm_group(MPI_COMM_WORLD, &group);
  return group;
}

static MPI_Group group_of(int size, const int* members) {
  MPI_Group world = world_group();
  MPI_Group group;
  MPI_Group_incl(world, size, members, &group);
  MPI_Group_free(&world);
  return group;
}
#define GROUP(...) group_of(LENGTH(((const int[]){__VA_ARGS__})), (const int[]){__VA_ARGS__})

/// Checks the size, the members and this rank's place, and frees the group.
static void check_members(MPI_Group group, int size, const int* expected) {
  int actual_size;
  MPI_Group_size(group, &actual_size);
  CHECK_EQUAL(actual_size, size);
  MPI_Group world = world_group();
  int my_place = MPI_UNDEFINED;
  for (int place = 0; place < size; ++place) {
    int member;
    MPI_Group_translate_ranks(group, 1, &place, world, &member);
    CHECK_EQUAL(member, expected[place]);
    if (member == world_rank) my_place = place;
  }
  int rank;
  MPI_Group_rank(group, &rank);
  CHECK_EQUAL(rank, my_place);
  MPI_Group_free(&world);
  MPI_Group_free(&group);
  CHECK(group == MPI_GROUP_NULL);
}
#define CHECK_MEMBERS(group, ...) \
  (describe("line %d", __LINE__), \
   check_members(group, LENGTH(((const int[]){__VA_ARGS__})), (const int[]){__VA_ARGS__}))

/// Frees both.
static int comparison(MPI_Group first, MPI_Group second) {
  int result;
  MPI_Group_compare(first, second, &result);
  MPI_Group_free(&first);
  MPI_Group_free(&second);
  return result;
}

TEST_WITH_RANKS(inclusion_and_exclusion, 5) {
  MPI_Group base = GROUP(4, 0, 3, 1, 2);
  MPI_Group group;
  MPI_Group_incl(base, 3, (int[]){2, 0, 4}, &group);
  CHECK_MEMBERS(group, 3, 4, 2);
  MPI_Group_excl(base, 2, (int[]){3, 0}, &group);
  CHECK_MEMBERS(group, 0, 3, 2);
  MPI_Group_range_incl(base, 2, (int[][3]){{4, 0, -2}, {1, 2, 5}}, &group);
  CHECK_MEMBERS(group, 2, 3, 4, 0);
  MPI_Group_range_excl(base, 1, (int[][3]){{0, 4, 3}}, &group);
  CHECK_MEMBERS(group, 0, 3, 2);
  CHECK_MEMBERS(base, 4, 0, 3, 1, 2);
}

TEST_WITH_RANKS(set_operations_keep_the_first_groups_order, 5) {
  MPI_Group first = GROUP(3, 1, 4, 0);
  MPI_Group second = GROUP(0, 2, 1);
  MPI_Group group;
  MPI_Group_union(first, second, &group);
  CHECK_MEMBERS(group, 3, 1, 4, 0, 2);
  MPI_Group_intersection(first, second, &group);
  CHECK_MEMBERS(group, 1, 0);
  MPI_Group_difference(first, second, &group);
  CHECK_MEMBERS(group, 3, 4);

  int places[4];
  MPI_Group_translate_ranks(first, 4, (int[]){1, 0, MPI_PROC_NULL, 3}, second, places);
  CHECK_INTS(places, 2, MPI_UNDEFINED, MPI_PROC_NULL, 0);
  CHECK_EQUAL(comparison(first, second), MPI_UNEQUAL);
}

TEST_WITH_RANKS(comparisons, 3) {
  CHECK_EQUAL(comparison(GROUP(0, 2), GROUP(0, 2)), MPI_IDENT);
  CHECK_EQUAL(comparison(GROUP(0, 1, 2), GROUP(1, 2, 0)), MPI_SIMILAR);
  CHECK_EQUAL(comparison(GROUP(0, 1), GROUP(0, 2)), MPI_UNEQUAL);
}

TEST(empty_groups) {
  MPI_Group world = world_group();
  MPI_Group group;
  MPI_Group_incl(world, 0, NULL, &group);
  CHECK(group == MPI_GROUP_EMPTY);
  check_members(group, 0, NULL);
  MPI_Group_difference(world, world, &group);
  CHECK(group == MPI_GROUP_EMPTY);
  MPI_Group_union(MPI_GROUP_EMPTY, world, &group);
  CHECK_EQUAL(comparison(group, world), MPI_IDENT);
}

TEST(a_group_outlives_its_communicator) {
  MPI_Comm comm = reversed_world();
  MPI_Group group;
  MPI_Comm_group(comm, &group);
  MPI_Comm_free(&comm);
  int members[max_ranks];
  for (int place = 0; place < world_size; ++place) members[place] = world_size - 1 - place;
  check_members(group, world_size, members);
  MPI_Comm_group(MPI_COMM_SELF, &group);
  CHECK_MEMBERS(group, world_rank);
}
