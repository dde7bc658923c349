#pragma once

/// The one entry point of libtutti_scotch.so: platform::Partitioner::bisect, for `vertices`.
extern "C" [[gnu::visibility("default")]] bool tutti_scotch_bisect(int vertices, const int* starts,
                                                                   const int* neighbours,
                                                                   const int* edge_weights,
                                                                   const int* vertex_weights,
                                                                   int* parts);
