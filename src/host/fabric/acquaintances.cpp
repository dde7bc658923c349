#include "host/fabric/acquaintances.hpp"

namespace tutti::host::fabric {

using State = platform::Lifeline::State;

const Card* Acquaintances::find(ProcessId process) const {
  const auto found = cards_.find(process);
  return found != cards_.end() ? &found->second : nullptr;
}

std::shared_ptr<Follower> Acquaintances::follow(ProcessId process) const {
  const Card& card = cards_.at(process);
  return std::make_shared<Follower>(card.sentry, card.mark, patience_);
}

std::shared_ptr<Follower> Acquaintances::tie_to(ProcessId process) {
  std::shared_ptr<Follower> tie = ties_[process].lock();
  if (!tie) ties_[process] = tie = follow(process);
  // Until it has answered, a failure cannot be told from an exit.
  tie->await_answer();
  return tie;
}

std::optional<ProcessId> Acquaintances::find_failure() {
  std::erase_if(ties_, [](const auto& entry) { return entry.second.expired(); });
  for (const auto& [process, tie] : ties_) {
    if (tie.lock()->has_failed()) return process;
  }
  return std::nullopt;
}

bool Acquaintances::has_gone(ProcessId process) {
  if (find(process) == nullptr) return true;
  std::shared_ptr<Follower>& follower = asked_[process];
  if (!follower) (follower = follow(process))->await_answer();
  const bool gone = follower->state() == State::gone;
  if (gone) asked_.erase(process);
  return gone;
}

}  // namespace tutti::host::fabric
