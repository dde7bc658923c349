#pragma once

#include "transport/connection.hpp"

namespace tutti::transport {

using platform::Method;

/// What a request to send says about the data, and where it is.
struct Source {
  std::uintptr_t address = 0;
  platform::MemoryKey key{};
  Method method{};
  bool attended = false;

  bool has_gaps() const { return method == Method::pipeline_with_gaps; }
  /// Whether the receiver should fetch the data if that stops coming.
  bool may_be_taken_over() const { return !attended && (address != 0 || has_gaps()); }
};

/// Keeps the program's next stores to a send buffer behind its last piece, and a receiver's look
/// for that piece behind its reading of the buffer. ThreadSanitizer has no fences.
inline void order_memory() {
#ifndef __SANITIZE_THREAD__
  std::atomic_thread_fence(std::memory_order_acq_rel);
#endif
}

/// The methods that move the data of a rendezvous, and the choice among them. The sender proposes
/// the best that it can do, and the receiver takes it or falls back. A method that then fails on
/// either side leaves its bytes to the pipeline.
class Rendezvous {
 public:
  explicit Rendezvous(Connection& connection) : connection_(connection) {}

  // The sender's side

  struct Proposal {
    platform::header::RequestToSend header;  ///< All but its request and its ticket.
    /// If not 0, the eager bytes are to be staged in pieces of this size. There are crates for it.
    Count staged_piece_bytes = 0;
  };
  /// On a network, at most `most_eager` bytes go with the header.
  Proposal propose(const SendBuffer& data, bool attended, Count most_eager);
  /// For a message that is to follow as `LateEager`, unless the receiver fetches it first.
  platform::header::RequestToSend offer(const SendBuffer& data);
  /// Whether the receiver is likely to get the data without the sender's help.
  bool can_be_fetched(const SendBuffer& data);

  /// Moves `part` of a message into the buffer that the receiver has opened. After `done`, the
  /// caller tells the receiver. After `pending`, a `Sent` event follows.
  Connection::Progress write(const platform::header::ClearToSend& clearance, const SendBuffer& part,
                             RequestId send);

  // The receiver's side. `rest` is the buffer for what was not sent eagerly.

  struct Plan {
    Method method = Method::pipeline;
    Count senders_bytes = 0;  ///< It moves the start of `rest`, and the receiver reads the others.
  };
  Plan plan(const Source& source, const ReceiveBuffer& rest);
  /// Lets the sender write to `part`, and returns the key for that. With 0 it is to use packets.
  std::uint64_t open(Method method, const ReceiveBuffer& part, RequestId receive);
  /// Copies `part` from that offset of the message. False if the sender has to send it after all.
  bool read(const Source& source, Count offset, const ReceiveBuffer& part);
  /// The same while the sender may be finishing; see message/takeover.cpp.
  bool read_unasked(const Source& source, Count offset, const ReceiveBuffer& part);

 private:
  Context& context() const { return connection_.context_; }
  Proposal propose_on_node(const SendBuffer& data, bool waits);
  bool prefers_mapped_copy(Count bytes);
  bool prefers_kernel_copy(Count bytes);
  bool may_have_finished() const;
  bool try_read(const Source& source, Count offset, const ReceiveBuffer& part);
  platform::ProcessMemory* process_memory();
  platform::MemoryKey key_of(const SendBuffer& buffer) const;
  std::byte* map(platform::MemoryKey key) const;

  Connection& connection_;
};

}  // namespace tutti::transport
