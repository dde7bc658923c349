// Replaces libraries through the loader's auditing interface (rtld-audit(7)), which sees every
// request. It is the last resort: under any auditor glibc sizes static TLS before it has seen the
// program's libraries, which stops sanitizers and jemalloc.

#include <fcntl.h>

#include "stand_ins.h"

enum { most_links = 8 };

static Text replacement;
static const char* abi;

/// The loader gives an auditor no path of its own, but calls its constructors as it does others'.
__attribute__((constructor)) static void find_folder(int argc, char** argv, char** environment) {
  (void)argc, (void)argv;
  const char* list = value_of(environment, "LD_AUDIT");
  for (; list != NULL && *list != '\0' && after(list, "libtutti-loader.so") == NULL; ++list) {
    append(&stand_in_folder, (const char[]){*list, '\0'});
    if (*list == ':') cut(&stand_in_folder, 0);
  }
  if (stand_in_folder.length > 0) append(&stand_in_folder, "stand-in/");
}

/// For a name such as libmpi.so, which is a link to one with a version.
static bool find_stand_in_behind(const char* link) {
  Text current;
  char target[text_bytes];
  assign(&current, link);
  for (int step = 0; step < most_links; ++step) {
    const long length =
        SYSTEM_CALL(SYS_readlinkat, AT_FDCWD, (long)current.letters, (long)target, text_bytes - 1);
    if (length <= 0) return false;
    target[length] = '\0';
    if (find_stand_in(target, &replacement)) return true;
    *target == '/' ? cut(&current, 0) : cut_file_name(&current);
    append(&current, target);
  }
  return false;
}

EXPORTED unsigned la_version(unsigned version) {
  // The functions below are the same in all versions.
  return stand_in_folder.length == 0 ? 0 : version < LAV_CURRENT ? version : LAV_CURRENT;
}

EXPORTED char* la_objsearch(const char* name, uintptr_t* cookie, unsigned flag) {
  (void)cookie, (void)flag;
  const char* file = file_name_of(name);
  if (after(file, "libmpi") == NULL) return (char*)name;
  const bool is_found =
      find_stand_in(file, &replacement) || (file != name && find_stand_in_behind(name));
  return is_found ? replacement.letters : (char*)name;
}

EXPORTED unsigned la_objopen(struct link_map* map, Lmid_t lmid, uintptr_t* cookie) {
  (void)lmid, (void)cookie;
  const Object object = loaded_object(map);
  check_library(&object, map->l_name, &abi);
  return 0;
}
