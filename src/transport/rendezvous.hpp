#pragma once

#include "transport/connection.hpp"

namespace tutti::transport {

using platform::Method;

/// The methods that move the data of a rendezvous, and the choice among them. The sender proposes
/// the best that it can do, and the receiver takes it or falls back. A method that then fails on
/// either side leaves its bytes to the pipeline.
class Rendezvous {
 public:
  explicit Rendezvous(Connection& connection) : connection_(connection) {}

  // The sender's side

  /// Gives the header all but its request and its ticket. At most `most_eager` bytes go with it.
  platform::header::RequestToSend propose(const SendBuffer& data, bool attended, Count most_eager);

  /// Moves `part` of a message into the buffer that the receiver has opened. After `done`, the
  /// caller tells the receiver. After `pending`, a `Sent` event follows.
  Connection::Progress write(const platform::header::ClearToSend& clearance, const SendBuffer& part,
                             RequestId send);

  // The receiver's side. `rest` is the buffer for what was not sent eagerly.

  struct Plan {
    Method method = Method::pipeline;
    Count senders_bytes = 0;  ///< It moves the start of `rest`, and the receiver reads the others.
  };
  Plan plan(Method proposed, bool attended, const ReceiveBuffer& rest);
  /// Lets the sender write to `part`, and returns the key for that. With 0 it is to use packets.
  std::uint64_t open(Method method, const ReceiveBuffer& part, RequestId receive);
  /// Copies `part` from the sender's memory. False if it has to send those bytes after all.
  bool read(std::uintptr_t address, const ReceiveBuffer& part);

 private:
  Context& context() const { return connection_.context_; }
  bool prefers_kernel_copy(Count bytes);
  platform::ProcessMemory* process_memory();

  Connection& connection_;
};

}  // namespace tutti::transport
