#pragma once

#include <span>

namespace tutti::comm {

/// MPI_Dims_create: replaces the zeros in `lengths`, in descending order, so that the product of
/// all is `nodes`. The new lengths have the least possible difference between the largest and the
/// smallest, and among such choices the largest smallest, the largest second smallest, and so
/// on.
void balance_dimensions(int nodes, std::span<int> lengths);

}  // namespace tutti::comm
