#pragma once

#include <optional>

#include "platform/remote_memory.hpp"
#include "rma/target.hpp"

namespace tutti::rma {

using platform::RemoteMemory;

/// One put, get or update by the network.
struct NetworkOperation {
  RemoteMemory::Place place;
  SendBuffer operand{};    ///< Empty for a get.
  ReceiveBuffer result{};  ///< Empty for a put.

  // Of an update:
  Count count = 0;
  Count bytes = 0;  ///< At the target.
  RemoteMemory::Type type{};
  RemoteMemory::Operation operation{};

  bool is_update() const { return count > 0; }
};

/// A window's operations that the network is carrying out.
///
/// They end with no rank's help. So a call may wait for them at any time, and such a wait gives no
/// explanation, which keeps it from being taken for a deadlock.
class NetworkTransfers final : message::Activity {
  class Transfer;
  using Serial = std::uint64_t;

 public:
  /// The most that one operation should have in a buffer that is not contiguous.
  static constexpr Count longest_packed = 32 * kibibyte;

  /// The transfers to one target.
  class Queue {
   public:
    explicit Queue(int rank) : rank_(rank) {}

   private:
    friend class NetworkTransfers;

    int rank_;
    IntrusiveList<Transfer, Queue> transfers_;
    Serial last_borrowing_ = 0;  ///< The last transfer that uses the caller's memory.
  };

  NetworkTransfers(message::Endpoint& endpoint, RemoteMemory& network);
  NetworkTransfers(const NetworkTransfers&) = delete;
  NetworkTransfers& operator=(const NetworkTransfers&) = delete;
  ~NetworkTransfers();

  /// Returns once the network has taken it. The network keeps no order, so an update first waits
  /// for those of the queue that it overlaps. A short operand is copied. `request` may be null.
  void start(Queue& queue, const NetworkOperation& operation, OperationRequest* request);
  /// Returns once it is complete, or throws.
  void run(Queue& queue, const NetworkOperation& operation);

  /// Waits for the transfers that were started before the call.
  void flush(Queue& queue, Completion completion);
  void flush_all(Completion completion);
  /// Throws, once, if a transfer has failed.
  void report_fault();

 private:
  bool may_start(Queue& queue, const NetworkOperation& operation) const;
  bool try_start(Transfer& transfer);
  void retire(Transfer& transfer, bool has_succeeded);
  bool advance() override { return true; }
  template <class Ready>
  void wait_until(Ready ready);

  message::Endpoint& endpoint_;
  RemoteMemory& network_;
  IntrusiveList<Transfer, NetworkTransfers> transfers_;  ///< Oldest first.
  int count_ = 0;
  Serial last_started_ = 0;
  Serial last_borrowing_ = 0;
  std::optional<std::string> fault_;
};

}  // namespace tutti::rma
