#include "fortran/blocks.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

#include "fortran/arguments.hpp"

namespace tutti::fortran {
namespace {

/// Holds any product or sum of two counts.
__extension__ using Wide = __int128;

/// An offset that does not fit is outside every section, and stays so.
MPI_Count saturated(Wide bytes) {
  constexpr Wide limit = std::numeric_limits<MPI_Count>::max() / 2;
  return static_cast<MPI_Count>(std::clamp(bytes, -limit, limit));
}

/// Adds a block that starts `steps` bytes into the buffer, or that many extents.
void add_block(Blocks& blocks, Wide steps, bool in_extents, MPI_Count count, int datatype) {
  const MPI_Datatype type = Datatype::to_c(datatype);
  MPI_Count lower_bound = 0;
  MPI_Count extent = 0;
  if (count <= 0 || type == MPI_DATATYPE_NULL ||
      PMPI_Type_get_extent_c(type, &lower_bound, &extent) != MPI_SUCCESS) {
    return;
  }
  blocks.push_back({saturated(Wide{saturated(steps)} * (in_extents ? extent : 1)), count, type});
}

Blocks bytes_at(MPI_Count offset, Wide count) {
  return count > 0 ? Blocks{{offset, saturated(count), MPI_BYTE}} : Blocks();
}

struct Neighbours {
  std::vector<int> sources;
  std::vector<int> destinations;
};

Neighbours neighbours_of(int comm) {
  const NeighbourCounts counts = neighbour_counts(comm);
  Neighbours found{std::vector<int>(counts.sources), std::vector<int>(counts.destinations)};
  if (counts.sources + counts.destinations == 0) return found;
  const MPI_Comm handle = Comm::to_c(comm);
  int topology = MPI_UNDEFINED;
  PMPI_Topo_test(handle, &topology);
  if (topology == MPI_DIST_GRAPH) {
    PMPI_Dist_graph_neighbors(handle, counts.sources, found.sources.data(), MPI_UNWEIGHTED,
                              counts.destinations, found.destinations.data(), MPI_UNWEIGHTED);
    return found;
  }
  if (topology == MPI_GRAPH) {
    PMPI_Graph_neighbors(handle, own_rank(comm), counts.sources, found.sources.data());
  } else {
    for (int index = 0; index < counts.sources; index += 2) {
      PMPI_Cart_shift(handle, index / 2, 1, &found.sources[index], &found.sources[index + 1]);
    }
  }
  found.destinations = found.sources;
  return found;
}

Peers those_present(const std::vector<int>& ranks) {
  Peers peers;
  for (int index = 0; index < std::ssize(ranks); ++index) {
    if (ranks[index] != MPI_PROC_NULL) peers.push_back(index);
  }
  return peers;
}

}  // namespace

Footprint footprint_of(const Blocks& blocks) {
  Footprint all;
  for (const Block& block : blocks) {
    MPI_Count lower_bound = 0;
    MPI_Count length = 0;
    PMPI_Type_get_extent_c(block.type, &lower_bound, &all.extent);
    PMPI_Type_get_true_extent_c(block.type, &lower_bound, &length);
    if (length == 0) continue;
    const Wide start = Wide{block.offset} + lower_bound;
    const Wide last = Wide{block.count - 1} * all.extent;
    const MPI_Count begin = saturated(start + std::min<Wide>(last, 0));
    const MPI_Count end = std::max(begin + 1, saturated(start + length + std::max<Wide>(last, 0)));
    all = all.empty() ? Footprint{begin, end, all.extent}
                      : Footprint{std::min(all.begin, begin), std::max(all.end, end), all.extent};
  }
  return all;
}

int own_rank(int comm) {
  int rank = 0;
  if (Comm::to_c(comm) != MPI_COMM_NULL) PMPI_Comm_rank(Comm::to_c(comm), &rank);
  return rank;
}

int group_size(int comm) {
  int size = 0;
  if (Comm::to_c(comm) != MPI_COMM_NULL) PMPI_Comm_size(Comm::to_c(comm), &size);
  return size;
}

bool is_the_root(int root, int comm) {
  int is_inter = 0;
  if (Comm::to_c(comm) != MPI_COMM_NULL) PMPI_Comm_test_inter(Comm::to_c(comm), &is_inter);
  return root == (is_inter != 0 ? MPI_ROOT : own_rank(comm));
}

MPI_Count total_of(Numbers counts, int comm) {
  Wide total = 0;
  for (int rank = group_size(comm); rank-- > 0;) total += counts[rank];
  return saturated(total);
}

Peers one_if(bool is_used) { return Peers(is_used ? 1 : 0); }

Peers all_peers(int comm) {
  Peers peers(peer_count(comm));
  std::iota(peers.begin(), peers.end(), 0);
  return peers;
}

Peers peers_at_root(int root, int comm) {
  return is_the_root(root, comm) ? all_peers(comm) : Peers();
}

Peers sources_of(int comm) { return those_present(neighbours_of(comm).sources); }
Peers destinations_of(int comm) { return those_present(neighbours_of(comm).destinations); }

Blocks items(MPI_Count count, int datatype) {
  Blocks blocks;
  add_block(blocks, 0, false, count, datatype);
  return blocks;
}

Blocks plain_bytes(MPI_Count count) { return bytes_at(0, count); }

Blocks packed_items(MPI_Count position, MPI_Count count, int datatype) {
  MPI_Count size = 0;
  for (const Block& block : items(count, datatype)) PMPI_Type_size_c(block.type, &size);
  return bytes_at(position, Wide{size} * count);
}

Blocks external_items(MPI_Count position, MPI_Count count, int datatype) {
  MPI_Count size = 0;
  for (const Block& block : items(count, datatype)) {
    PMPI_Pack_external_size_c("external32", count, block.type, &size);
  }
  return bytes_at(position, size);
}

Blocks equal_blocks(const Peers& peers, Numbers count, const int* datatype) {
  Blocks blocks;
  for (const int peer : peers) add_block(blocks, Wide{peer} * count[0], true, count[0], *datatype);
  return blocks;
}

Blocks varying_blocks(const Peers& peers, Numbers counts, Numbers displacements,
                      const int* datatype) {
  Blocks blocks;
  for (const int peer : peers)
    add_block(blocks, displacements[peer], true, counts[peer], *datatype);
  return blocks;
}

Blocks typed_blocks(const Peers& peers, Numbers counts, Numbers offsets, const int* datatypes) {
  Blocks blocks;
  for (const int peer : peers)
    add_block(blocks, offsets[peer], false, counts[peer], datatypes[peer]);
  return blocks;
}

}  // namespace tutti::fortran
