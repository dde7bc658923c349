#include "front/actions.hpp"

#include <climits>

#include "check/inspector.hpp"
#include "check/trace_events.hpp"
#include "comm/distributed_graph.hpp"
#include "front/inspection.hpp"
#include "rma/window.hpp"

namespace tutti::front {
namespace {

using check::Action;
using check::traced_rank;
using replay::Note;

void tell(Inspection& inspection, const Action& action) {
  inspection.inspector().tell(&check::Listener::on_action, action);
}

/// Its edges are those that the rank has ended up with.
void describe_graph(const comm::DistributedGraph& graph, replay::Event& event) {
  const auto describe = [&](const comm::DistributedGraph::Ends& ends, std::vector<Count>& list) {
    for (const int rank : ends.ranks) list.push_back(traced_rank(rank));
    list.insert(list.end(), ends.weights.begin(), ends.weights.end());
  };
  describe(graph.sources(), event.first);
  describe(graph.destinations(), event.second);
  if (graph.weighted()) event.flags |= replay::flag::weighted;
}

// Every rank of `parent` comes to the same flags.
void describe_reordering(const Communicator& parent, const Communicator* made, Action& action) {
  const message::Endpoint& endpoint = parent.endpoint();
  if (endpoint.settings().reorder) {
    action.event.flags |= replay::flag::placed;
    action.event.peer = made != nullptr ? made->rank() : parent.size() + parent.rank();
    action.note = Note::placed_topology;
    return;
  }
  action.event.flags |= replay::flag::may_reorder;
  const int ranks = endpoint.platform().bootstrap.job().size;
  const group::Run* run = parent.group().single_run();
  if (made != nullptr && made->size() == ranks && run != nullptr && run->stride == 1) {
    action.event.flags |= replay::flag::covers_world;
  }
}

}  // namespace

void inspect_probe(Inspection& inspection, const Communicator& comm, int source, int tag,
                   const Object* message) {
  if (source == no_process) return;
  tell(inspection, {.event = {.verb = message != nullptr ? Verb::matched_probe : Verb::probe,
                              .source = source,
                              .source_tag = tag},
                    .subject = &comm,
                    .made = message});
}

void inspect_action(Inspection& inspection, Verb verb, const Object& subject, Count flags, int peer,
                    const Object* made) {
  Action action{.event = {.verb = verb, .flags = flags, .peer = traced_rank(peer)},
                .subject = &subject,
                .made = made};
  if (verb == Verb::file_open) action.note = Note::files;
  tell(inspection, action);
}

void inspect_window(Inspection& inspection, const Communicator& comm, const rma::Window& made) {
  Action action{.event = {.verb = Verb::win_create}, .subject = &comm, .made = &made};
  if (made.flavour() == rma::Flavour::shared) action.note = Note::shared_windows;
  tell(inspection, action);
}

void inspect_epoch(Inspection& inspection, Verb verb, const rma::Window& window, const Group& group,
                   Count flags) {
  if (!inspection.inspector().is_tracing()) return;
  tell(inspection,
       {.event = {.verb = verb, .flags = flags, .first = check::ranks_in(window.group(), group)},
        .subject = &window});
}

void inspect_file_access(Inspection& inspection, Verb verb, Form form, const Object& file,
                         Count bytes, bool is_collective) {
  tell(inspection, {.event = {.verb = verb,
                              .form = static_cast<replay::Form>(form),
                              .flags = is_collective ? replay::flag::collective : 0,
                              .bytes = bytes},
                    .subject = &file});
}

void inspect_construction(Inspection& inspection, const Communicator& parent,
                          const Construction& construction, const Communicator* made) {
  if (!inspection.inspector().is_tracing()) return;
  Action action{.event = {.verb = construction.verb,
                          .form = static_cast<replay::Form>(construction.form),
                          .peer = construction.number,
                          .tag = construction.tag,
                          .source = construction.remote_leader,
                          .first = {construction.first.begin(), construction.first.end()},
                          .second = {construction.second.begin(), construction.second.end()}},
                .subject = &parent,
                .made = made,
                .bridge = construction.bridge};
  replay::Event& event = action.event;
  if (construction.group != nullptr) {
    event.first = check::ranks_in(parent.group(), *construction.group);
  }
  if (event.verb == Verb::comm_split && construction.is_stand_in) {
    // Both sides of an intercommunicator must come to the same colour.
    const auto leader = [](const Group& group) { return group.at(0).rank; };
    event.peer = made != nullptr ? std::min(leader(made->group()), leader(made->peer_group()))
                                 : replay::nobody;
    event.tag = made != nullptr ? made->rank() : 0;
    action.note = Note::split_type;
  } else if (event.verb == Verb::comm_split && event.peer < 0) {
    event.peer = construction.number == undefined ? replay::nobody : event.peer + INT_MAX + 1;
  } else if (event.verb == Verb::dist_graph_create) {
    describe_graph(comm::distributed_graph_of(*made), event);
    if (construction.is_stand_in) action.note = Note::dist_graph;
  }
  if (construction.may_reorder) describe_reordering(parent, made, action);
  tell(inspection, action);
}

}  // namespace tutti::front
