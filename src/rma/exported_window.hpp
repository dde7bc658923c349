#pragma once

#include <unordered_map>

#include "rma/network_transfers.hpp"
#include "rma/network_types.hpp"

namespace tutti::rma {

/// A window that all its ranks have exported to the network, and the way to their keys.
///
/// So that no rank needs a table of all keys, the ranks form a tree, in which each exports the keys
/// of its children. All know the root's, and read another from its parent when they first need it.
class ExportedWindow {
 public:
  /// What an origin needs to reach a rank. It is plain data.
  struct Entry {
    Extent part;  ///< With an address that holds in the rank's own process.
    RemoteMemory::Key part_key;
    RemoteMemory::Key header_key;
  };

  static constexpr int children_per_rank = 32;

  /// What a rank exports beside its part.
  struct Header {
    // Those of the NetworkLock.
    std::uint64_t lock_state = 0;
    std::uint64_t last_writer = 0;

    std::array<Entry, children_per_rank> children{};
  };

  /// Collective. Null on all ranks unless each has exported its part, to networks that are alike.
  static std::unique_ptr<ExportedWindow> open(comm::Communicator& comm, RemoteMemory& network,
                                              const Extent& own);
  ExportedWindow(const comm::Communicator& comm, RemoteMemory& network);

  const comm::Communicator& communicator() const { return comm_; }
  NetworkTransfers& transfers() { return transfers_; }
  const NetworkTypes& types() const { return types_; }

  /// It may wait for the network. The entry is never moved.
  const Entry& entry_of(int rank);
  /// Withdraws the exports, once no rank has an operation under way.
  void close();

 private:
  std::optional<Entry> export_part(RemoteMemory& network, const Extent& own);
  void tell_parent(const Entry& own);

  const comm::Communicator& comm_;
  message::Endpoint& endpoint_;
  NetworkTypes types_;
  NetworkTransfers transfers_;
  Header header_;
  std::unique_ptr<RemoteMemory::Export> header_export_;
  std::unique_ptr<RemoteMemory::Export> part_export_;
  std::unordered_map<int, Entry> known_;
};

}  // namespace tutti::rma
