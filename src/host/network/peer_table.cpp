#include "host/network/peer_table.hpp"

namespace tutti::host::network {

using State = platform::Lifeline::State;

const Card* PeerTable::find(ProcessId process) const {
  const auto found = cards_.find(process);
  return found != cards_.end() ? &found->second : nullptr;
}

std::shared_ptr<Follower> PeerTable::follow(ProcessId process) {
  std::erase_if(followers_, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<Follower> follower = followers_[process].lock();
  // One that has left MPI may have come back.
  if (follower && (follower->state() != State::gone || follower->has_failed())) return follower;
  const Card& card = cards_.at(process);
  followers_[process] = follower = std::make_shared<Follower>(card.liveness, card.key, patience_);
  if (patience_ == 0) follower->await_answer();
  return follower;
}

std::shared_ptr<Follower> PeerTable::tie_to(ProcessId process) {
  if (std::shared_ptr<Follower> tie = ties_[process].lock()) return tie;
  const auto owner = std::make_shared<std::shared_ptr<Follower>>(follow(process));
  // Counted apart, so that the tie ends while others still follow.
  std::shared_ptr<Follower> tie(owner, owner->get());
  // Until it has answered, a failure cannot be told from an exit.
  tie->await_answer();
  ties_[process] = tie;
  return tie;
}

void PeerTable::untie_all() {
  ties_.clear();
  asked_.clear();
}

std::optional<ProcessId> PeerTable::find_failure() {
  std::erase_if(ties_, [](const auto& entry) { return entry.second.expired(); });
  for (const auto& [process, tie] : ties_) {
    if (tie.lock()->has_failed()) return process;
  }
  return std::nullopt;
}

bool PeerTable::has_gone(ProcessId process) {
  if (find(process) == nullptr) return true;
  std::shared_ptr<Follower>& follower = asked_[process];
  if (!follower) (follower = follow(process))->await_answer();
  const bool gone = follower->state() == State::gone;
  if (gone) asked_.erase(process);
  return gone;
}

}  // namespace tutti::host::network
