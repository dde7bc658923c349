// An rpath beats LD_LIBRARY_PATH, and a preloaded library of the same name beats an rpath. So a
// process that has got another MPI is executed again with just the stand-ins that it needs. If that
// is not enough, as for a library that is linked by its path, it gets the auditor.

#include <sys/auxv.h>

#include "preload.h"

#if __has_include(<valgrind/valgrind.h>)
#include <valgrind/valgrind.h>
#endif

/// Before a variable's name, for the value that the program is to see.
#define SAVED "TUTTI_SAVED_"
/// Names the program that those are for. Valgrind starts another in between.
#define RESTARTED "TUTTI_RESTARTED"

/// The kernel takes an eighth of this for one variable.
enum { room_for_variables = 1 << 20 };

/// The environment of the next start.
typedef struct {
  char** entries;
  char* end;  ///< Of the letters of the new entries.
  const char* limit;
} NewEnvironment;

static void put(NewEnvironment* next, const char* text) {
  while (*text != '\0' && next->end < next->limit) *next->end++ = *text++;
}

/// Starts to give a variable a new value, and saves the old one, which it returns.
static const char* redefine(NewEnvironment* next, const char* saved_name) {
  const char* name = after(saved_name, SAVED);
  const char* old = value_of(next->entries, name);
  if (old == NULL) old = "";
  *entry_of(next->entries, saved_name) = ++next->end;
  put(next, saved_name);
  put(next, "=");
  put(next, old);
  *entry_of(next->entries, name) = ++next->end;
  put(next, name);
  put(next, "=");
  return old;
}

static void remove_entry(char** entry) {
  for (; *entry != NULL; ++entry) entry[0] = entry[1];
}

/// Undoes `redefine`, and returns whether there was one.
static bool restore(char** environment, const char* saved_name) {
  const char* value = value_of(environment, saved_name);
  if (value == NULL) return false;
  char* original = (char*)after(*entry_of(environment, saved_name), SAVED);
  remove_entry(entry_of(environment, saved_name));
  char** entry = entry_of(environment, after(saved_name, SAVED));
  if (*value == '\0') remove_entry(entry);
  if (*value != '\0' && *entry != NULL) *entry = original;
  return true;
}

/// The loader splits its list at spaces and colons, and searches for a bare name by itself.
static void put_library(NewEnvironment* next, const char* path) {
  const char* name = path;
  for (const char* letter = path; *letter != '\0'; ++letter) {
    if (*letter == ' ' || *letter == ':') name = file_name_of(path);
  }
  put(next, name);
  put(next, ":");
}

/// AddressSanitizer's library, which insists on being the first, if it is not.
static const char* find_late_sanitizer(void) {
  bool is_first = true;
  for (const struct link_map* map = _r_debug.r_map->l_next; map != NULL; map = map->l_next) {
    const char* name = file_name_of(map->l_name);
    if (after(name, "libasan.so") != NULL || after(name, "libclang_rt.asan") != NULL) {
      return is_first ? NULL : map->l_name;
    }
    if (name != map->l_name) is_first = false;  // The vDSO has no folder.
  }
  return NULL;
}

static const struct link_map* find_last_replaceable(void) {
  const struct link_map* last = NULL;
  Text stand_in;
  for (const struct link_map* map = _r_debug.r_map; map != NULL; map = map->l_next) {
    const Object object = loaded_object(map);
    if (kind_of(&object, map->l_name, &stand_in) == replaceable) last = map;
  }
  return last;
}

/// A profiling tool that is linked ahead of the MPI library has to stay there.
static void put_stand_ins(NewEnvironment* next, const struct link_map* last) {
  Text stand_in;
  Text alias;
  for (const struct link_map* map = _r_debug.r_map->l_next; map != last->l_next;
       map = map->l_next) {
    const Object object = loaded_object(map);
    const Kind kind = kind_of(&object, map->l_name, &stand_in);
    if (kind == own || kind == replaceable) {
      put_library(next, stand_in.letters);
      if (find_alias(stand_in.letters, &alias)) put_library(next, alias.letters);
    } else if (defines_function(&object, "MPI_") || defines_function(&object, "mpi_")) {
      put_library(next, map->l_name);
    }
  }
}

static NewEnvironment copy_of(char** environment) {
  size_t count = 0;
  while (environment[count] != NULL) ++count;
  const size_t places = count + 6;  // For two variables, their old values, RESTARTED and the null.
  char** entries = map_memory(places * sizeof(char*) + room_for_variables + 5, -1);
  if (entries == NULL) stop("", " cannot be given Tutti's libraries: out of memory\n");
  for (size_t index = 0; index < count; ++index) entries[index] = environment[index];
  char* letters = (char*)(entries + places);
  return (NewEnvironment){entries, letters, letters + room_for_variables - 1};
}

static const char* started_file(void) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives addresses as numbers.
  return (const char*)getauxval(AT_EXECFN);
}

static _Noreturn void execute(char** argv, NewEnvironment* next) {
  Text own_file;
  find_file_of(_r_debug.r_map, &own_file);
  // The name that it was started by, unless that is a script's.
  const char* file = started_file();
  if (getauxval(AT_BASE) != 0 && own_file.length > 0 && !are_same_file(file, own_file.letters)) {
    file = own_file.letters;
  }
  *entry_of(next->entries, RESTARTED) = ++next->end;
  put(next, RESTARTED "=");
  put(next, file);
#ifdef VALGRIND_CLO_CHANGE
  // It would let go of the program otherwise.
  VALGRIND_CLO_CHANGE("--trace-children=yes");
#endif
  SYSTEM_CALL(SYS_execve, (long)file, (long)argv, (long)next->entries);
  stop(file, " cannot be started again with Tutti's libraries\n");
}

void restart_if_needed(char** argv, char** environment) {
  const char* restarted = value_of(environment, RESTARTED);
  if (restarted != NULL && !are_same_file(restarted, started_file())) return;
  remove_entry(entry_of(environment, RESTARTED));
  const bool is_restarted = restore(environment, SAVED "LD_PRELOAD");
  if (restore(environment, SAVED "LD_AUDIT")) return;
  const struct link_map* last = find_last_replaceable();
  const char* sanitizer = find_late_sanitizer();
  if (last == NULL && (sanitizer == NULL || is_restarted)) return;
  NewEnvironment next = copy_of(environment);
  const char* preloaded = redefine(&next, SAVED "LD_PRELOAD");
  if (sanitizer != NULL) put_library(&next, sanitizer);
  put(&next, preloaded);
  put(&next, ":");
  if (last != NULL && !is_restarted) put_stand_ins(&next, last);
  if (last != NULL && is_restarted) {
    const char* auditors = redefine(&next, SAVED "LD_AUDIT");
    put(&next, stand_in_folder.letters);
    put(&next, "../libtutti-loader.so:");
    put(&next, auditors);
  }
  execute(argv, &next);
}
