// What hangs on an object: attributes, names and info.

#include <string.h>

#include "harness.h"

typedef struct {
  int copies;
  int deletions;
  void* last_deleted;
  int answer;
} Log;

static char values[4];

/// The copy gets the address after the original's.
static int copy_value(void* state, void* original, void* copy, int* keep) {
  Log* log = state;
  ++log->copies;
  *(void**)copy = (char*)original + 1;
  *keep = true;
  return log->answer;
}

static int delete_value(void* value, void* state) {
  Log* log = state;
  ++log->deletions;
  log->last_deleted = value;
  return log->answer;
}

static int copy_on_comm(MPI_Comm comm, int key, void* state, void* original, void* copy,
                        int* keep) {
  CHECK(comm != MPI_COMM_NULL && key != MPI_KEYVAL_INVALID);
  return copy_value(state, original, copy, keep);
}

static int delete_on_comm(MPI_Comm comm, int key, void* value, void* state) {
  CHECK(size_of(comm) == world_size && key != MPI_KEYVAL_INVALID);
  return delete_value(value, state);
}

static int copy_on_type(MPI_Datatype type, int key, void* state, void* original, void* copy,
                        int* keep) {
  CHECK(type != MPI_DATATYPE_NULL && key != MPI_KEYVAL_INVALID);
  return copy_value(state, original, copy, keep);
}

static int delete_on_type(MPI_Datatype type, int key, void* value, void* state) {
  CHECK(type != MPI_DATATYPE_NULL && key != MPI_KEYVAL_INVALID);
  return delete_value(value, state);
}

static void* attribute(MPI_Comm comm, int key) {
  void* value;
  int found;
  MPI_Comm_get_attr(comm, key, &value, &found);
  return found ? value : NULL;
}

TEST(communicator_attributes_are_copied_replaced_and_deleted) {
  Log log = {0};
  int key;
  MPI_Comm_create_keyval(copy_on_comm, delete_on_comm, &key, &log);
  MPI_Comm original = reversed_world();
  CHECK(attribute(original, key) == NULL);
  MPI_Comm_set_attr(original, key, &values[0]);
  MPI_Comm_set_attr(original, key, &values[1]);
  CHECK(log.deletions == 1 && log.last_deleted == &values[0]);

  MPI_Comm copies[3];
  MPI_Request request;
  MPI_Comm_dup(original, &copies[0]);
  MPI_Comm_split(original, 0, 0, &copies[1]);
  MPI_Comm_idup(original, &copies[2], &request);
  MPI_Comm_delete_attr(original, key);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  CHECK(log.copies == 2 && log.last_deleted == &values[1]);
  CHECK(attribute(original, key) == NULL && attribute(copies[1], key) == NULL);
  CHECK(attribute(copies[0], key) == &values[2] && attribute(copies[2], key) == &values[2]);

  MPI_Comm_free_keyval(&key);
  CHECK_EQUAL(key, MPI_KEYVAL_INVALID);
  for (int index = 0; index < 3; ++index) MPI_Comm_free(&copies[index]);
  MPI_Comm_free(&original);
  CHECK(log.deletions == 4 && log.last_deleted == &values[2]);
}

TEST(predefined_callbacks) {
  int keys[2];
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, &keys[0], NULL);
  MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, &keys[1], NULL);
  for (int index = 0; index < 2; ++index) MPI_Comm_set_attr(MPI_COMM_WORLD, keys[index], values);
  MPI_Comm copy;
  MPI_Comm_dup(MPI_COMM_WORLD, &copy);
  CHECK(attribute(copy, keys[0]) == NULL && attribute(copy, keys[1]) == values);
  MPI_Comm_free(&copy);
  for (int index = 0; index < 2; ++index) {
    MPI_Comm_delete_attr(MPI_COMM_WORLD, keys[index]);
    MPI_Comm_free_keyval(&keys[index]);
  }
}

TEST(a_failing_callback_fails_its_call) {
  Log log = {0};
  int key;
  MPI_Comm_create_keyval(copy_on_comm, delete_on_comm, &key, &log);
  MPI_Comm comm = forgiving_world();
  MPI_Comm_set_attr(comm, key, values);
  log.answer = MPI_ERR_OTHER;
  MPI_Comm copy;
  CHECK(MPI_Comm_dup(comm, &copy) != MPI_SUCCESS);
  CHECK(MPI_Comm_delete_attr(comm, key) != MPI_SUCCESS);
  log.answer = MPI_SUCCESS;
  MPI_Comm_free(&comm);
  MPI_Comm_free_keyval(&key);
}

TEST(predefined_attributes) {
  CHECK(*(int*)attribute(MPI_COMM_WORLD, MPI_TAG_UB) >= 32767);
  CHECK_EQUAL(*(int*)attribute(MPI_COMM_WORLD, MPI_IO), MPI_ANY_SOURCE);
  CHECK(*(unsigned*)attribute(MPI_COMM_WORLD, MPI_WTIME_IS_GLOBAL) <= 1);
  CHECK(*(int*)attribute(MPI_COMM_WORLD, MPI_LASTUSEDCODE) >= MPI_ERR_LASTCODE);
}

TEST(datatype_attributes) {
  Log log = {0};
  int key;
  MPI_Type_create_keyval(copy_on_type, delete_on_type, &key, &log);
  MPI_Type_set_attr(MPI_INT, key, &values[0]);
  MPI_Datatype copy;
  MPI_Type_dup(MPI_INT, &copy);
  void* value;
  int found;
  MPI_Type_get_attr(copy, key, &value, &found);
  CHECK(found && value == &values[1]);
  MPI_Type_delete_attr(MPI_INT, key);
  MPI_Type_get_attr(MPI_INT, key, &value, &found);
  CHECK(!found && log.last_deleted == &values[0]);
  MPI_Type_free_keyval(&key);
  MPI_Type_free(&copy);
  CHECK(log.deletions == 2 && log.last_deleted == &values[1]);
}

