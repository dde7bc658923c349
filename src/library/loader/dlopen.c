// Python and its like load their MPI late, often as a dependency with an rpath. The loader takes a
// library that it already has for any of the same name. So `dlopen` first follows the dependencies
// as the loader will (ld.so(8)), and loads the stand-ins that the loader would miss.

#include <dlfcn.h>

#include "preload.h"

typedef void* Dlopen(const char* name, int mode);

enum { most_libraries = 1024, most_folder_bytes = 1 << 17 };

typedef struct Library {
  const char* name;  ///< As it is asked for.
  const struct Library* parent;
  Object object;
  bool is_forced;  ///< It is a stand-in, and has to be loaded ahead.
  Text path;
} Library;

typedef union {
  Dl_serinfo list;
  char room[most_folder_bytes];
} Folders;

/// Too large for a thread's stack. Only what is used takes memory.
typedef struct {
  const char* name;  ///< To open in the end.
  const char* abi;
  size_t count;
  Text stand_in;
  Folders folders;
  Library libraries[most_libraries];
} Search;

static bool open_in_folder(Library* library) {
  append(&library->path, library->path.length > 0 ? "/" : "./");
  append(&library->path, library->name);
  return open_object(library->path.letters, &library->object);
}

static const char* after_origin(const char* path) {
  const char* rest = after(path, "$ORIGIN");
  return rest != NULL ? rest : after(path, "${ORIGIN}");
}

/// `list` is as in an rpath, which belongs to `owner` if that is not null.
static bool open_in_list(Library* library, const char* list, const Library* owner) {
  for (; list != NULL; list = *list == ':' ? list + 1 : NULL) {
    const char* rest = after_origin(list);
    cut(&library->path, 0);
    if (rest != NULL && owner != NULL) {
      append(&library->path, owner->path.letters);
      cut_file_name(&library->path);
      list = rest;
    }
    for (; *list != ':' && *list != '\0'; ++list)
      append(&library->path, (const char[]){*list, '\0'});
    if (open_in_folder(library)) return true;
  }
  return false;
}

/// Where a loaded object looks. The loader's cache is left out, so a library that only the cache
/// knows is noticed by `check_loaded` afterwards.
static bool open_as_seen_by(Library* library, struct link_map* map, Folders* folders) {
  Dl_serinfo* list = &folders->list;
  if (dlinfo(map, RTLD_DI_SERINFOSIZE, list) != 0 || list->dls_size > sizeof *folders ||
      dlinfo(map, RTLD_DI_SERINFO, list) != 0) {
    return false;
  }
  for (unsigned index = 0; index < list->dls_cnt; ++index) {
    assign(&library->path, list->dls_serpath[index].dls_name);
    if (open_in_folder(library)) return true;
  }
  return false;
}

static bool open_library(Library* library, const void* caller, Folders* folders) {
  const Library* parent = library->parent;
  const char* behind_origin = after_origin(library->name);
  if (behind_origin == NULL && file_name_of(library->name) != library->name) {
    assign(&library->path, library->name);
    return open_object(library->path.letters, &library->object);
  }
  struct link_map* viewer = own_map;
  if (parent == NULL) {
    Dl_info place;
    dladdr1(caller, &place, (void**)&viewer, RTLD_DL_LINKMAP);
    if (behind_origin != NULL) {
      find_file_of(viewer, &library->path);
      cut_file_name(&library->path);
      append(&library->path, behind_origin);
      return open_object(library->path.letters, &library->object);
    }
  } else if (text_of(&parent->object, DT_RUNPATH) != NULL) {
    if (open_in_list(library, library_path, NULL) ||
        open_in_list(library, text_of(&parent->object, DT_RUNPATH), parent)) {
      return true;
    }
  } else {
    for (const Library* above = parent; above != NULL; above = above->parent) {
      if (open_in_list(library, text_of(&above->object, DT_RPATH), above)) return true;
    }
  }
  return open_as_seen_by(library, viewer, folders);
}

