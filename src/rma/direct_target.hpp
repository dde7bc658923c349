#pragma once

#include "rma/target.hpp"

namespace tutti::rma {

/// What loads and stores in segments leave for later calls to do.
struct DirectState {
  // A loop of calls that need no other rank may be waiting for one all the same, so now and then a
  // call gives way. Those that only look are the likeliest to be such a loop.
  static constexpr Count full_patience = 4096;
  static constexpr Count cost_of_look = 128;

  bool has_stored = false;  ///< Since the last full fence.
  Count patience = full_patience;
};

/// A rank whose part is mapped here, and is reached with loads, stores and atomic instructions.
class DirectTarget final : public Target {
 public:
  /// Unless `uses_zone`, the AtomicZone stays empty, and every update takes the guard.
  DirectTarget(const comm::Communicator& comm, Memory& memory, Segment& segment, DirectState& state,
               bool uses_zone);

  void put(const SendBuffer& from, const Place& to, OperationRequest* request) override;
  void get(const ReceiveBuffer& to, const Place& from, OperationRequest* request) override;
  void update(const Accumulation& accumulation, Span part) override;
  void flush(Completion /*completion*/) override {}

  bool lock(LockType type) override;
  bool try_lock_shared() override { return segment_.control->lock.try_acquire(LockType::shared); }
  bool unlock(LockType type) override { return memory_.node().unlock(*segment_.control, type); }
  Ref<message::Request> complete() override;

 private:
  void update_piece(const ReceiveBuffer& target, const SendBuffer& operand,
                    const ReceiveBuffer& result, const Update& update);

  const comm::Communicator& comm_;
  message::Endpoint& endpoint_;
  Memory& memory_;
  Segment& segment_;
  DirectState& state_;
  bool uses_zone_;
};

}  // namespace tutti::rma
