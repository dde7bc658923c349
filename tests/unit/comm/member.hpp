#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <initializer_list>
#include <vector>

#include "comm/constructors.hpp"
#include "rig/rig.hpp"
#include "unit/base/refusal.hpp"

namespace tutti::comm {

using Ranks = std::vector<int>;

/// One rank of a job on the rig, with what the runtime would give it.
struct Member {
  static constexpr HandleValue world_handle = 0x101;

  explicit Member(message::Endpoint& rank_endpoint) : services(rank_endpoint) {}

  message::Endpoint& endpoint() const { return services.endpoint; }
  DupHandles handles() { return {world_handle, table}; }

  collective::Services services;
  Factory factory{services};
  HandleTable table{0};
  Ref<ErrorHandler> handler = make_ref<ErrorHandler>(ErrorHandler::Kind::errors_return);
  Ref<Communicator> world = factory.make_world(handler);
  int rank = world->rank();
  int size = world->size();
};

using Body = std::function<void(Member&)>;

void on_rig(const rig::Job& job, const Body& body);
/// One run, in shared memory.
void on_job(int size, const Body& body);
/// Each size under several seeds, on one node and on several.
void on_jobs_of(std::initializer_list<int> sizes, const Body& body);

Ranks ranks_between(int first, int end);
/// As ranks of MPI_COMM_WORLD.
Ranks members_of(const group::Group& group);

/// Collective: checks the groups, and that messages and collectives reach the right processes.
/// `remote` is empty for an intracommunicator.
void expect_working(Communicator& communicator, const Ranks& local, const Ranks& remote = {});

}  // namespace tutti::comm
