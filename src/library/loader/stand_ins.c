#include "stand_ins.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

Text stand_in_folder;

bool find_stand_in(const char* file, Text* stand_in) {
  const char* name = file_name_of(file);
  if (after(name, "libmpi") == NULL) return false;
  // This one says its ABI with no version.
  if (equals(name, "libmpich.so")) name = "libmpich.so.12";
  assign(stand_in, stand_in_folder.letters);
  for (int dots = 0; *name != '\0' && (*name != '.' || ++dots < 3); ++name) {
    append(stand_in, (const char[]){*name, '\0'});
  }
  return SYSTEM_CALL(SYS_faccessat, AT_FDCWD, (long)stand_in->letters, R_OK) == 0;
}

bool find_alias(const char* stand_in, Text* alias) {
  assign(alias, stand_in_folder.letters);
  append(alias, "aliases/");
  append(alias, file_name_of(stand_in));
  return SYSTEM_CALL(SYS_faccessat, AT_FDCWD, (long)alias->letters, R_OK) == 0;
}

bool are_same_file(const char* path, const char* other) {
  struct stat first;
  struct stat second;
  first.st_dev = second.st_dev = first.st_ino = second.st_ino = 0;
  return SYSTEM_CALL(SYS_newfstatat, AT_FDCWD, (long)path, (long)&first) == 0 &&
         SYSTEM_CALL(SYS_newfstatat, AT_FDCWD, (long)other, (long)&second) == 0 &&
         first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

Kind kind_of(const Object* object, const char* path, Text* stand_in) {
  const char* name = text_of(object, DT_SONAME);
  if (find_stand_in(name != NULL ? name : path, stand_in)) {
    if (are_same_file(path, stand_in->letters)) return own;
    Text alias;
    return find_alias(stand_in->letters, &alias) && are_same_file(path, alias.letters)
               ? own
               : replaceable;
  }
  return is_mpi_library(object) ? unsupported : unrelated;
}

void check_library(const Object* object, const char* path, const char** abi) {
  Text stand_in;
  const Kind kind = kind_of(object, path, &stand_in);
  if (kind == unsupported) {
    stop(path,
         " is an MPI library that Tutti cannot stand in for, so each rank would be a job of its "
         "own; build the program with Tutti's mpicc, MPICH or Open MPI, or see --stand-in\n");
  }
  if (kind == replaceable) {
    Text complaint;
    assign(&complaint,
           " is loaded in a way that gets past Tutti's library of that name; set LD_AUDIT=");
    append(&complaint, stand_in_folder.letters);
    append(&complaint, "../libtutti-loader.so for the program\n");
    stop(path, complaint.letters);
  }
  if (kind != own || !is_mpi_library(object)) return;
  const char* name = text_of(object, DT_SONAME);
  if (*abi != NULL && !equals(*abi, name)) {
    stop(path, " is needed as well as another ABI's library, and a process takes only one\n");
  }
  *abi = name;
}

_Noreturn void stop(const char* library, const char* complaint) {
  Text line;
  assign(&line, "tutti: ");
  append(&line, *library != '\0' ? library : "the program");
  append(&line, complaint);
  SYSTEM_CALL(SYS_write, STDERR_FILENO, (long)line.letters, (long)line.length);
  while (true) SYSTEM_CALL(SYS_exit_group, 1);
}
