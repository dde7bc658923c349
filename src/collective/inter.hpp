#pragma once

#include "collective/operations.hpp"
#include "collective/partition.hpp"

/// The operations on an intercommunicator that need more than messages between root and the rest.
/// Each group works among itself, and its rank 0 deals with the other group.
namespace tutti::collective::inter {

Task barrier(Peers peers);
Task bcast(Peers peers, ReceiveBuffer buffer, int root);
Task allgather(Peers peers, SendBuffer in, ReceiveBlocks out);
Task reduce(Peers peers, const void* in, void* out, Count count, op::Reducer reducer, int root);
Task allreduce(Peers peers, const void* in, void* out, Count count, op::Reducer reducer);
Task reduce_scatter(Peers peers, const void* in, void* out, Partition parts, op::Reducer reducer);

}  // namespace tutti::collective::inter
