#pragma once

#include <optional>
#include <span>
#include <vector>

#include "collective/blocks.hpp"
#include "collective/peers.hpp"
#include "collective/task.hpp"
#include "op/reducer.hpp"

// The collective operations. Each chooses an algorithm and starts it, for `run`, `start` or
// `prepare` (call.hpp) to drive, or for another coroutine to await:
//
//     run(channel, Kind::bcast, [=](Peers peers) { return bcast(peers, buffer, root); });
//
// - An argument that is not significant on this rank is never read; pass `{}`.
// - MPI_IN_PLACE is an empty optional, or for reductions an `in` that equals `out`.
// - On an intercommunicator they have the standard's meaning, and `root` may be `root_is_here` or
//   `no_process`.
// - A block may be shorter than its receive buffer; see Sizes.
// - Memory that an argument points to must last until the operation completes.

namespace tutti::collective {

Task barrier(Peers peers);
/// Shortens `*filled`, if it is not null, to what the root sent.
Task bcast(Peers peers, const ReceiveBuffer& buffer, int root, ReceiveBuffer* filled = nullptr);

Task gather(Peers peers, const std::optional<SendBuffer>& in, const ReceiveBlocks& out, int root);
Task gatherv(Peers peers, const std::optional<SendBuffer>& in, const ReceiveBlocks& out, int root);
Task scatter(Peers peers, const SendBlocks& in, const std::optional<ReceiveBuffer>& out, int root);
Task scatterv(Peers peers, const SendBlocks& in, const std::optional<ReceiveBuffer>& out, int root);

/// Also MPI_Allgatherv.
Task allgather(Peers peers, const std::optional<SendBuffer>& in, const ReceiveBlocks& out);
Task alltoall(Peers peers, const std::optional<SendBlocks>& in, const ReceiveBlocks& out);
/// Also MPI_Alltoallw.
Task alltoallv(Peers peers, const std::optional<SendBlocks>& in, const ReceiveBlocks& out);

// Operands combine in rank order. Scans aside, every algorithm also sets the same brackets (see
// reduction_tree.hpp), so the bits of a result depend on nothing but the operands.

Task reduce(Peers peers, const void* in, void* out, Count count, const op::Reducer& reducer,
            int root);
Task allreduce(Peers peers, const void* in, void* out, Count count, const op::Reducer& reducer);
/// `counts` has an entry for each rank of the local group.
Task reduce_scatter(Peers peers, const void* in, void* out, std::vector<Count> counts,
                    op::Reducer reducer);
Task reduce_scatter_block(Peers peers, const void* in, void* out, Count count,
                          const op::Reducer& reducer);
Task scan(Peers peers, const void* in, void* out, Count count, const op::Reducer& reducer);
Task exscan(Peers peers, const void* in, void* out, Count count, const op::Reducer& reducer);

/// The ranks that a neighbourhood collective talks to. Entries may be `no_process`.
struct Neighbours {
  std::span<const int> sources;
  std::span<const int> destinations;
  /// Entries 2d and 2d + 1 are the two directions of dimension d. What is sent one way arrives from
  /// the other, which matters when both are the same rank.
  bool cartesian = false;
};

Task neighbor_allgather(Peers peers, const Neighbours& neighbours, SendBuffer in,
                        const ReceiveBlocks& out);
/// Also the v and w forms.
Task neighbor_alltoall(Peers peers, const Neighbours& neighbours, const SendBlocks& in,
                       const ReceiveBlocks& out);

}  // namespace tutti::collective
