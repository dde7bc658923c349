#pragma once

#include <optional>

#include "sim/segment.hpp"

namespace tutti::sim {

/// The stamp of a packet whose payload is folded, and left out. Other packets have 0.
inline constexpr std::uint16_t folded_stamp = 1;

inline bool is_folded(const Frame& frame) { return frame.packet.stamp == folded_stamp; }
/// With its bulk.
inline Count size_of(const Frame& frame) {
  return Frame::size_for(is_folded(frame) ? 0 : frame.packet.bulk_bytes());
}

/// The size of the message that the packet begins, or nothing.
inline std::optional<Count> bytes_begun_by(const platform::Packet& packet) {
  switch (packet.kind) {
    case platform::PacketKind::eager: return packet.length;
    case platform::PacketKind::eager_first: return packet.as<platform::header::EagerFirst>().bytes;
    case platform::PacketKind::request_to_send:
      return packet.as<platform::header::RequestToSend>().bytes;
    default: return std::nullopt;
  }
}

}  // namespace tutti::sim
