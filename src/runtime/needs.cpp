#include "runtime/needs.hpp"

#include <algorithm>

#include "message/partitioned.hpp"

namespace tutti::runtime {
namespace {

using diagnosis::Need;
using diagnosis::Stray;
using message::Want;

constexpr std::size_t most_source_runs = 32;
constexpr int most_strays_compared = 1000;

Need::Kind need_kind_of(Want::Kind kind) {
  switch (kind) {
    case Want::Kind::receive: return Need::Kind::receive;
    case Want::Kind::synchronous_send: return Need::Kind::synchronous_send;
    case Want::Kind::standard_send: return Need::Kind::standard_send;
    case Want::Kind::joint: return Need::Kind::joint;
    case Want::Kind::mismatch: return Need::Kind::mismatch;
    case Want::Kind::service: return Need::Kind::service;
    case Want::Kind::outside: break;
  }
  return Need::Kind::outside;
}

/// Empty, for the whole job, if the group is too irregular to send.
diagnosis::RankSet sources_in(const group::Group& group) {
  const std::vector<group::Run> runs = group.runs();
  diagnosis::RankSet sources;
  if (runs.size() > most_source_runs) return sources;
  for (const group::Run& run : runs) sources.runs.push_back({run.first, run.stride, run.count});
  return sources;
}

Stray::Misfit misfit_of(const Envelope& message, const Envelope& wanted) {
  const bool tag_fits = wanted.tag == any_tag || wanted.tag == message.tag;
  const bool source_fits = wanted.source == any_source || wanted.source == message.source;
  if (message.context != wanted.context) {
    return tag_fits && source_fits ? Stray::Misfit::communicator : Stray::Misfit::several;
  }
  if (tag_fits == source_fits) return Stray::Misfit::several;
  return source_fits ? Stray::Misfit::tag : Stray::Misfit::source;
}

/// Lower is nearer.
int distance_of(Stray::Misfit misfit) {
  return misfit == Stray::Misfit::several ? INT32_MAX : static_cast<int>(misfit);
}

}  // namespace

Needs::Needs(Rank& rank, bool is_finalizing) : rank_(rank), is_finalizing_(is_finalizing) {
  Registry<comm::Communicator>& registry = rank.registry<comm::Communicator>();
  const auto add = [this](const Object* object) {
    const auto* communicator = static_cast<const comm::Communicator*>(object);
    if (communicator == nullptr || communicator->is_pending()) return;
    communicators_.emplace(communicator->context(), communicator);
  };
  add(registry.predefined(world_row));
  add(registry.predefined(self_row));
  for (const Ref<Object>& object : registry.table().held_objects()) add(object.get());
}

diagnosis::Wait Needs::of(const message::Standstill& standstill, std::size_t most) {
  diagnosis::Wait wait{.needs_all = standstill.needs_all};
  bool one_is_outside = false;
  for (const Want& want : standstill.wants) {
    Need need = of(want);
    if (wait.needs.size() == most) {
      ++wait.left_out;
      one_is_outside |= need.kind == Need::Kind::outside;
    } else if (std::ranges::find(wait.needs, need) == wait.needs.end()) {
      if (want.kind == Want::Kind::receive) receives_.push_back(want.route.envelope);
      wait.needs.push_back(std::move(need));
    }
  }
  // Any of those could end the wait, so one need that is easier to meet stands for them.
  if (wait.left_out > 0 && !wait.needs_all) {
    wait.needs.push_back({.kind = one_is_outside ? Need::Kind::outside : Need::Kind::service});
  }
  return wait;
}

Need Needs::of(const Want& want) {
  // The program may have freed it since.
  if (const auto* owner = dynamic_cast<const comm::Communicator*>(want.owner)) {
    communicators_.emplace(owner->context(), owner);
  }
  const ProcessId peer = want.route.peer;
  const comm::Communicator* communicator = communicator_of(want.route.envelope.context);
  Need need{need_kind_of(want.kind), address_of(want.route, communicator), {}, want.operation};
  if (peer == rank_.job().proxy) {
    need.kind = Need::Kind::proxy;
    need.address.peer = need.address.peer_in_communicator = undefined;
  } else if (peer.rank >= 0 && peer.job != rank_.job().self.job) {
    need = {.operation = fmt::format("rank {} of another job", peer.rank)};
  } else if (need.is_point_to_point() && communicator == nullptr) {
    need.kind = Need::Kind::service;
  } else if (need.kind == Need::Kind::receive && peer.rank == any_source) {
    if (communicator->spans_jobs()) return {.operation = "a message from any job"};
    need.sources = sources_in(communicator->peer_group());
  }
  return need;
}

const comm::Communicator* Needs::communicator_of(ContextId context) const {
  const auto found = communicators_.find(context - context % message::contexts_per_communicator);
  return found != communicators_.end() ? found->second : nullptr;
}

diagnosis::Address Needs::address_of(const message::Route& route,
                                     const comm::Communicator* communicator) {
  diagnosis::Address address{.peer = route.peer.rank, .tag = route.envelope.tag};
  if (communicator == nullptr) return address;
  address.communicator = communicator->description();
  if (route.peer.rank >= 0) {
    address.peer_in_communicator = communicator->peer_group().rank_of(route.peer);
  }
  return address;
}

// A rank that is merely behind holds such messages too, but one in MPI_Finalize has no call left.
bool Needs::is_left_from_collective(const message::UnexpectedMessage& unexpected,
                                    const comm::Communicator& communicator) const {
  return is_finalizing_ &&
         unexpected.key.context != communicator.context() + message::partitioned_context &&
         static_cast<collective::Kind>(unexpected.message.label) != collective::Kind::finalize;
}

std::optional<Stray> Needs::nearest_stray() {
  std::optional<Stray> nearest;
  int compared = 0;
  const auto compare = [&](const message::UnexpectedMessage& unexpected) {
    const comm::Communicator* communicator = communicator_of(unexpected.key.context);
    if (communicator == nullptr) return true;
    if (communicator->context() != unexpected.key.context) {
      if (!nearest && is_left_from_collective(unexpected, *communicator)) {
        nearest = {address_of({unexpected.message.peer->id(), unexpected.key}, communicator),
                   Stray::Misfit::collective,
                   std::string(name_of(static_cast<collective::Kind>(unexpected.message.label)))};
      }
      return ++compared < most_strays_compared;
    }
    Stray::Misfit misfit = Stray::Misfit::several;
    for (const Envelope& wanted : receives_) {
      misfit = std::ranges::min(misfit, misfit_of(unexpected.key, wanted), {}, distance_of);
    }
    // One whose sender waits shows on that rank's line.
    const bool is_telling =
        misfit != Stray::Misfit::several || unexpected.message.send == message::RequestId::none;
    if (is_telling && (!nearest || distance_of(misfit) < distance_of(nearest->misfit))) {
      nearest = {address_of({unexpected.message.peer->id(), unexpected.key}, communicator), misfit};
    }
    return ++compared < most_strays_compared;
  };
  rank_.endpoints().for_each(
      [&](message::Endpoint& endpoint) { endpoint.for_each_unexpected(compare); });
  return nearest;
}

}  // namespace tutti::runtime
