#pragma once

#include "front/forms.hpp"

// The collectives among the neighbours in a topology.

namespace tutti::front {

Ref<Request> neighbor_allgather(Call& call, Form form, const Sent& sent, const Received& received,
                                Communicator& comm);
Ref<Request> neighbor_allgatherv(Call& call, Form form, const Sent& sent,
                                 const ReceivedBlocks& received, Communicator& comm);
Ref<Request> neighbor_alltoall(Call& call, Form form, const Sent& sent, const Received& received,
                               Communicator& comm);
Ref<Request> neighbor_alltoallv(Call& call, Form form, const SentBlocks& sent,
                                const ReceivedBlocks& received, Communicator& comm);
Ref<Request> neighbor_alltoallw(Call& call, Form form, const TypedBlocksArgument<const void>& sent,
                                const TypedBlocksArgument<void>& received, Communicator& comm);

}  // namespace tutti::front