static const char* comm_name(MPI_Comm comm) {
  static char name[MPI_MAX_OBJECT_NAME];
  int length;
  MPI_Comm_get_name(comm, name, &length);
  CHECK_EQUAL(length, strlen(name));
  return name;
}

TEST(communicator_names) {
  CHECK_TEXT(comm_name(MPI_COMM_WORLD), "MPI_COMM_WORLD");
  CHECK_TEXT(comm_name(MPI_COMM_SELF), "MPI_COMM_SELF");
  MPI_Comm comm;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  CHECK_TEXT(comm_name(comm), "");
  MPI_Comm_set_name(comm, " ocean");
  CHECK_TEXT(comm_name(comm), " ocean");
  char long_name[2 * MPI_MAX_OBJECT_NAME] = "";
  memset(long_name, 'x', sizeof long_name - 1);
  MPI_Comm_set_name(comm, long_name);
  CHECK_EQUAL(strlen(comm_name(comm)), MPI_MAX_OBJECT_NAME - 1);
  MPI_Comm_free(&comm);
}

TEST(datatype_names) {
  char name[MPI_MAX_OBJECT_NAME];
  int length;
  MPI_Type_get_name(MPI_UINT16_T, name, &length);
  CHECK_TEXT(name, "MPI_UINT16_T");
  // A synonym has the name of the type that it stands for.
  MPI_Type_get_name(MPI_LONG_LONG, name, &length);
  CHECK_TEXT(name, "MPI_LONG_LONG_INT");
  MPI_Type_get_name(MPI_C_FLOAT_COMPLEX, name, &length);
  CHECK_TEXT(name, "MPI_C_COMPLEX");
  MPI_Datatype type;
  MPI_Type_dup(MPI_INT, &type);
  MPI_Type_get_name(type, name, &length);
  CHECK_TEXT(name, "");
  MPI_Type_set_name(type, "cell");
  MPI_Type_get_name(type, name, &length);
  CHECK_TEXT(name, "cell");
  CHECK_EQUAL(length, 4);
  MPI_Type_free(&type);
}

static const char* info_value(MPI_Info info, const char* key) {
  static char value[MPI_MAX_INFO_VAL + 1];
  int room = sizeof value;
  int found;
  MPI_Info_get_string(info, key, &room, value, &found);
  return found ? value : "(unset)";
}

TEST(info_objects) {
  MPI_Info info;
  MPI_Info copy;
  MPI_Info_create(&info);
  MPI_Info_set(info, "shape", "round");
  MPI_Info_set(info, "colour", "red");
  MPI_Info_set(info, "shape", "square");
  MPI_Info_dup(info, &copy);
  MPI_Info_delete(info, "shape");
  CHECK_TEXT(info_value(info, "shape"), "(unset)");
  CHECK_TEXT(info_value(copy, "shape"), "square");
  CHECK_TEXT(info_value(copy, "Shape"), "(unset)");

  int keys;
  char key[MPI_MAX_INFO_KEY + 1];
  MPI_Info_get_nkeys(copy, &keys);
  CHECK_EQUAL(keys, 2);
  MPI_Info_get_nthkey(info, 0, key);
  CHECK_TEXT(key, "colour");

  char part[] = "######";
  int room = 4;
  int found;
  MPI_Info_get_string(copy, "shape", &room, part, &found);
  CHECK(found && room == sizeof "square" && memcmp(part, "squ\0##", 6) == 0);
  room = 0;
  MPI_Info_get_string(copy, "colour", &room, NULL, &found);
  CHECK_EQUAL(room, sizeof "red");
  MPI_Info_free(&info);
  MPI_Info_free(&copy);
  CHECK(info == MPI_INFO_NULL);
}

static const char* hint_of(MPI_Comm comm, const char* key) {
  MPI_Info info;
  MPI_Comm_get_info(comm, &info);
  const char* value = info_value(info, key);
  MPI_Info_free(&info);
  return value;
}

TEST(communicator_hints) {
  const char* hint = "mpi_assert_no_any_tag";
  MPI_Info info;
  MPI_Info_create(&info);
  MPI_Info_set(info, hint, "true");
  MPI_Comm comm;
  MPI_Comm copy;
  MPI_Comm_dup_with_info(MPI_COMM_WORLD, info, &comm);
  CHECK_TEXT(hint_of(comm, hint), "true");
  MPI_Comm_dup(comm, &copy);
  CHECK(strcmp(hint_of(copy, hint), "true") != 0);
  MPI_Comm_set_info(copy, info);
  MPI_Info_free(&info);
  CHECK_TEXT(hint_of(copy, hint), "true");
  MPI_Comm_free(&comm);
  MPI_Comm_free(&copy);
}

static int free_own_key(MPI_Comm comm, int key, void* value, void* state) {
  (void)comm, (void)value;
  ++*(int*)state;
  return MPI_Comm_free_keyval(&key);
}

TEST(each_delete_callback_may_free_the_key) {
  int key;
  int deletions = 0;
  MPI_Comm_create_keyval(MPI_COMM_DUP_FN, free_own_key, &key, &deletions);
  MPI_Comm comms[2] = {forgiving_world()};
  MPI_Comm_set_attr(comms[0], key, NULL);
  MPI_Comm_dup(comms[0], &comms[1]);
  CHECK_ERROR(MPI_Comm_free(&comms[0]), MPI_SUCCESS);
  CHECK_ERROR(MPI_Comm_free(&comms[1]), MPI_SUCCESS);
  CHECK_EQUAL(deletions, 2);
}
