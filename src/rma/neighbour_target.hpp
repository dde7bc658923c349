#pragma once

#include "rma/direct_target.hpp"
#include "rma/neighbourhood.hpp"

namespace tutti::rma {

/// A rank of this node whose part is no Segment. Its locks are in shared memory. Memory from
/// MPI_Alloc_mem is mapped when it is first used, and all other operations go through an Outbox.
class NeighbourTarget final : public Target {
 public:
  NeighbourTarget(int rank, Neighbourhood& neighbourhood, Memory& memory, DirectState& state);

  void put(const SendBuffer& from, const Place& to, OperationRequest* request) override;
  void get(const ReceiveBuffer& to, const Place& from, OperationRequest* request) override;
  void update(const Accumulation& accumulation, Span part) override;
  void flush(Completion completion) override;

  bool lock(LockType type) override;
  bool try_lock_shared() override { return false; }
  bool unlock(LockType type) override;
  Ref<message::Request> complete() override;

 private:
  struct Location {
    ReceiveBuffer memory;
    bool is_mapped;  ///< If not, the addresses are those of the target's process.
  };

  /// Null unless the place is one run, in range, of a part that is not mapped.
  std::byte* locate_quickly(const Place& place) const;
  /// Checks the range.
  Location locate(const Place& place);
  Location locate_slowly(const Place& place);
  std::byte* map(const ReceiveBuffer& memory, const Place& place);
  void read_attachments();
  Listing& listing() const { return outbox_.neighbour().listing; }

  Neighbourhood& neighbourhood_;
  message::Endpoint& endpoint_;
  Memory& memory_;
  DirectState& state_;
  Outbox outbox_;
  const Extent part_;
  const bool is_dynamic_;
  std::byte* mapped_base_ = nullptr;
  AttachmentsCopy attachments_;
};

}  // namespace tutti::rma
