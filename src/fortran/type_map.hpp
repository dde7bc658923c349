#pragma once

#include "fortran/blocks.hpp"

namespace tutti::fortran {

/// Elements of one predefined datatype, with no gap between them.
struct Piece {
  MPI_Count offset;
  MPI_Count bytes;
  MPI_Datatype type;
  MPI_Count element_bytes;
  /// A pair such as MPI_DOUBLE_INT, of which a piece has one.
  bool is_padded = false;
};
using Pieces = std::vector<Piece>;

/// The type map of the blocks, in its order.
Pieces pieces_of(const Blocks& blocks);

/// For a datatype that a query has returned.
void free_if_derived(MPI_Datatype type);

}  // namespace tutti::fortran
