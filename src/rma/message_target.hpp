#pragma once

#include "rma/dispatcher.hpp"

namespace tutti::rma {

/// A rank whose Service carries the operations out.
class MessageTarget final : public Target {
 public:
  /// If all parts are alike, this rank's own stands in for the target's, and the range is checked
  /// here. Otherwise the target does it.
  MessageTarget(int rank, Dispatcher& dispatcher, Memory& memory, bool is_uniform);

  void put(const SendBuffer& from, const Place& to, OperationRequest* request) override;
  void get(const ReceiveBuffer& to, const Place& from, OperationRequest* request) override;
  void update(const Accumulation& accumulation, Span part) override;
  void flush(Completion completion) override { dispatcher_.flush(queue_, completion); }

  bool lock(LockType type) override;
  bool try_lock_shared() override { return false; }
  bool unlock(LockType type) override;
  Ref<message::Request> complete() override;

  /// Tells the rank that this one has reached a fence, after the operations.
  void send_fence() { dispatcher_.send_fence(queue_, !is_uniform_); }

 private:
  void check_range(const Place& place);

  Dispatcher& dispatcher_;
  Dispatcher::Queue queue_;
  Memory& memory_;
  bool is_uniform_;
};

}  // namespace tutti::rma
