#pragma once

#include "rma/network_lock.hpp"

namespace tutti::rma {

/// A rank of an exported window, which need not call MPI for what the network does.
class NetworkTarget final : public Target {
 public:
  /// `other_way` reaches the rank for the rest, and for all puts and gets if it is `on_node`.
  NetworkTarget(ExportedWindow& window, const Memory& memory, Segment* segment, bool on_node,
                std::unique_ptr<Target> other_way);

  void put(const SendBuffer& from, const Place& to, OperationRequest* request) override;
  void get(const ReceiveBuffer& to, const Place& from, OperationRequest* request) override;
  void update(const Accumulation& accumulation, Span part) override;
  void flush(Completion completion) override;

  bool lock(LockType type) override;
  bool try_lock_shared() override;
  bool unlock(LockType type) override;
  Ref<message::Request> complete() override;

 private:
  /// Checks the range. The addresses are those of the target's process.
  ReceiveBuffer locate(const Place& place);
  RemoteMemory::Place place_of(const std::byte* address) const;
  void update_run(const Accumulation& accumulation, const NetworkTypes::Form& form,
                  const std::byte* address, Span run);

  ExportedWindow& window_;
  NetworkTransfers& transfers_;
  const Memory& memory_;
  std::unique_ptr<Target> other_way_;
  bool is_on_node_;
  ProcessId process_;
  const ExportedWindow::Entry* entry_ = nullptr;  ///< From the first `locate` on.
  NetworkTransfers::Queue queue_;
  std::optional<NetworkLock> lock_;  ///< Absent if the network lacks the operations.
};

}  // namespace tutti::rma
