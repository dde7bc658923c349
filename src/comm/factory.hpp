#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "collective/channel.hpp"
#include "comm/error_handler.hpp"
#include "message/endpoints.hpp"

namespace tutti::comm {

class Communicator;
class Ports;
struct Membership;

inline constexpr std::array<std::string_view, 2> process_set_names{"mpi://WORLD", "mpi://SELF"};

/// A rank's source of context ids, and of the communicators that have no parent. There is one for
/// the life of the process, and it outlives the communicators.
///
/// Each rank owns a share of the ids, so one rank can choose a new communicator's id and tell the
/// others. That takes no search for an id that is free on all of them, no limit on the number of
/// communicators, and no order between constructors that run at the same time.
class Factory {
 public:
  /// Throws if the `machine` setting is wrong.
  explicit Factory(collective::Services& services);
  Factory(const Factory&) = delete;
  Factory& operator=(const Factory&) = delete;
  ~Factory();

  /// Those of the first endpoint.
  collective::Services& services() const { return services_; }
  ProcessId self() const { return self_; }

  /// Every rank of the job calls it once, before any collective. It takes no communication.
  Ref<Communicator> make_world(Ref<const ErrorHandler> error_handler);
  Ref<Communicator> make_self(Ref<const ErrorHandler> error_handler);

  /// A new group, or null if there is no such set. Case does not matter.
  Ref<const group::Group> process_set(std::string_view name) const;

  /// Made on first use. A process that has none has never met another job.
  Ports& ports();
  bool has_ports() const { return ports_ != nullptr; }

  /// A short name for an id, equal on all ranks of the job, and in every run if the id was minted.
  unsigned number_of(ContextId context) const {
    constexpr unsigned numbers = 100'000;
    return (context - context_of(0, 0)) / context_step % numbers;
  }

  /// An id that no rank of the job has had or will get.
  ContextId mint_context();
  /// The same for a communicator of the program's, which may get an endpoint of its own. The id
  /// names that endpoint, so the other ranks use it too, whatever their thread levels are.
  ContextId mint_user_context();

  /// Needed before a communicator is opened on a further endpoint.
  void set_endpoints(message::Endpoints& endpoints) { endpoints_ = &endpoints; }
  /// Whether this rank's threads gain from further endpoints.
  void set_spreading(bool spreads) { spreads_ = spreads; }
  /// Those of the endpoint on which a new communicator lives, until `vacate`.
  collective::Services& occupy(ContextId context, const Membership& membership);
  void vacate(const message::Endpoint& endpoint) { --occupancy_[endpoint.index()]; }

  /// The ids of communicators are this far apart, which leaves room for the endpoint's index.
  static constexpr ContextId context_step =
      message::contexts_per_communicator * message::most_endpoints;

  /// What this process's topology constructors have done where the program allowed reordering.
  struct Reordering {
    bool has_happened = false;  ///< It stays so, as its harm may outlast the communicator.
    int logged_topologies = 0;
  };
  Reordering& reordering() { return reordering_; }

 private:
  ContextId context_of(int rank, std::uint64_t serial) const;

  collective::Services& services_;
  ProcessId self_;
  int job_size_;
  std::uint64_t salt_;
  std::uint64_t next_serial_ = 1;  ///< Rank 0's serial 0 is MPI_COMM_WORLD.
  std::unique_ptr<Ports> ports_;
  Reordering reordering_;
  message::Endpoints* endpoints_ = nullptr;
  bool spreads_ = false;
  std::vector<ContextId>
      unopened_;  ///< The last few ids with a further endpoint that it has minted.
  std::array<Count, message::most_endpoints> occupancy_{};  ///< Their living communicators.
  std::array<std::unique_ptr<collective::Services>, message::most_endpoints> further_services_;
};

/// An id that the members of a group can each work out alone, for the collective in which they make
/// their communicator. `scope` and `tag` tell apart the calls that may run at the same time. It is
/// a hash of 58 bits, so a clash with another id is too unlikely to guard against.
ContextId meeting_context(std::uint64_t scope, int tag, const group::Group& members);
ContextId meeting_context(std::string_view tag, const group::Group& members);

}  // namespace tutti::comm
