#include "runtime/departures.hpp"

#include <algorithm>

#include "comm/ports.hpp"
#include "runtime/needs.hpp"

namespace tutti::runtime {

bool Departures::block(const message::Standstill& standstill) {
  if (standstill.wants.empty()) return false;
  const Needs needs(rank_, false);
  const auto is_blocked = [&](const message::Want& want) { return block(want, needs); };
  return standstill.needs_all ? std::ranges::any_of(standstill.wants, is_blocked)
                              : std::ranges::all_of(standstill.wants, is_blocked);
}

bool Departures::block(const message::Want& want, const Needs& needs) {
  if (want.route.peer.rank >= 0) return has_left(want.route.peer);
  if (want.kind != message::Want::Kind::receive || want.route.peer.rank != any_source) return false;
  const comm::Communicator* communicator = needs.communicator_of(want.route.envelope.context);
  if (communicator == nullptr) return false;
  const group::Group& sources = communicator->peer_group();
  for (int rank = 0; rank < sources.size(); ++rank) {
    if (sources.at(rank) != rank_.job().self && !has_left(sources.at(rank))) return false;
  }
  return communicator->spans_jobs();
}

bool Departures::has_left(ProcessId process) {
  if (process.job == rank_.job().self.job || process == rank_.job().proxy) return false;
  std::shared_ptr<platform::Lifeline>& lifeline = lifelines_[process];
  if (!lifeline) lifeline = rank_.factory().ports().other_jobs().follow(process);
  return lifeline->state() == platform::Lifeline::State::gone;
}

}  // namespace tutti::runtime
