#pragma once

#include <list>
#include <unordered_map>

#include "host/network/fabric/peer.hpp"

namespace tutti::host::network::fabric {

/// Data on its way straight from one program's buffer to another's, as tagged messages: one piece
/// at a time.
struct Transfer : Operation {
  Peer* peer = nullptr;
  bool is_outgoing = false;
  platform::RequestId request{};
  std::span<std::byte> data;
  std::uint64_t key = 0;  ///< The tag of the first piece.
  std::size_t done = 0;
  Registration memory;
  bool is_withdrawn = false;

  std::span<std::byte> piece() const {
    return data.subspan(done, std::min(peer->piece_bytes, data.size() - done));
  }
};

/// The zero-copy rendezvous: what is behind `expose` and `write`.
class Transfers {
 public:
  /// The most that are with the provider at once, in each direction.
  static constexpr std::size_t most_at_once = 64;

  /// Tags count up from `first_tag`, which a stranger must not know.
  Transfers(Port& port, Directory& directory, std::uint64_t first_tag);

  /// Returns the key for the sender, or 0 if the provider has no room or refuses the memory.
  std::uint64_t expose(Peer& from, std::span<std::byte> buffer, platform::RequestId receive);
  void withdraw(std::uint64_t key);
  /// False if the provider refuses the memory.
  bool write(Peer& to, std::uint64_t key, std::span<const std::byte> data,
             platform::RequestId send);

  /// Returns the transfer if this has completed it.
  std::unique_ptr<Transfer> on_completion(const Completion& completion);
  bool has_refused() const { return !refused_.empty(); }
  void retry();

 private:
  std::unique_ptr<Transfer> prepare(Peer& peer, bool is_outgoing, std::span<std::byte> data,
                                    platform::RequestId request);
  bool try_start(Transfer& transfer);

  Port& port_;
  Directory& directory_;
  std::uint64_t next_tag_;
  std::size_t most_exposed_;
  std::size_t sending_ = 0;
  std::unordered_map<std::uint64_t, Transfer*> exposed_;
  std::unordered_map<const Operation*, std::unique_ptr<Transfer>> all_;
  std::list<Transfer*> refused_;
};

}  // namespace tutti::host::network::fabric
