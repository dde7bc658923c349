#pragma once

#include "platform/transport.hpp"
#include "sim/context.hpp"

namespace tutti::sim {

/// Carries packets through the segment's boxes. It never refuses one: when the outbox is full, the
/// scheduler empties it.
class SimulatedTransport final : public platform::Transport {
 public:
  explicit SimulatedTransport(RankContext& context);

  Abilities abilities() const override;
  platform::Outlet claim(ProcessId to, Count bulk_bytes) override;
  void publish() override;
  bool is_folded(const std::byte* payload) const override;
  platform::Packet* claim_folded(ProcessId to) override;
  platform::Arrival peek() override;
  void consume() override;

 private:
  void charge(const Overhead& overhead, const platform::Packet& packet);

  RankContext& context_;
  SharedSegment segment_;
  RequestBlock& block_;
  RankSlot& slot_;
  int slots_;
  bool has_overheads_;
  Count mapped_bytes_ = 0;  ///< Of the outbox, in this process.
  /// A copy, as the inbox is another rank's if handling the packet makes this one pause.
  platform::Packet opened_{};
  platform::Arrival arrival_;
};

}  // namespace tutti::sim
