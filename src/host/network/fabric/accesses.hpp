#pragma once

#include <array>
#include <list>

#include "host/network/fabric/peer.hpp"
#include "platform/remote_memory.hpp"

namespace tutti::host::network::fabric {

/// The puts, gets and atomics that are under way. Each has a bounce buffer, which serves for short
/// data and for memory that the provider refuses, and moves one piece at a time.
class Accesses {
 public:
  using Remote = platform::RemoteMemory;

  static constexpr std::size_t most_at_once = 64;

  struct Request {
    enum class Kind : std::uint8_t { put, get, update };

    Kind kind{};
    Remote::Place place;
    std::span<std::byte> data;  ///< For an update, where its result goes, if anywhere.
    Remote::Completion* completion = nullptr;
    // For an update:
    Remote::Type type{};
    Remote::Operation operation{};
    Count count = 0;
    const std::byte* operand = nullptr;
  };

  struct Outcome {
    Remote::Completion* completion = nullptr;
    bool has_succeeded = false;
  };

  Accesses(Port& port, Directory& directory);

  static Count size_of(Remote::Type type);
  Count longest_update(Remote::Type type, Remote::Operation operation) const {
    return longest_updates_[static_cast<int>(type)][static_cast<int>(operation)];
  }

  /// False if too many are under way.
  bool start(Peer& peer, const Request& request);
  void on_completion(const Completion& completion);
  bool has_refused() const { return !refused_.empty(); }
  void retry();

  bool has_outcomes() const { return !outcomes_.empty(); }
  /// `outcomes` must be empty.
  void take_outcomes(std::vector<Outcome>& outcomes) { outcomes_.swap(outcomes); }

 private:
  static constexpr std::size_t bounce_bytes = 8 * kibibyte;
  static constexpr int type_count = static_cast<int>(Remote::Type::float64) + 1;
  static constexpr int operation_count = static_cast<int>(Remote::Operation::bitwise_xor) + 1;

  struct alignas(cache_line) Bounce {
    std::array<std::byte, bounce_bytes> bytes;
  };

  struct Access : Operation {
    Peer* peer = nullptr;
    Request request;
    std::byte* bounce = nullptr;
    std::optional<Registration> memory;  ///< Nothing if the data goes through `bounce`.
    std::size_t done = 0;

    std::span<std::byte> piece() const;
  };

  static Atomic atomic_of(const Access& access);
  static void fill_bounce(const Access& access);
  bool try_start(Access& access);
  void finish(Access& access, int error);

  Port& port_;
  Directory& directory_;
  std::array<std::array<Count, operation_count>, type_count> longest_updates_{};
  std::unique_ptr<std::array<Bounce, most_at_once>> bounces_;
  Registration bounce_memory_;
  std::array<Access, most_at_once> all_;
  std::vector<Access*> spare_;
  std::list<Access*> refused_;
  std::vector<Outcome> outcomes_;
};

}  // namespace tutti::host::network::fabric
