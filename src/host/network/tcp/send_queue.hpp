#pragma once

#include <span>
#include <vector>

#include "platform/packet.hpp"

namespace tutti::host::network::tcp {

using Bytes = std::span<const std::byte>;

/// What is to be written to a stream: bytes that were copied, and payloads that stay in place.
class SendQueue {
 public:
  Count size() const { return size_; }
  bool empty() const { return size_ == 0; }
  /// How many bytes the socket has ever taken.
  Count written() const { return written_; }

  void copy(Bytes bytes);
  void lend(Bytes payload, platform::RequestId send);
  /// Writes `bytes` at once, to a queue that is empty, and copies what the socket does not take.
  /// Returns as `write` does.
  int write_through(int socket, Bytes bytes);

  /// Writes what the socket takes, and adds the payloads that are free again to `sent`. Returns 0
  /// if the queue is empty now, EAGAIN if the socket is full, or another errno.
  int write(int socket, std::vector<platform::header::Sent>& sent);
  void drop();

  /// Lets an empty queue borrow memory, so that an idle stream holds none.
  std::vector<std::byte>& storage() { return copied_; }

 private:
  struct Loan {
    std::size_t place;  ///< It comes before the copied byte of this index.
    Bytes rest;
    platform::header::Sent event;
  };

  void advance(std::size_t bytes, std::vector<platform::header::Sent>& sent);

  std::vector<std::byte> copied_;
  std::size_t first_ = 0;  ///< The copied bytes before this index are written.
  std::vector<Loan> loans_;
  Count size_ = 0;
  Count written_ = 0;
};

}  // namespace tutti::host::network::tcp
