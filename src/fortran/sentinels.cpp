// Whatever uses a sentinel defines its common block too, under its compiler's spelling of the name.
// So a process may have several copies, and this library looks for all of them when it is loaded.
//
// If a user is loaded with RTLD_LOCAL, as Python's extensions are, the next one would keep its own
// copy, with which MPI_IN_PLACE would be an ordinary buffer. So this library makes itself global:
// later ones then bind to its blocks.

#include <dlfcn.h>

#include <algorithm>
#include <initializer_list>
#include <string>

#include "fortran/abi.hpp"
#include "fortran/program_symbols.hpp"

namespace tutti::fortran {

constinit std::bitset<4096> sentinel_slots;

namespace {

std::array<std::string, 4> spellings_of(const std::string& name) {
  std::string upper = name;
  for (char& letter : upper) {
    if (letter >= 'a' && letter <= 'z') letter = static_cast<char>(letter - 'a' + 'A');
  }
  return {name + "_", name, name + "__", upper};
}

/// Whether it may be an MPI procedure, spelled in another way than GNU Fortran's default.
bool is_spelled_unusually(std::string_view name) {
  if (name.starts_with('p') || name.starts_with('P')) name.remove_prefix(1);
  if (name.starts_with("mpi_")) return !name.ends_with('_') || name.ends_with("__");
  return name.starts_with("MPI_") &&
         std::ranges::none_of(name, [](char letter) { return letter >= 'a' && letter <= 'z'; });
}

void add_copy(Sentinel& sentinel, void* copy_of_block) {
  if (copy_of_block == nullptr) return;
  void* copy = static_cast<char*>(copy_of_block) + sentinel.offset_in_block;
  if (sentinel != copy) sentinel.copies[sentinel.count++] = copy;
}

void find_copies() {
  // The linker exports a program's block only if a library has that spelling. Those of MPICH and
  // Open MPI have only the default one.
  const ProgramSymbols unexported(program_links_by(is_spelled_unusually));
  auto& [bottom, in_place, automatic, unweighted, empty, codes, argv, argvs, status, statuses] =
      sentinels;
  for (Sentinel* sentinel : {&bottom, &in_place, &automatic, &unweighted, &empty, &codes, &argv,
                             &argvs, &status, &statuses}) {
    for (const std::string& name : spellings_of(sentinel->block)) {
      add_copy(*sentinel, dlsym(RTLD_DEFAULT, name.c_str()));
      add_copy(*sentinel, unexported.find_variable(name));
    }
    for (std::size_t index = 0; index < sentinel->count; ++index) {
      sentinel_slots.set(slot_of(sentinel->copies[index]));
    }
  }
}

[[gnu::constructor]] void share_the_sentinels() {
  find_copies();
  MPI_F_STATUS_IGNORE = static_cast<MPI_Fint*>(sentinels.status_ignore.address());
  MPI_F_STATUSES_IGNORE = static_cast<MPI_Fint*>(sentinels.statuses_ignore.address());
  MPI_F08_STATUS_IGNORE = static_cast<MPI_F08_status*>(sentinels.status_ignore.address());
  MPI_F08_STATUSES_IGNORE = static_cast<MPI_F08_status*>(sentinels.statuses_ignore.address());

  Dl_info own{};
  if (dladdr(&sentinels, &own) != 0) dlopen(own.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);
}

}  // namespace

}  // namespace tutti::fortran
