#pragma once

#include <functional>
#include <span>
#include <vector>

#include "placement/grid.hpp"
#include "placement/halving.hpp"

namespace tutti::placement {

/// Proposes one or more ways to start a halving, which need not have the right sizes. `vertices`
/// are those of the halving's graph, by their numbers in the whole graph, in ascending order.
using FirstCuts =
    std::function<std::vector<Halves>(const Halving& halving, std::span<const int> vertices)>;

/// An outside library that cuts a graph in two parts of about equal weight, or else returns false.
/// The arguments are those of platform::Partitioner::bisect.
using Partitioner = std::function<bool(std::span<const int> starts, std::span<const int> neighbours,
                                       std::span<const int> edge_weights,
                                       std::span<const int> vertex_weights, std::span<int> parts)>;

/// The best of the flat cuts across the axes of a squeezed grid, which must outlive the result.
FirstCuts cuts_across(const Grid& grid);
/// A region that grows from one vertex, and the cut of `partitioner` unless that is empty or fails.
FirstCuts cuts_of_graph(Partitioner partitioner);
/// The cuts of `whole`, for the graph among its `vertices`. Both must outlive the result.
FirstCuts cuts_among(const FirstCuts& whole, std::span<const int> vertices);

}  // namespace tutti::placement
