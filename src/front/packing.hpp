#pragma once

#include <string_view>

#include "front/data.hpp"

// MPI_Pack and its kin. Those that take a position return the new one.

namespace tutti::front {

Count pack(Call& call, const Data<const void>& in, const Packed<void>& out, Count position,
           const Communicator& comm);
Count unpack(Call& call, const Packed<const void>& in, Count position, const Data<void>& out,
             const Communicator& comm);
inline Count pack_size(Call& /*call*/, Count count, const Datatype& type,
                       const Communicator& /*comm*/) {
  return type.packed_size(count);
}

Count pack_external(Call& call, std::string_view representation, const Data<const void>& in,
                    const Packed<void>& out, Count position);
Count unpack_external(Call& call, std::string_view representation, const Packed<const void>& in,
                      Count position, const Data<void>& out);
Count pack_external_size(Call& call, std::string_view representation, Count count,
                         const Datatype& type);

}  // namespace tutti::front
