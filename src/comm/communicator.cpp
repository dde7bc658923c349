#include "comm/communicator.hpp"

#include <algorithm>

#include "comm/lineage.hpp"

namespace tutti::comm {

Communicator::Communicator(Factory& factory, Membership membership,
                           Ref<const ErrorHandler> error_handler)
    : ErrorOwner(OwnerKind::communicator, std::move(error_handler)),
      peer_group_(membership.remote ? membership.remote.get() : membership.local.get()),
      peer_count_(peer_group_->size()),
      membership_(std::move(membership)),
      factory_(factory) {
  TUTTI_ASSERT(group().at(rank()) == factory.self());
}

Communicator::~Communicator() = default;

void Communicator::set_lineage(Lineage* lineage) { lineage_ = lineage; }

message::BufferedSends& Communicator::send_buffer() {
  if (!send_buffer_) {
    send_buffer_ = std::make_unique<message::BufferedSends>(factory_.services().endpoint);
  }
  return *send_buffer_;
}

void Communicator::open(ContextId context) {
  TUTTI_ASSERT(is_pending());
  context_ = context;
  channel_.emplace(factory_.services(), context, membership_.local, membership_.rank,
                   membership_.remote);
}

collective::Neighbours Communicator::neighbours() const {
  if (!topology_) fail(ErrorClass::topology, "comm has no topology, and so no neighbours");
  return topology_->neighbours();
}

void Communicator::refuse_pending() {
  fail(ErrorClass::comm, "comm is not ready: complete the request of its MPI_Comm_idup first");
}

group::Comparison compare(const Communicator& first, const Communicator& second) {
  using group::Comparison;
  if (&first == &second) return Comparison::identical;
  if (first.is_inter() != second.is_inter()) return Comparison::unequal;
  // The enumerators go from the closest to the farthest.
  Comparison result = std::max(Comparison::congruent, compare(first.group(), second.group()));
  if (first.is_inter()) result = std::max(result, compare(first.peer_group(), second.peer_group()));
  return result;
}

}  // namespace tutti::comm
