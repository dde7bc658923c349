#pragma once

#include <span>

#include "front/data.hpp"

// Partitioned communication. The Data of a send or receive is that of its first partition.

namespace tutti::front {

Ref<Request> psend_init(Call& call, const Data<const void>& data, int partitions, int destination,
                        int tag, const Communicator& comm, const comm::Info* info);
Ref<Request> precv_init(Call& call, const Data<void>& data, int partitions, int source, int tag,
                        const Communicator& comm, const comm::Info* info);

void pready(Call& call, int partition, Request& request);
void pready_range(Call& call, int first, int last, Request& request);
void pready_list(Call& call, std::span<const int> partitions, Request& request);
/// True for MPI_REQUEST_NULL, which is null, and for a request that is not active.
bool parrived(Call& call, Request* request, int partition);

}  // namespace tutti::front
