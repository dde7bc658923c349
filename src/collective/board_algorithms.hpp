#pragma once

#include "collective/board_seat.hpp"
#include "collective/operations.hpp"
#include "collective/partition.hpp"

// The operations of operations.hpp among ranks that share a board.

namespace tutti::collective {

/// Whether elements are small enough to be reduced on a board.
inline bool fits_board(const op::Reducer& reducer) {
  return reducer.type().size() <= shm::Board::max_payload;
}
/// `root` may be `everyone`.
Task board_reduce(Peers peers, const void* in, void* out, Count count, const op::Reducer& reducer,
                  int root);
/// For vectors that fit in one post.
Task board_reduce_scatter(Peers peers, const void* in, void* out, const Partition& parts,
                          const op::Reducer& reducer);

// The sizes of these need to be known only to each block's two ends. Long blocks go by message.

Task board_gather(Peers peers, const std::optional<SendBuffer>& in, const ReceiveBlocks& out,
                  int root);
Task board_scatter(Peers peers, const SendBlocks& in, const std::optional<ReceiveBuffer>& out,
                   int root);
Task board_alltoallv(Peers peers, const SendBlocks& in, const ReceiveBlocks& out);
Task board_neighbor_alltoall(Peers peers, const Neighbours& neighbours, const SendBlocks& in,
                             const ReceiveBlocks& out);

// For more than `widest_flat_board` ranks.

/// Whether a vector, or all blocks together, should go up and down a tree. Longer ones are better
/// shared out among all ranks.
inline bool suits_tree(Peers peers, Count bytes) {
  // The leaders of a tree read some twenty vectors one after another. Sharing the work out costs
  // each rank two cache misses for every other, which is less from about this size per rank.
  constexpr Count bytes_per_rank = 256;
  return peers.size() > widest_flat_board &&
         bytes <= std::min(bytes_per_rank * peers.size(), shm::Board::max_payload);
}
Task barrier_by_tree(Peers peers);
Task bcast_by_tree(Peers peers, ReceiveBuffer buffer, int root, ReceiveBuffer* filled);
Task reduce_by_tree(Peers peers, const void* in, void* out, Count count, const op::Reducer& reducer,
                    int root);
/// This rank's block is in place.
Task allgather_by_tree(Peers peers, const ReceiveBlocks& out);

/// Shortens the buffer of a broadcast to what the root has sent. If that does not fit, it notes an
/// error and returns false.
bool fit_to_root(Peers peers, int root, Count sent_bytes, ReceiveBuffer& buffer,
                 ReceiveBuffer* filled);

/// Between the blocks of one post.
inline Count stride_for(Count bytes) {
  return bytes > cache_line ? round_up(bytes, cache_line) : bytes;
}

/// Of a post of `count` equal blocks.
inline Count bytes_of_blocks(int count, Count bytes) {
  return (count - 1) * stride_for(bytes) + bytes;
}

}  // namespace tutti::collective
