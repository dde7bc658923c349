// Making windows, and what they carry.

#include <dirent.h>
#include <stdio.h>

#include "fixture.h"

static void* attribute(MPI_Win win, int key) {
  void* value;
  int found;
  MPI_Win_get_attr(win, key, &value, &found);
  CHECK(found);
  return value;
}

static void predefined_attributes(const Window* window) {
  const bool dynamic = window->flavour == MPI_WIN_FLAVOR_DYNAMIC;
  CHECK(attribute(window->win, MPI_WIN_BASE) == (dynamic ? MPI_BOTTOM : window->memory));
  CHECK_EQUAL(*(MPI_Aint*)attribute(window->win, MPI_WIN_SIZE), dynamic ? 0 : 8 + world_rank);
  CHECK_EQUAL(*(int*)attribute(window->win, MPI_WIN_DISP_UNIT), 1);
  CHECK_EQUAL(*(int*)attribute(window->win, MPI_WIN_CREATE_FLAVOR), window->flavour);
  CHECK_EQUAL(*(int*)attribute(window->win, MPI_WIN_MODEL), MPI_WIN_UNIFIED);
  MPI_Group group;
  int rank;
  MPI_Win_get_group(window->win, &group);
  MPI_Group_rank(group, &rank);
  CHECK_EQUAL(rank, world_rank);
  MPI_Group_free(&group);
  CHECK(MPI_Win_fromint(MPI_Win_toint(window->win)) == window->win);
  CHECK(MPI_Win_f2c(MPI_Win_c2f(window->win)) == window->win);
}
TEST(a_window_describes_itself) { on_each_flavour(8 + world_rank, predefined_attributes); }

static int add_up(MPI_Win win, int key, void* value, void* sum) {
  (void)key;
  CHECK_EQUAL(*(int*)attribute(win, MPI_WIN_MODEL), MPI_WIN_UNIFIED);
  *(int*)sum += *(int*)value;
  return MPI_SUCCESS;
}

TEST(attributes_and_names) {
  MPI_Win win;
  MPI_Win_create(NULL, 0, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
  int values[] = {1, 10, 100};
  int deleted = 0;
  int key;
  MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, add_up, &key, &deleted);
  MPI_Win_set_attr(win, key, &values[0]);
  MPI_Win_set_attr(win, key, &values[1]);
  CHECK(attribute(win, key) == &values[1]);
  MPI_Win_delete_attr(win, key);
  MPI_Win_set_attr(win, key, &values[2]);
  MPI_Win_free_keyval(&key);
  CHECK_EQUAL(deleted, 11);

  char name[MPI_MAX_OBJECT_NAME];
  int length;
  MPI_Win_get_name(win, name, &length);
  CHECK_TEXT(name, "");
  MPI_Win_set_name(win, "halo ");
  MPI_Win_get_name(win, name, &length);
  CHECK_TEXT(name, "halo");
  MPI_Win_free(&win);
  CHECK_EQUAL(deleted, 111);
}

static void check_hint(MPI_Win win, const char* key, const char* expected) {
  MPI_Info used;
  char value[64] = "absent";
  int length = sizeof value;
  int found;
  MPI_Win_get_info(win, &used);
  MPI_Info_get_string(used, key, &length, value, &found);
  CHECK_TEXT(value, expected);
  MPI_Info_free(&used);
}

TEST(hints_are_reported_and_alignment_is_kept) {
  MPI_Info info;
  MPI_Info_create(&info);
  MPI_Info_set(info, "mpi_minimum_memory_alignment", "65536");
  MPI_Info_set(info, "accumulate_ordering", "rar,waw");
  MPI_Info_set(info, "unknown", "true");
  char* memory;
  MPI_Win win;
  MPI_Win_allocate_c(100, 4, info, MPI_COMM_WORLD, &memory, &win);
  CHECK_EQUAL((long long)((uintptr_t)memory % 65536), 0);
  memory[99] = 1;
  check_hint(win, "no_locks", "false");
  check_hint(win, "unknown", "absent");
  MPI_Info_set(info, "no_locks", "true");
  MPI_Info_set(info, "accumulate_ordering", "rar,");
  MPI_Win_set_info(win, info);
  check_hint(win, "no_locks", "true");
  check_hint(win, "accumulate_ordering", "rar,waw");
  MPI_Win_free(&win);
  MPI_Info_free(&info);
}

