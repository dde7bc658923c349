#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "collective/channel.hpp"
#include "comm/attributes.hpp"
#include "comm/error_owner.hpp"
#include "comm/factory.hpp"
#include "comm/hints.hpp"
#include "comm/topology.hpp"
#include "group/operations.hpp"

namespace tutti::message {
class BufferedSends;
}

namespace tutti::platform {
class Lifeline;
}

namespace tutti::comm {

class Lineage;

/// To one process of each other job; see `platform::OtherJobs::tie_to`.
using Ties = std::map<JobId, std::shared_ptr<platform::Lifeline>>;

/// Who is in a communicator.
struct Membership {
  Ref<const group::Group> local;
  int rank = 0;                      ///< This process's, in `local`.
  Ref<const group::Group> remote{};  ///< Null for an intracommunicator.

  bool spans_jobs() const;
};

/// Made by a Factory or by the functions of constructors.hpp. MPI_Comm_free is `attributes().clear`
/// and dropping the reference: ids are never used again, so it takes no communication.
class Communicator final : public ErrorOwner {
 public:
  /// It is pending until `open`.
  Communicator(Factory& factory, Membership membership, Ref<const ErrorHandler> error_handler);
  ~Communicator() override;
  void open(ContextId context);
  /// True from MPI_Comm_idup until its request completes. No message may use it meanwhile.
  bool is_pending() const { return !channel_; }

  int rank() const { return membership_.rank; }
  int size() const { return membership_.local->size(); }
  /// How many ranks a message can name: the remote size of an intercommunicator.
  int peer_count() const { return peer_count_; }
  bool is_inter() const { return static_cast<bool>(membership_.remote); }
  bool spans_jobs() const { return membership_.spans_jobs(); }

  const Membership& membership() const { return membership_; }
  const group::Group& group() const { return *membership_.local; }
  /// The remote group of an intercommunicator, or else the only one.
  const group::Group& peer_group() const { return *peer_group_; }

  /// `rank` is below `peer_count()`, or `no_process`.
  message::Route route_to(int rank, int tag) const {
    return {peer_at(rank), {context_, membership_.rank, tag}};
  }
  /// `rank` may also be `any_source`, and `tag` may be `any_tag`.
  message::Route route_from(int rank, int tag) const {
    return {peer_at(rank), {context_, rank, tag}};
  }

  ContextId context() const { return context_; }
  Factory& factory() const { return factory_; }
  /// The first while the communicator is pending.
  message::Endpoint& endpoint() const { return *endpoint_; }
  /// Fails while the communicator is pending.
  collective::Channel& channel() {
    if (!channel_) [[unlikely]] {
      refuse_pending();
    }
    return *channel_;
  }

  std::string_view name() const { return name_; }
  void set_name(std::string_view name) { name_ = name; }
  /// For messages: the name, or else a number and the size.
  std::string description() const;

  /// What --check keeps for it. Null until then.
  Ref<Object>& companion() { return companion_; }

  /// Null in the world model.
  Lineage* lineage() const { return lineage_.get(); }
  void set_lineage(Lineage* lineage);

  /// Only the lowest member of each job has any.
  Ties& ties() { return ties_; }

  /// For MPI_Comm_attach_buffer. Made on first use.
  message::BufferedSends& send_buffer();
  bool has_send_buffer() const { return send_buffer_ != nullptr; }

  Hints& hints() { return hints_; }
  const Hints& hints() const { return hints_; }
  Attributes& attributes() { return attributes_; }
  const Attributes& attributes() const { return attributes_; }

  /// Null if there is none. See also `cartesian_of`, `graph_of` and `distributed_graph_of`.
  const Topology* topology() const { return topology_.get(); }
  void set_topology(Ref<const Topology> topology) { topology_ = std::move(topology); }
  /// For the neighbourhood collectives. Fails with ErrorClass::topology if there is no topology.
  collective::Neighbours neighbours() const;

  /// Whether its constructor gave ranks other numbers than they have in the parent.
  bool is_reordered() const { return is_reordered_; }
  void set_reordered(bool is_reordered) { is_reordered_ = is_reordered; }
  /// The one that it is, or was made from, if that was logged; see platform/topology_log.hpp.
  std::optional<ContextId> kept_topology() const { return kept_topology_; }
  void set_kept_topology(std::optional<ContextId> topology) { kept_topology_ = topology; }

 private:
  ProcessId peer_at(int rank) const {
    return rank >= 0 ? peer_group_->at(rank) : ProcessId{.rank = rank};
  }
  void tie_jobs_together();
  [[noreturn, gnu::cold]] static void refuse_pending();

  // What a message reads comes first, to share a cache line.
  ContextId context_ = 0;
  message::Endpoint* endpoint_;
  const group::Group* peer_group_;
  int peer_count_;
  Membership membership_;

  Factory& factory_;
  std::optional<collective::Channel> channel_;
  Ref<const Topology> topology_;
  Attributes attributes_{OwnerKind::communicator};
  Hints hints_;
  std::string name_;
  Ref<Lineage> lineage_;
  std::unique_ptr<message::BufferedSends> send_buffer_;
  Ties ties_;
  Ref<Object> companion_;
  std::optional<ContextId> kept_topology_;
  bool is_reordered_ = false;
};

/// In the same order on all of them. A new group, as a reference to the user's would keep its
/// handle valid.
Ref<const group::Group> all_members(const Communicator& communicator);

group::Comparison compare(const Communicator& first, const Communicator& second);

}  // namespace tutti::comm
