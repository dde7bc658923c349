#include "check/trace_events.hpp"

namespace tutti::check {
namespace {

using replay::Event;
using replay::Verb;
namespace flag = replay::flag;

/// The verbs of the collectives are in the order of their kinds.
constexpr Verb verb_for(collective::Kind kind) {
  return static_cast<Verb>(static_cast<int>(Verb::barrier) + static_cast<int>(kind));
}
static_assert(verb_for(collective::Kind::barrier) == Verb::barrier &&
              verb_for(collective::Kind::reduce) == Verb::reduce &&
              verb_for(collective::Kind::neighbor_alltoallw) == Verb::neighbor_alltoallw);

constexpr Count flag_if(bool condition, Count bit) { return condition ? bit : 0; }

Event collective_event(const Sizes& sizes) {
  return {.verb = verb_for(sizes.kind),
          .flags = flag_if(sizes.is_in_place, flag::in_place) |
                   flag_if(sizes.has_user_operation, flag::user_operation) |
                   flag_if(!sizes.is_commutative, flag::not_commutative),
          .peer = traced_rank(sizes.root.value_or(0)),
          .count = sizes.numbers,
          .unit = sizes.number_bytes,
          .first = sizes.sent,
          .second = sizes.received};
}

// A receive has no size, as a replay gives it room for any message.
Event message_event(const Operation& operation) {
  Event event{.verb = operation.from ? Verb::receive : Verb::send};
  if (operation.to) {
    const ProcessId peer = operation.to->peer;
    event.peer = peer.rank == no_process ? replay::nobody
                                         : operation.communicator->peer_group().rank_of(peer);
    event.tag = operation.to->envelope.tag;
    event.bytes = operation.sent.front().bytes();
    event.flags = flag_if(operation.is_synchronous, flag::synchronous) |
                  flag_if(operation.is_buffered, flag::buffered);
  }
  if (operation.matched_message != nullptr) return {.verb = Verb::matched_receive};
  if (operation.from) {
    event.source = traced_rank(operation.from->envelope.source);
    event.source_tag = traced_tag(operation.from->envelope.tag);
  }
  if (operation.to && operation.from) {
    event.verb = Verb::exchange;
  } else if (operation.is_partitioned) {
    event.verb = operation.to ? Verb::partitioned_send : Verb::partitioned_receive;
    event.count = operation.partitions;
    if (operation.from) event.bytes = operation.received.front().bytes();
  }
  return event;
}

}  // namespace

Count traced_rank(int rank) {
  switch (rank) {
    case any_source: return replay::wildcard;
    case no_process:
    case undefined: return replay::nobody;
    case root_is_here: return replay::own_root;
    default: return rank;
  }
}

Count traced_tag(int tag) { return tag == any_tag ? replay::wildcard : tag; }

std::optional<Event> event_for(const Operation& operation) {
  if (!operation.sizes && !operation.to && !operation.from) return std::nullopt;
  Event event = operation.sizes ? collective_event(*operation.sizes) : message_event(operation);
  event.form = static_cast<replay::Form>(operation.form);
  return event;
}
static_assert(static_cast<replay::Form>(collective::Form::nonblocking) ==
                  replay::Form::nonblocking &&
              static_cast<replay::Form>(collective::Form::persistent) == replay::Form::persistent);

std::vector<Count> ranks_in(const group::Group& whole, const group::Group& group) {
  std::vector<Count> ranks;
  ranks.reserve(static_cast<std::size_t>(group.size()));
  for (int rank = 0; rank < group.size(); ++rank) ranks.push_back(whole.rank_of(group.at(rank)));
  return ranks;
}

}  // namespace tutti::check
