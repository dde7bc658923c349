#include "front/partitioned.hpp"

#include "message/partitioned.hpp"

namespace tutti::front {
namespace {

using message::PartitionedReceive;
using message::PartitionedSend;

template <class Void>
auto whole_buffer(const Data<Void>& partition, int partitions) {
  Count count = 0;
  if (__builtin_mul_overflow(partition.count, partitions, &count)) {
    fail(ErrorClass::count, "{} partitions of {} elements do not fit 64 bits", partitions,
         partition.count);
  }
  partition.type.packed_size(count);
  return Data<Void>{partition.address, count, partition.type}.buffer();
}

template <class Side>
Ref<Side> side_of(Request& request, const char* maker) {
  auto* side = dynamic_cast<Side*>(&request);
  if (side == nullptr) {
    fail(ErrorClass::request, "request is {:#x}, which is not from {}", request.handle(), maker);
  }
  return side;
}

Ref<PartitionedSend> send_of(Request& request) {
  return side_of<PartitionedSend>(request, "MPI_Psend_init");
}

}  // namespace

Ref<Request> psend_init(Call& call, const Data<const void>& data, int partitions, int destination,
                        int tag, const Communicator& comm, const comm::Info* /*info*/) {
  Ref<Request> request = PartitionedSend::prepare(call.endpoint(), comm.route_to(destination, tag),
                                                  whole_buffer(data, partitions), partitions,
                                                  comm.factory().mint_context());
  request->set_owner(comm);
  return request;
}

Ref<Request> precv_init(Call& call, const Data<void>& data, int partitions, int source, int tag,
                        const Communicator& comm, const comm::Info* /*info*/) {
  Ref<Request> request = PartitionedReceive::prepare(call.endpoint(), comm.route_from(source, tag),
                                                     whole_buffer(data, partitions), partitions);
  request->set_owner(comm);
  return request;
}

void pready(Call& /*call*/, int partition, Request& request) {
  send_of(request)->mark_ready(partition, partition);
}

void pready_range(Call& /*call*/, int first, int last, Request& request) {
  send_of(request)->mark_ready(first, last);
}

void pready_list(Call& /*call*/, std::span<const int> partitions, Request& request) {
  send_of(request)->mark_ready(partitions);
}

bool parrived(Call& /*call*/, Request* request, int partition) {
  return request == nullptr ||
         side_of<PartitionedReceive>(*request, "MPI_Precv_init")->test_arrival(partition);
}

}  // namespace tutti::front