static int has_name(struct dl_phdr_info* loaded, size_t size, void* name) {
  (void)size;
  return equals(file_name_of(loaded->dlpi_name), name);
}

static bool is_known(const Search* search, const char* name) {
  for (size_t index = 0; index < search->count; ++index) {
    if (equals(search->libraries[index].name, name)) return true;
  }
  return dl_iterate_phdr(has_name, (void*)name) != 0;
}

/// Adds a library, unless it is not found.
static void add(Search* search, const char* name, const Library* parent, const void* caller) {
  Library* library = &search->libraries[search->count];
  library->name = name;
  library->parent = parent;
  library->is_forced = false;
  Text* stand_in = &search->stand_in;
  const bool is_found = open_library(library, caller, &search->folders);
  const Kind kind =
      is_found ? kind_of(&library->object, library->path.letters, stand_in) : unrelated;
  // The name in the call can be changed. That of a dependency has to be the stand-in's own.
  if (parent == NULL) {
    library->is_forced = kind == replaceable || (kind != own && find_stand_in(name, stand_in));
  } else if (find_stand_in(name, stand_in) && equals(file_name_of(stand_in->letters), name)) {
    library->is_forced = kind != own || parent->is_forced;
  }
  if (library->is_forced) {
    if (is_found) close_object(&library->object);
    assign(&library->path, stand_in->letters);
  }
  if (!(library->is_forced ? open_object(library->path.letters, &library->object) : is_found))
    return;
  check_library(&library->object, library->path.letters, &search->abi);
  ++search->count;
}

static void add_dependencies(Search* search, const Library* parent) {
  for (const ElfW(Dyn)* entry = parent->object.dynamic; entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag != DT_NEEDED) continue;
    const char* name = parent->object.names + entry->d_un.d_val;
    if (search->count < most_libraries && !is_known(search, name)) add(search, name, parent, NULL);
  }
}

/// Loads the forced C library, or the Fortran ones, which need it.
static void load_forced(Search* search, bool is_fortran, Dlopen* load) {
  for (size_t index = 0; index < search->count; ++index) {
    const Library* library = &search->libraries[index];
    if (!library->is_forced || is_mpi_library(&library->object) == is_fortran) continue;
    // Each Fortran library has its own copy of the common block with MPI_IN_PLACE, and those that
    // come later have to use this one's.
    const struct link_map* loaded =
        load(library->path.letters, RTLD_LAZY | (is_fortran ? RTLD_GLOBAL : RTLD_LOCAL));
    if (loaded != NULL && index == 0) search->name = loaded->l_name;
    if (find_alias(library->path.letters, &search->stand_in))
      load(search->stand_in.letters, RTLD_LAZY);
  }
}

/// Returns the name to open in place of `name`.
__attribute__((noinline)) static const char* prepare(const char* name, const void* caller,
                                                     Dlopen* load) {
  Search* search = map_memory(sizeof *search, -1);
  if (search == NULL) return name;
  search->name = name;
  search->abi = check_loaded();
  add(search, name, NULL, caller);
  for (size_t index = 0; index < search->count; ++index) {
    add_dependencies(search, &search->libraries[index]);
  }
  load_forced(search, false, load);
  load_forced(search, true, load);
  name = search->name;
  for (size_t index = 0; index < search->count; ++index)
    close_object(&search->libraries[index].object);
  SYSTEM_CALL(SYS_munmap, (long)search, sizeof *search);
  return name;
}

// It has to end in a jump: the loader takes the rpath to search from the return address.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
EXPORTED void* dlopen(const char* name, int mode) {
  Dlopen* load = (Dlopen*)dlsym(RTLD_NEXT, "dlopen");
  if (own_map != NULL && name != NULL && (mode & RTLD_NOLOAD) == 0) {
    name = prepare(name, __builtin_return_address(0), load);
  }
  return load(name, mode);
}
