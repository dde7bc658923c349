#pragma once

#include "collective/channel.hpp"
#include "op/reducer.hpp"

// Most collectives are blocking calls on a few plain bytes, among a few ranks that share a board.
// These take the round of the board algorithm with a third of its instructions. Each rank decides
// for itself whether to try them, as their posts are the same.
//
// If one returns false, the caller must `run` the operation, which carries on where it has stopped.
// They are for whole intracommunicators, and for buffers that are contiguous. An `own` block is
// null if it is in place.

namespace tutti::collective::shortcut {

/// A quick test that precedes them.
inline bool may_apply(const Channel& channel) { return channel.local().seat != nullptr; }

bool barrier(Channel& channel);
bool bcast(Channel& channel, std::byte* data, Count bytes, int root);
/// `all` is only for the root.
bool gather(Channel& channel, const std::byte* own, std::byte* all, Count bytes, int root);
bool scatter(Channel& channel, const std::byte* all, std::byte* own, Count bytes, int root);
bool allgather(Channel& channel, const std::byte* own, std::byte* all, Count bytes, Kind kind);
bool alltoall(Channel& channel, const std::byte* in, std::byte* out, Count bytes);

// These take any type.

bool reduce(Channel& channel, const void* in, void* out, Count count, const op::Reducer& reducer,
            int root);
bool allreduce(Channel& channel, const void* in, void* out, Count count,
               const op::Reducer& reducer);
/// `kind` is `scan` or `exscan`.
bool scan(Channel& channel, const void* in, void* out, Count count, const op::Reducer& reducer,
          Kind kind);

}  // namespace tutti::collective::shortcut
