#include "replay/notes.hpp"

#include <array>

namespace tutti::replay {

std::vector<std::string> spell_notes(Notes notes) {
  constexpr std::array texts{
      "threads were in MPI at once; their calls are replayed in one order, which may deadlock, and "
      "without the computing that overlapped them",
      "calls returned errors; those that were refused are left out",
      "user operations take no time inside their reductions",
      "wildcard receives were freed before they matched, and stay wildcards",
      "waits for generalised requests and for MPI_Buffer_iflush are left out",
      "communicators or sessions have buffers for MPI_Bsend, so waits for buffers to empty are "
      "left out",
      "MPI_Comm_split_type is replayed as an MPI_Comm_split into the recorded groups, whatever "
      "their hosts are",
      "MPI_Dist_graph_create is replayed as MPI_Dist_graph_create_adjacent",
      "MPI_Comm_create_from_group is replayed as MPI_Comm_create_group",
      "topologies keep the order that --reorder gave them in the recorded run",
      "loads and stores in shared windows count as computing",
      "files are read and written in contiguous blocks of the recorded sizes, with no views, "
      "resizing or shared pointers",
      "derived datatypes, whose sizes SimGrid does not record, count as empty",
      "comm_split and comm_dup do nothing, as in SimGrid, and all calls are on MPI_COMM_WORLD",
      "waits that name no open request are left out",
  };
  static_assert(texts.size() == static_cast<std::size_t>(Note::unmatched_waits) + 1);
  std::vector<std::string> spelt;
  for (std::size_t index = 0; index < texts.size(); ++index) {
    if ((notes & bit_of(static_cast<Note>(index))) != 0) spelt.emplace_back(texts[index]);
  }
  return spelt;
}

}  // namespace tutti::replay
