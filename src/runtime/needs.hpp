#pragma once

#include <unordered_map>

#include "runtime/rank.hpp"

namespace tutti::runtime {

/// Restates what waits want in the program's terms: its communicators, and ranks in the world.
class Needs {
 public:
  Needs(Rank& rank, bool is_finalizing);

  /// With about `most` needs, and no call or place.
  diagnosis::Wait of(const message::Standstill& standstill, std::size_t most);
  /// The unexpected message that comes nearest to a receive that `of` has seen.
  std::optional<diagnosis::Stray> nearest_stray();
  /// Null if the program does not know it, as for the library's own.
  const comm::Communicator* communicator_of(ContextId context) const;

 private:
  diagnosis::Need of(const message::Want& want);
  static diagnosis::Address address_of(const message::Route& route,
                                       const comm::Communicator* communicator);

  bool is_left_from_collective(const message::UnexpectedMessage& unexpected,
                               const comm::Communicator& communicator) const;

  Rank& rank_;
  bool is_finalizing_;
  std::unordered_map<ContextId, const comm::Communicator*> communicators_;
  std::vector<Envelope> receives_;
};

}  // namespace tutti::runtime
