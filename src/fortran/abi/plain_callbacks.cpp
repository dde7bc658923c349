// For the standard ABI and MPICH's. A C handle starts with the bytes of the Fortran one, so C can
// call a Fortran procedure as it is.

#include <bit>

#include "fortran/abi.hpp"

namespace tutti::fortran {

static_assert(std::endian::native == std::endian::little);

Procedure* adapt_operation(Procedure* operation) { return operation; }
Procedure* adapt_handler(Procedure* handler, int (* /*integer_at*/)(const void*)) {
  return handler;
}

}  // namespace tutti::fortran
