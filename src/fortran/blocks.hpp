#pragma once

#include <vector>

#include "fortran/handles.hpp"

// The parts of a buffer that a call uses at this rank. api/fortran/forms.toml says which function
// finds them. Handles are Fortran's, and arguments that the C function will refuse give no blocks.

namespace tutti::fortran {

/// One or more items of a datatype.
struct Block {
  MPI_Count offset;  ///< In bytes.
  MPI_Count count;
  MPI_Datatype type;
};
using Blocks = std::vector<Block>;

/// The bytes that some items of a datatype touch, and the distance between two of them.
struct Footprint {
  bool empty() const { return begin == end; }

  MPI_Count begin = 0;
  MPI_Count end = 0;
  MPI_Count extent = 0;
};
/// Has the extent of the last block.
Footprint footprint_of(const Blocks& blocks);

/// The counts or the displacements of a call or of its large twin.
class Numbers {
 public:
  Numbers(const int* narrow) : narrow_(narrow) {}
  Numbers(const MPI_Count* wide) : wide_(wide) {}
  MPI_Count operator[](int index) const { return wide_ != nullptr ? wide_[index] : narrow_[index]; }

 private:
  const int* narrow_ = nullptr;
  const MPI_Count* wide_ = nullptr;
};

// The rank's part in a collective

int own_rank(int comm);
int group_size(int comm);
bool is_the_root(int root, int comm);
/// On an intercommunicator, the root's group has none.
inline bool has_block(int root) { return root >= 0; }
/// Of one count for each rank of the group.
MPI_Count total_of(Numbers counts, int comm);

/// The indices of the blocks that are used.
using Peers = std::vector<int>;
Peers one_if(bool is_used);
Peers all_peers(int comm);
Peers peers_at_root(int root, int comm);
/// These leave out the neighbours that are MPI_PROC_NULL.
Peers sources_of(int comm);
Peers destinations_of(int comm);

// Blocks

Blocks items(MPI_Count count, int datatype);
Blocks plain_bytes(MPI_Count count);
/// The bytes that some items take once they are packed.
Blocks packed_items(MPI_Count position, MPI_Count count, int datatype);
Blocks external_items(MPI_Count position, MPI_Count count, int datatype);
Blocks equal_blocks(const Peers& peers, Numbers count, const int* datatype);
Blocks varying_blocks(const Peers& peers, Numbers counts, Numbers displacements,
                      const int* datatype);
Blocks typed_blocks(const Peers& peers, Numbers counts, Numbers offsets, const int* datatypes);

}  // namespace tutti::fortran
