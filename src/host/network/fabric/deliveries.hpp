#pragma once

#include <list>
#include <optional>
#include <unordered_map>

#include "host/network/card.hpp"
#include "host/network/fabric/port.hpp"
#include "platform/packet.hpp"

namespace tutti::host::network {

/// Data on its way straight from one program's buffer to another's, as tagged messages: one at a
/// time, if the provider limits their size.
struct Delivery : Operation {
  ProcessId peer;
  std::optional<fi_addr_t> to;  ///< Nothing on the receiving side.
  platform::RequestId request{};
  std::span<std::byte> data;
  std::size_t piece_bytes = 0;
  std::uint64_t tag = 0;  ///< Of the current piece.
  std::size_t done = 0;
  Registration memory;

  std::span<std::byte> piece() const {
    return data.subspan(done, std::min(piece_bytes, data.size() - done));
  }
};

class Deliveries {
 public:
  /// The most that are with the provider at once, in each direction.
  static constexpr std::size_t most_at_once = 64;

  /// Tags count up from `first_tag`, which a stranger must not know.
  Deliveries(Port& port, Directory& directory, std::uint64_t first_tag);

  /// Returns the tag for the sender, or 0 if the provider has no room.
  std::uint64_t await(Delivery delivery);
  void send(Delivery delivery);

  /// Returns the delivery if this has ended it.
  std::unique_ptr<Delivery> on_completion(const Completion& completion);
  bool has_refused() const { return !refused_.empty(); }
  void retry();

 private:
  bool try_start(Delivery& delivery);

  Port& port_;
  Directory& directory_;
  std::uint64_t next_tag_;
  std::size_t most_awaited_;
  std::size_t awaited_ = 0;
  std::size_t sending_ = 0;
  std::unordered_map<const Operation*, std::unique_ptr<Delivery>> all_;
  std::list<Delivery*> refused_;
};

}  // namespace tutti::host::network
