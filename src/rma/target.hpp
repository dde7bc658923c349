#pragma once

#include "rma/memory.hpp"
#include "rma/operation_request.hpp"

namespace tutti::rma {

enum class Completion : bool { local, remote };

/// An accumulate or an atomic operation.
struct Accumulation {
  const Place& place;
  const Update& update;
  SendBuffer operand;           ///< Empty for MPI_NO_OP.
  const ReceiveBuffer* result;  ///< Null if nothing is fetched.
  OperationRequest* request;

  // For the target's packed bytes from `first` on.
  SendBuffer operand_for(Count first, Count bytes) const {
    return operand.bytes == 0 ? SendBuffer()
                              : operand.window(first, update.recipe().operand_bytes(bytes));
  }
  ReceiveBuffer result_for(Count first, Count bytes) const {
    return result == nullptr ? ReceiveBuffer() : result->window(first, bytes);
  }
};

/// How a window reaches one rank: directly, by the network's own operations, or by messages.
///
/// The window has checked the epoch and the sizes, and passes no empty operation. The target checks
/// the range. A request may be null, and is done when the operation's buffers are free.
class Target {
 public:
  /// `segment` is null unless the rank's part is mapped here.
  Target(int rank, Segment* segment) : rank_(rank), segment_(segment) {}
  Target(const Target&) = delete;
  Target& operator=(const Target&) = delete;
  virtual ~Target() = default;

  int rank() const { return rank_; }
  /// Whether its part is mapped here. Then each operation is done when it returns.
  bool is_near() const { return segment_ != nullptr; }
  Access& access() { return is_near() ? segment_->access : access_; }

  virtual void put(const SendBuffer& from, const Place& to, OperationRequest* request) = 0;
  virtual void get(const ReceiveBuffer& to, const Place& from, OperationRequest* request) = 0;
  /// Updates the packed bytes `part` of the place, which are whole elements.
  virtual void update(const Accumulation& accumulation, Span part) = 0;
  /// Waits for the operations that preceded the call.
  virtual void flush(Completion completion) = 0;

  /// False if the lock travels with the operations, and is only sure to be held after a flush.
  virtual bool lock(LockType type) = 0;
  /// Takes a shared lock if that needs no other rank.
  virtual bool try_lock_shared() = 0;
  /// Takes effect after the operations, and at the latest in a flush. True if it is known that
  /// somebody was waiting.
  virtual bool unlock(LockType type) = 0;
  /// Tells the rank of MPI_Win_complete, after the operations. The caller waits for the request, if
  /// there is one, and flushes.
  virtual Ref<message::Request> complete() = 0;

 private:
  int rank_;
  Segment* segment_;
  Access access_;
};

/// Explains a wait for the lock of `rank`.
inline auto awaiting_lock(const comm::Communicator& comm, int rank) {
  return [&comm, rank](message::Standstill& standstill) {
    standstill.add_service(fmt::format("the lock of rank {}", comm.group().at(rank).rank));
  };
}

}  // namespace tutti::rma
