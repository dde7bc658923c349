#include "fortran/arguments.hpp"

#include <cstring>
#include <utility>

namespace tutti::fortran {

// NOLINTBEGIN(performance-no-int-to-ptr): some of C's sentinels are small numbers.

void* to_address(void* buffer) {
  if (!may_be_sentinel(buffer)) return buffer;
  if (buffer == sentinels.bottom) return MPI_BOTTOM;
  if (buffer == sentinels.in_place) return MPI_IN_PLACE;
  return buffer == sentinels.buffer_automatic ? MPI_BUFFER_AUTOMATIC : buffer;
}

int* to_weights(int* weights) {
  if (weights == sentinels.unweighted) return MPI_UNWEIGHTED;
  return weights == sentinels.weights_empty ? MPI_WEIGHTS_EMPTY : weights;
}

int* to_error_codes(int* codes) {
  return codes == sentinels.errcodes_ignore ? MPI_ERRCODES_IGNORE : codes;
}

MPI_Status* to_status(int* status) {
  static_assert(sizeof(MPI_Status) == MPI_F_STATUS_SIZE * sizeof(int) &&
                alignof(MPI_Status) == alignof(int));
  // The usual program has one copy of its own.
  if (status == sentinels.status_ignore.copies[1]) return MPI_STATUS_IGNORE;
  if (status == sentinels.statuses_ignore.copies[1]) return MPI_STATUSES_IGNORE;
  if (may_be_sentinel(status)) {
    if (status == sentinels.status_ignore) return MPI_STATUS_IGNORE;
    if (status == sentinels.statuses_ignore) return MPI_STATUSES_IGNORE;
  }
  return reinterpret_cast<MPI_Status*>(status);
}

DetachedSpace::~DetachedSpace() {
  if (target_ == nullptr) return;
  *target_ = address_ == MPI_BUFFER_AUTOMATIC ? sentinels.buffer_automatic.address() : address_;
}

// NOLINTEND(performance-no-int-to-ptr)

Indices::Indices(int* indices, int* count) : indices_(indices), count_(count) {
  // A call that fails may store nothing.
  *(count != nullptr ? count : indices) = MPI_UNDEFINED;
}

Indices::~Indices() {
  static_assert(MPI_UNDEFINED < 0);
  const int count = count_ != nullptr ? *count_ : *indices_ == MPI_UNDEFINED ? 0 : 1;
  for (int position = 0; position < count; ++position) ++indices_[position];
}

Widened::Widened(int* integers, int count, bool written)
    : target_(written ? integers : nullptr), wide_(count) {
  for (std::size_t index = 0; index < wide_.size(); ++index) wide_[index] = integers[index];
}

Widened::~Widened() {
  for (std::size_t index = 0; target_ != nullptr && index < wide_.size(); ++index) {
    const MPI_Aint value = wide_[index];
    target_[index] = std::in_range<int>(value) ? static_cast<int>(value) : MPI_UNDEFINED;
  }
}

int peer_count(int comm) {
  const MPI_Comm handle = Comm::to_c(comm);
  int is_inter = 0;
  int count = 0;
  if (handle != MPI_COMM_NULL && PMPI_Comm_test_inter(handle, &is_inter) == MPI_SUCCESS) {
    (is_inter != 0 ? PMPI_Comm_remote_size : PMPI_Comm_size)(handle, &count);
  }
  return count;
}

NeighbourCounts neighbour_counts(int comm) {
  const MPI_Comm handle = Comm::to_c(comm);
  int topology = MPI_UNDEFINED;
  if (handle != MPI_COMM_NULL) PMPI_Topo_test(handle, &topology);
  NeighbourCounts counts;
  if (topology == MPI_CART) {
    int dimensions = 0;
    PMPI_Cartdim_get(handle, &dimensions);
    counts = {2 * dimensions, 2 * dimensions};
  } else if (topology == MPI_GRAPH) {
    int rank = 0;
    PMPI_Comm_rank(handle, &rank);
    PMPI_Graph_neighbors_count(handle, rank, &counts.sources);
    counts.destinations = counts.sources;
  } else if (topology == MPI_DIST_GRAPH) {
    int weighted = 0;
    PMPI_Dist_graph_neighbors_count(handle, &counts.sources, &counts.destinations, &weighted);
  }
  return counts;
}

Characters Characters::trimmed() const {
  Characters rest = *this;
  while (rest.length > 0 && rest.first[rest.length - 1] == ' ') --rest.length;
  return rest;
}

Characters Characters::stripped() const {
  Characters rest = trimmed();
  for (; rest.length > 0 && *rest.first == ' '; --rest.length) ++rest.first;
  return rest;
}

void Characters::assign(const char* text) const {
  const std::size_t used = strnlen(text, length);
  std::memcpy(first, text, used);
  std::memset(first + used, ' ', length - used);
}

String::String(Characters characters)
    : text_(static_cast<MPI_Count>(characters.trimmed().length) + 1) {
  const std::size_t length = text_.size() - 1;
  std::memcpy(text_.data(), characters.first, length);
  text_[length] = '\0';
}

Text::Text(Characters target, int room) : target_(target), text_(MPI_Count{room} + 1) {
  text_[0] = '\0';
}

Text::~Text() { target_.assign(text_.data()); }

}  // namespace tutti::fortran
