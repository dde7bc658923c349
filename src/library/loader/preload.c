// The library that every process of a rank is started with. LD_LIBRARY_PATH already gives most
// programs Tutti's libraries. This one sees to those that get past it, at the start (restart.c) or
// later (dlopen.c), and ends a process that would run as a job of its own.

#include "preload.h"

/// Of the simulator's preloaded library.
extern void tutti_simulation_start(int count, char** words, char** environment)
    __attribute__((weak));

struct link_map* own_map;
const char* library_path;

static void admit_all(const char** abi) {
  for (const struct link_map* map = _r_debug.r_map; map != NULL; map = map->l_next) {
    const Object object = loaded_object(map);
    admit(&object, map->l_name, abi);
  }
}

static int admit_under_lock(struct dl_phdr_info* first, size_t size, void* abi) {
  (void)first, (void)size;
  admit_all(abi);
  return 1;
}

const char* admit_loaded(void) {
  const char* abi = NULL;
  dl_iterate_phdr(admit_under_lock, (void*)&abi);
  return abi;
}

// It runs before all other constructors, so a restart repeats nothing.
__attribute__((constructor)) static void start(int count, char** words, char** environment) {
  struct link_map* map = _r_debug.r_map;
  while (map != NULL && map->l_ld != _DYNAMIC) map = map->l_next;
  if (map == NULL) return;
  assign(&stand_in_folder, map->l_name);
  cut_file_name(&stand_in_folder);
  library_path = value_of(environment, "LD_LIBRARY_PATH");
  own_map = map;
  restart_if_needed(words, environment);
  admit_all(&(const char*){NULL});
  // That one has to come first too, and the loader grants it to only one library.
  if (tutti_simulation_start != NULL) tutti_simulation_start(count, words, environment);
}

// A library that was loaded unnoticed must not pass for a success.
__attribute__((destructor)) static void finish(void) {
  if (own_map != NULL) admit_loaded();
}
