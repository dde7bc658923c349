#pragma once

#include <algorithm>

#include "host/network/fabric/link.hpp"

// What the source files of FabricLink share: its frames, and all that it knows of a peer.

namespace tutti::host::network {

/// Above this, ofi_rxm has the receiver fetch a message, which stalls while the sender computes.
inline constexpr std::size_t largest_frame = 16 * kibibyte;
inline constexpr platform::Nanoseconds millisecond = 1'000'000;

enum class FabricLink::Purpose : std::uint32_t {
  packet,
  hello,     ///< Has the provider connect, before the link takes a packet that it cannot send.
  goodbye,   ///< The sender may exit. An exit with unread data can destroy what is still unsent.
  farewell,  ///< Answers a goodbye: all that came before it has arrived.
  query,     ///< Follows the last packet, so that the loss of that shows as a gap.
  receipt,   ///< Answers a query.
};

struct FabricLink::Frame : Operation {
  struct Header {
    std::uint64_t mark;
    JobId job;
    int rank;
    std::uint32_t sequence;
    Purpose purpose;
  };
  static constexpr std::size_t overhead = sizeof(Header) + sizeof(platform::Packet);

  Remote* to;
  /// Ends in the header, so that the packet follows it and is aligned.
  alignas(
      platform::Packet) std::array<std::byte, sizeof(platform::Packet) - sizeof(Header)> padding;
  Header header;
  platform::Packet packet;
  std::array<std::byte, largest_frame - overhead> bulk;

  std::span<std::byte> wire(std::size_t bytes) {
    return {reinterpret_cast<std::byte*>(&header), bytes};
  }
  std::size_t size() const {
    return header.purpose == Purpose::packet ? overhead + packet.bulk_bytes() : sizeof header;
  }
  bool is_news() const { return header.purpose < Purpose::query; }
  Parked parked() const {
    const std::byte* end = bulk.data() + (std::max(size(), overhead) - overhead);
    return {packet, {bulk.data(), end}, {header.job, header.rank}, header.purpose};
  }
};

struct FabricLink::Remote {
  ProcessId id;
  std::optional<fi_addr_t> address;
  std::uint64_t mark = 0;
  std::size_t piece_bytes = 0;

  std::uint64_t sent = 0;
  int frames = 0;                    ///< That are taken for it.
  Frame* held = nullptr;             ///< A published one that the provider refused.
  std::size_t unanswered_bytes = 0;  ///< Published since its last frame came.
  bool is_loaded = false;
  bool is_stalled = false;  ///< A flush has waited for it in vain, and no frame has left since.
  platform::Nanoseconds refused_since = 0;
  std::optional<Probe> probe;       ///< Of its host's sentry.
  std::optional<Probe> port_probe;  ///< Of its own port.
  SocketAddress doubted_port;       ///< Until that has answered.

  std::uint64_t received = 0;
  std::map<std::uint32_t, Parked> early;
  bool is_gapped = false;
  platform::Nanoseconds gap_age = 0;  ///< How long the next frame has been missed.
  enum class Receipt : std::uint8_t { given, needed, asked_for };
  Receipt receipt = Receipt::given;  ///< For the packets that were sent to it.

  std::optional<Purpose> owed;  ///< A frame with no packet.
  bool parted = true;           ///< No packet has passed since the peer's last goodbye or farewell.
  bool is_told_goodbye = false;
  platform::Nanoseconds parting_until = 0;
  bool is_needy = false;
  bool is_lost = false;  ///< It is in another job and has gone, so what is sent to it is dropped.

  /// Whether a query or a receipt would get in the way of nothing else.
  bool is_talking() const { return !parted && !is_told_goodbye && !owed; }
};

}  // namespace tutti::host::network
