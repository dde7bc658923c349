// Every library that uses a sentinel defines its common block too. If one is loaded with
// RTLD_LOCAL, as Python's extensions are, this library binds to that copy, and the next would keep
// its own, with which MPI_IN_PLACE would be an ordinary buffer. So this library makes itself
// global: later ones then bind to its blocks, which it knows as well.

#include <dlfcn.h>

#include <initializer_list>

#include "fortran/abi.hpp"

namespace tutti::fortran {
namespace {

void find_own_copy(void* library, Sentinel& sentinel) {
  Dl_info bound{};
  if (dladdr(sentinel.address, &bound) == 0 || bound.dli_sname == nullptr) return;
  auto* block = static_cast<char*>(dlsym(library, bound.dli_sname));
  if (block == nullptr) return;
  sentinel.later_address =
      block + (static_cast<char*>(sentinel.address) - static_cast<char*>(bound.dli_saddr));
}

[[gnu::constructor]] void share_the_sentinels() {
  MPI_F_STATUS_IGNORE = static_cast<MPI_Fint*>(sentinels.status_ignore.address);
  MPI_F_STATUSES_IGNORE = static_cast<MPI_Fint*>(sentinels.statuses_ignore.address);
  MPI_F08_STATUS_IGNORE = static_cast<MPI_F08_status*>(sentinels.status_ignore.address);
  MPI_F08_STATUSES_IGNORE = static_cast<MPI_F08_status*>(sentinels.statuses_ignore.address);

  Dl_info own{};
  if (dladdr(&sentinels, &own) == 0) return;
  void* library = dlopen(own.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);
  if (library == nullptr) return;
  auto& [bottom, in_place, automatic, unweighted, empty, codes, argv, argvs, status, statuses] =
      sentinels;
  for (Sentinel* sentinel : {&bottom, &in_place, &automatic, &unweighted, &empty, &codes, &argv,
                             &argvs, &status, &statuses}) {
    find_own_copy(library, *sentinel);
  }
}

}  // namespace
}  // namespace tutti::fortran
