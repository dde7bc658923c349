#pragma once

#include <span>
#include <thread>
#include <tutti/team/call.hpp>

namespace tutti::detail {

/// Which roles live where. A team's places have ranks in the order of their first roles.
class Layout {
 public:
  /// One role at each place, which needs no tables.
  explicit Layout(int size) : size_(size) {}
  /// Role r lives at `places[r]`. Leaves each place in the list once, at the index of its rank.
  explicit Layout(std::vector<int>& places);

  int size() const { return size_; }
  bool is_direct() const { return roles_.empty(); }
  int place_count() const { return is_direct() ? size_ : static_cast<int>(roles_.size()); }
  int rank_of(int role) const { return is_direct() ? role : ranks_[role]; }
  /// In ascending order. Only for a layout that is not direct.
  const std::vector<int>& roles_at(int rank) const { return roles_[rank]; }
  /// Whether each place's roles follow one another.
  bool is_consecutive() const { return consecutive_; }

 private:
  int size_;
  bool consecutive_ = true;
  std::vector<int> ranks_;
  std::vector<std::vector<int>> roles_;
};

/// What the roles of one team at one place share.
struct Membership {
  /// Takes the communicator over.
  Membership(MPI_Comm places, Layout team_layout);
  Membership(const Membership&) = delete;
  Membership& operator=(const Membership&) = delete;
  ~Membership();

  MPI_Comm comm;
  bool is_checked;  ///< By --check.
  int rank = 0;
  Layout layout;
  std::vector<int> roles;  ///< Of this place, by slot.
  /// By slot, as each role changes it at its own time.
  std::vector<std::atomic<Checks>> checks;
  /// By slot: the thread that last queued a call, if any has. The engine's mutex guards it.
  std::vector<std::thread::id> callers;
};

Seat seat_in(const std::shared_ptr<Membership>& team, int slot);

/// A team's calls of one operation at this place, by slot.
using Calls = std::span<Call* const>;

/// Makes an MPI call among a team's places, in the form that the operation as a whole has.
struct Wire {
  template <class BlockingCall, class NonblockingCall, class... Arguments>
  void operator()(BlockingCall blocking, NonblockingCall nonblocking,
                  Arguments... arguments) const {
    check(request == nullptr ? blocking(arguments..., team.comm)
                             : nonblocking(arguments..., team.comm, request));
  }

  const Membership& team;
  MPI_Request* request;  ///< Null for the blocking form.
};

/// Owns an MPI group.
class PlaceGroup {
 public:
  explicit PlaceGroup(MPI_Comm comm) { check(MPI_Comm_group(comm, &group_)); }
  PlaceGroup(const PlaceGroup& whole, const std::vector<int>& ranks) {
    check(MPI_Group_incl(whole.group_, static_cast<int>(ranks.size()), ranks.data(), &group_));
  }
  PlaceGroup(const PlaceGroup&) = delete;
  PlaceGroup& operator=(const PlaceGroup&) = delete;
  ~PlaceGroup() { MPI_Group_free(&group_); }

  MPI_Group handle() const { return group_; }

 private:
  MPI_Group group_ = MPI_GROUP_NULL;
};

}  // namespace tutti::detail
