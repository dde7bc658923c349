#include "front/partitioned.hpp"

#include "front/inspection.hpp"
#include "message/partitioned.hpp"

namespace tutti::front {
namespace {

using message::PartitionedReceive;
using message::PartitionedSend;

template <class Void>
Data<Void> all_partitions(const Data<Void>& partition, int partitions) {
  Count count = 0;
  if (__builtin_mul_overflow(partition.count, partitions, &count)) {
    fail(ErrorClass::count, "{} partitions of {} elements do not fit 64 bits", partitions,
         partition.count);
  }
  partition.type.packed_size(count);
  return {partition.address, count, partition.type};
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
  const Data<const void> whole = all_partitions(data, partitions);
  const message::Route route = comm.route_to(destination, tag);
  if (call.inspection() != nullptr) {
    call.inspection()->on_partitioned(Inspection::Message::of(whole, route), std::nullopt,
                                      partitions, comm);
  }
  Ref<Request> request = PartitionedSend::prepare(call.endpoint(), route, whole.buffer(),
                                                  partitions, comm.factory().mint_context());
  request->set_owner(comm);
  return request;
}

Ref<Request> precv_init(Call& call, const Data<void>& data, int partitions, int source, int tag,
                        const Communicator& comm, const comm::Info* /*info*/) {
  const Data<void> whole = all_partitions(data, partitions);
  const message::Route route = comm.route_from(source, tag);
  if (call.inspection() != nullptr) {
    call.inspection()->on_partitioned(std::nullopt, Inspection::Message::of(whole, route),
                                      partitions, comm);
  }
  Ref<Request> request =
      PartitionedReceive::prepare(call.endpoint(), route, whole.buffer(), partitions);
  request->set_owner(comm);
  return request;
}

void pready(Call& call, int partition, Request& request) {
  pready_range(call, partition, partition, request);
}

void pready_range(Call& call, int first, int last, Request& request) {
  const Ref<PartitionedSend> send = send_of(request);
  for (int partition = std::max(first, 0);
       call.inspection() != nullptr && partition <= std::min(last, send->partitions() - 1);
       ++partition) {
    call.inspection()->on_partition(request, partition);
  }
  send->mark_ready(first, last);
}

void pready_list(Call& call, std::span<const int> partitions, Request& request) {
  const Ref<PartitionedSend> send = send_of(request);
  if (call.inspection() != nullptr) {
    for (const int partition : partitions) call.inspection()->on_partition(request, partition);
  }
  send->mark_ready(partitions);
}

bool parrived(Call& call, Request* request, int partition) {
  if (request == nullptr) return true;
  if (!side_of<PartitionedReceive>(*request, "MPI_Precv_init")->test_arrival(partition))
    return false;
  if (call.inspection() != nullptr) call.inspection()->on_partition(*request, partition);
  return true;
}

}  // namespace tutti::front
