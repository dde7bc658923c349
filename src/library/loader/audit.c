// Gives a program Tutti's libraries in place of those of the MPI that it was built with, through
// the loader's auditing interface (rtld-audit(7)). Unlike LD_LIBRARY_PATH that beats an rpath, and
// unlike LD_PRELOAD it need not know the ABI before the program asks for it.

#include <fcntl.h>
#include <unistd.h>

#include "bare.h"
#include "symbols.h"

#define EXPORTED __attribute__((visibility("default")))

enum { most_links = 8 };

static const char own_name[] = "libtutti-loader.so";
/// Holds the folder of libmpi_abi up to `folder_length`, and then the last path that was tried.
static Text path;
static size_t folder_length;
static bool has_mpi;

/// The loader gives an auditor no path of its own, but calls its constructors as it does others'.
__attribute__((constructor)) static void find_folder(int count, char** words, char** environment) {
  (void)count, (void)words;
  const char* list = NULL;
  for (; list == NULL && *environment != NULL; ++environment)
    list = after(*environment, "LD_AUDIT=");
  for (; list != NULL && *list != '\0' && after(list, own_name) == NULL; ++list) {
    const bool is_doubled = *list == '/' && path.length > 0 && path.letters[path.length - 1] == '/';
    if (!is_doubled) append(&path, (const char[]){*list, '\0'});
    if (*list == ':') cut(&path, 0);
  }
  if (path.length > sizeof "tutti") folder_length = path.length - sizeof "tutti";
}

static bool exists_in(const char* folder, const char* name) {
  cut(&path, folder_length);
  append(&path, folder);
  append(&path, name);
  return system_call(SYS_faccessat, AT_FDCWD, (long)path.letters, R_OK, 0) == 0;
}

/// Whether Tutti has a library of this name, up to its major version. If so, it is in `path`.
static bool find_stand_in(const char* name) {
  if (after(name, "libmpi") == NULL) return false;
  char major[64];
  size_t length = 0;
  for (int dots = 0; name[length] != '\0' && length + 1 < sizeof major; ++length) {
    if (name[length] == '.' && ++dots == 3) break;
    major[length] = name[length];
  }
  major[length] = '\0';
  // With no version, it could be of any ABI.
  if (major[length - 1] < '0' || major[length - 1] > '9') return false;
  return after(major, "libmpi_abi.") != NULL
             ? exists_in("", major)
             : exists_in("tutti/mpich/", major) || exists_in("tutti/openmpi/", major);
}

/// For a name such as libmpi.so, which is a link to one with a version.
static bool find_stand_in_behind(const char* link) {
  Text current;
  char target[text_bytes];
  cut(&current, 0);
  append(&current, link);
  for (int step = 0; step < most_links; ++step) {
    const long length =
        system_call(SYS_readlinkat, AT_FDCWD, (long)current.letters, (long)target, text_bytes - 1);
    if (length <= 0) return false;
    target[length] = '\0';
    if (find_stand_in(file_name_of(target))) return true;
    cut(&current, *target == '/' ? 0 : (size_t)(file_name_of(current.letters) - current.letters));
    append(&current, target);
  }
  return false;
}

static _Noreturn void stop(const char* library, const char* complaint) {
  Text line;
  cut(&line, 0);
  append(&line, "tutti: ");
  append(&line, *library != '\0' ? library : "the program");
  append(&line, complaint);
  system_call(SYS_write, STDERR_FILENO, (long)line.letters, (long)line.length, 0);
  while (true) system_call(SYS_exit_group, 1, 0, 0, 0);
}

EXPORTED unsigned la_version(unsigned version) {
  // The functions below are the same in all versions.
  return folder_length == 0 ? 0 : version < LAV_CURRENT ? version : LAV_CURRENT;
}

EXPORTED char* la_objsearch(const char* name, uintptr_t* cookie, unsigned flag) {
  (void)cookie, (void)flag;
  const char* file = file_name_of(name);
  if (after(file, "libmpi") == NULL) return (char*)name;
  // This one says its ABI with no version.
  if (equals(file, "libmpich.so")) file = "libmpich.so.12";
  const bool is_found = find_stand_in(file) || (file != name && find_stand_in_behind(name));
  return is_found ? path.letters : (char*)name;
}

// A profiling tool defines MPI_Init too, and only a library its twin.
EXPORTED unsigned la_objopen(struct link_map* map, Lmid_t lmid, uintptr_t* cookie) {
  (void)lmid, (void)cookie;
  if (!defines(map, "PMPI_Init")) return 0;
  cut(&path, folder_length);
  if (after(map->l_name, path.letters) == NULL || !find_stand_in(file_name_of(map->l_name))) {
    stop(map->l_name,
         " is an MPI library that Tutti cannot stand in for, so each rank would be a job of its "
         "own; ask for libmpi.so.12 or libmpi.so.40 by name, build the program with Tutti's "
         "mpicc, or see --stand-in\n");
  }
  if (has_mpi)
    stop(map->l_name,
         " is needed as well as another ABI's library, and a process takes only one\n");
  has_mpi = true;
  return 0;
}