static void check_shared_parts(MPI_Comm host, bool gaps) {
  MPI_Info info;
  MPI_Info_create(&info);
  MPI_Info_set(info, "alloc_shared_noncontig", gaps ? "true" : "false");
  const int own_rank = rank_in(host);
  char* own;
  MPI_Win win;
  MPI_Win_allocate_shared(3L * own_rank, own_rank + 1, info, host, &own, &win);
  if (own_rank > 0) own[0] = (char)own_rank;
  MPI_Win_fence(0, win);
  char* end = NULL;
  MPI_Aint size;
  int unit;
  char* part;
  for (int rank = 0; rank < size_of(host); ++rank) {
    MPI_Win_shared_query(win, rank, &size, &unit, &part);
    CHECK_EQUAL(size, 3L * rank);
    CHECK_EQUAL(unit, rank + 1);
    CHECK(rank == 0 ? gaps == (part == NULL) || size_of(host) == 1 : part[0] == rank);
    CHECK(gaps || rank == 0 || part == end);
    end = part == NULL ? NULL : part + size;
  }
  MPI_Win_shared_query(win, MPI_PROC_NULL, &size, &unit, &part);
  CHECK_EQUAL(size, size_of(host) > 1 ? 3 : 0);
  MPI_Win_free(&win);
  MPI_Info_free(&info);
}

TEST(shared_parts_follow_each_other_unless_gaps_are_allowed) {
  MPI_Comm host = own_host();
  check_shared_parts(host, false);
  check_shared_parts(host, true);
  MPI_Comm_free(&host);
}

TEST(each_target_has_its_own_unit) {
  MPI_Comm reversed = reversed_world();
  const int rank = rank_in(reversed);
  int* memory;
  MPI_Win win;
  MPI_Win_allocate(kibibyte, (rank + 1) * (int)sizeof(int), MPI_INFO_NULL, reversed, &memory, &win);
  MPI_Comm_free(&reversed);
  MPI_Win_fence(0, win);
  MPI_Put(&rank, 1, MPI_INT, (rank + 1) % world_size, 2, 1, MPI_INT, win);
  MPI_Win_fence(0, win);
  CHECK_EQUAL(memory[2L * (rank + 1)], (rank + world_size - 1) % world_size);
  MPI_Win_free(&win);
}

TEST(one_type_may_reach_several_attached_blocks) {
  int memory[5] = {0};
  MPI_Win win;
  MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &win);
  MPI_Win_attach(win, &memory[0], sizeof(int));
  MPI_Win_attach(win, &memory[1], sizeof(int));
  MPI_Win_attach(win, &memory[3], 2 * sizeof(int));
  MPI_Aint address;
  MPI_Get_address(memory, &address);
  MPI_Sendrecv_replace(&address, 1, MPI_AINT, previous_rank, 0, next_rank, 0, MPI_COMM_WORLD,
                       MPI_STATUS_IGNORE);
  MPI_Datatype blocks;
  MPI_Type_vector(2, 2, 3, MPI_INT, &blocks);
  const int values[] = {1, 2, 3, 4};
  MPI_Win_fence(0, win);
  MPI_Put(values, 4, MPI_INT, next_rank, address, 1, committed(blocks), win);
  MPI_Win_fence(0, win);
  CHECK_INTS(memory, 1, 2, 0, 3, 4);
  MPI_Win_detach(win, &memory[1]);
  MPI_Type_free(&blocks);
  MPI_Win_free(&win);
}

static int open_descriptors(void) {
  int count = 0;
  DIR* folder = opendir("/proc/self/fd");
  while (readdir(folder) != NULL) ++count;
  closedir(folder);
  return count;
}

TEST(a_window_keeps_no_descriptor) {
  MPI_Comm host = own_host();
  MPI_Win windows[40];
  void* memory;
  const int before = open_descriptors();
  for (int index = 0; index < LENGTH(windows); ++index) {
    MPI_Win_allocate_shared(64, 1, MPI_INFO_NULL, host, &memory, &windows[index]);
  }
  // A link may have made a connection or two meanwhile.
  CHECK(open_descriptors() < before + LENGTH(windows) / 2);
  for (int index = 0; index < LENGTH(windows); ++index) MPI_Win_free(&windows[index]);
  MPI_Comm_free(&host);
}
