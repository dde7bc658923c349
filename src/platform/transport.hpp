#pragma once

#include <cstdint>
#include <limits>
#include <span>

#include "base/types.hpp"
#include "platform/packet.hpp"

namespace tutti::platform {

class RemoteMemory;

struct Arrival {
  const Packet* packet = nullptr;   ///< Null if nothing has arrived.
  const std::byte* bulk = nullptr;  ///< Null if the payload was folded, and has been left out.
  ProcessId from;
};

/// Shortens the payload of `packet` to `bytes`, and returns the packet for the rest of it.
inline Packet cut(Packet& packet, Count bytes) {
  const Count whole = packet.length;
  if (packet.kind == PacketKind::eager) {
    packet.set(header::EagerFirst{whole}, packet.envelope, whole, packet.label);
  }
  packet.length = static_cast<std::uint32_t>(bytes);
  if (packet.kind == PacketKind::data) {
    const auto [receive, offset] = packet.as<header::Data>();
    return Packet::of(header::Data{receive, offset + bytes}, {}, whole - bytes);
  }
  const bool is_first = packet.kind != PacketKind::eager_next;
  const Count offset = is_first ? 0 : packet.as<header::EagerNext>().offset;
  return Packet::of(header::EagerNext{offset + bytes}, {}, whole - bytes);
}

/// Lets a transport receive straight into the program's memory.
class Destinations {
 public:
  /// Where the payload of an `EagerNext` or `Data` packet belongs, all of it, or null. The answer
  /// holds until the next packet is handled.
  virtual std::byte* destination_of(ProcessId from, const Packet& piece) = 0;

 protected:
  ~Destinations() = default;
};

/// Carries packets to processes that share no memory with this one: reliably, and in order between
/// each pair. An arrival, or room after a refusal, ends the rank's sleep. All calls are made under
/// the rank's lock.
///
/// A packet that was taken leaves with no further call. One that closely follows another to the
/// same peer may wait up to 200 µs for more, unless `flush` comes first.
///
/// A payload of more than `largest_unsplit` may arrive in pieces, as `cut` makes them.
class Transport {
 public:
  static constexpr Count largest_unsplit = 2 * kibibyte;
  static constexpr Count never = std::numeric_limits<Count>::max();

  /// What the protocols go by. It never changes.
  struct Abilities {
    Count largest_bulk = 0;  ///< For `claim`.
    /// The payloads for which `send_in_place` pays.
    Count smallest_in_place = never;
    Count largest_in_place = 0;
    Count smallest_write = never;  ///< The messages for which `expose` and `write` pay.
    /// Whether a rendezvous should send its first part eagerly, to cover the handshake.
    bool overlaps_handshake = false;
    /// Whether `LateEager` should spare a sender that is far ahead a round trip for each message.
    bool sends_late_eager = false;
    /// Whether so many ranks share this machine's memory that idle peers should be retired.
    bool retires_peers = false;
  };

  virtual ~Transport() = default;

  virtual Abilities abilities() const = 0;

  /// The caller fills the outlet, and calls `publish` before any other function.
  virtual Outlet claim(ProcessId to, Count bulk_bytes) = 0;
  virtual void publish() = 0;

  /// Whether the bytes at this address mean nothing, so that only their number has to travel.
  virtual bool is_folded(const std::byte* /*payload*/) const { return false; }
  /// As `claim`, for a packet with such a payload.
  virtual Packet* claim_folded(ProcessId /*to*/) { return nullptr; }

  enum class Progress : std::uint8_t { refused, pending, done };
  /// Sends a packet whose payload is read where it lies. After `pending`, a `Sent` event that names
  /// `send` frees the payload.
  virtual Progress send_in_place(ProcessId /*to*/, const Packet& /*packet*/,
                                 const std::byte* /*payload*/, RequestId /*send*/) {
    return Progress::refused;
  }

  /// Holds packets back until `flush`, which must precede the return to the program.
  virtual void cork() {}
  /// Sends what is held back. It is called very often, and costs little if there is nothing.
  virtual void flush() {}

  /// The oldest arrival. It stays valid, and is returned again, until `consume`. So that the caller
  /// can see whether it is done, one empty result follows the packets of each read of the network.
  virtual Arrival peek() = 0;
  virtual void consume() = 0;
  /// `destinations` is null, or outlives its use.
  virtual void set_destinations(Destinations* /*destinations*/) {}

  /// Lets `from` write once into all of `buffer`, and returns the key that it needs, or 0 if that
  /// cannot be done. The end arrives as a `Written` event that names `receive`.
  virtual std::uint64_t expose(ProcessId /*from*/, std::span<std::byte> /*buffer*/,
                               RequestId /*receive*/) {
    return 0;
  }
  /// For an exposed buffer that the sender will not write.
  virtual void withdraw(std::uint64_t /*key*/) {}
  /// Fills the buffer that has `key`, or returns false and does nothing. The end arrives as a
  /// `Sent` event that names `send`.
  virtual bool write(ProcessId /*to*/, std::uint64_t /*key*/, std::span<const std::byte> /*data*/,
                     RequestId /*send*/) {
    return false;
  }

  /// Null unless the network has puts and gets of its own. Equal on all ranks of a job.
  virtual RemoteMemory* remote_memory() { return nullptr; }

  /// Precedes each sleep. False if there is something to poll for first.
  virtual bool may_sleep() { return true; }

  /// The two have nothing more to say for now, and either may exit. The caller polls until it
  /// `has_parted_from` the other, which does the same.
  virtual void part_from(ProcessId /*process*/) {}
  virtual bool has_parted_from(ProcessId /*process*/) { return true; }

  /// The process may exit soon. It polls until `settled`, so that nothing that it sent is lost.
  virtual void take_leave() {}
  virtual bool settled() { return true; }
};

}  // namespace tutti::platform
