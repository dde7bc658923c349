#pragma once

#include "fortran/blocks.hpp"
#include "fortran/descriptor.hpp"

namespace tutti::fortran {

/// A committed datatype, one item of which at `section.first` has the elements that `block` would
/// have in a contiguous copy of the section. `items` is the block's footprint, and lies inside.
///
/// If an element spans a gap of the section, the result has the same bytes as MPI_PACKED if the
/// call `may_split` elements, and is null if not.
MPI_Datatype section_type(const Section& section, const Block& block, const Footprint& items,
                          bool may_split);

}  // namespace tutti::fortran
