#pragma once

#include <tutti/team/reductions.hpp>
#include <tutti/team/roster.hpp>

namespace tutti {

class AsyncTeam;

/// One role of a team, and its blocking operations. Copies stand for the same role, and the team is
/// freed when the last of this place's handles and operations is gone.
///
/// All roles make the same calls in the same order. One thread at a time may use a role.
class Team : public detail::Reductions<detail::Blocking> {
 public:
  /// For `split`: the role joins no team.
  static constexpr int no_color = -1;

  /// No team. Its operations throw.
  Team() = default;
  explicit Team(detail::Seat seat) { seat_ = std::move(seat); }

  /// One role at each place. The first call is collective, and starts MPI if the program has not.
  static Team world();
  /// One role for each rank of an intracommunicator, which it duplicates. Collective.
  static Team from_comm(MPI_Comm comm);
  /// This place's roles in a new team, in ascending order. Collective over the roster's places; at
  /// any other it returns none.
  static std::vector<Team> join(const Roster& roster);

  explicit operator bool() const { return seat_.team != nullptr; }
  int size() const { return seat_.size; }
  int role() const { return seat_.role; }
  /// The rank in MPI_COMM_WORLD of the process that holds `role`, or -1 if it is of another job.
  int place(int role) const;
  /// Has a rank for each place, in the order of their first roles. It belongs to the team.
  MPI_Comm comm() const;

  /// The same operations, which start now and return a Future.
  AsyncTeam async() const;

  /// The roles with one `color` form a team, in which their `new_role`s are 0, 1, ... in any order.
  Team split(int color, int new_role) const;

  /// From now on the roles do not compare their arguments before an operation, and a fault that one
  /// of them notices ends the job. All roles call this at the same point.
  void trust_arguments(bool trust = true) const;
  /// From now on the roles also compare their calls before a barrier and before operations on one
  /// element. All roles call this at the same point. It undoes `trust_arguments`, and vice versa.
  void check_all_arguments(bool all = true) const;

  const detail::Seat& seat() const { return seat_; }
};

/// A container that is a source is copied, or moved if it is a temporary. Spans and destinations
/// are borrowed until the operation is complete.
class AsyncTeam : public detail::Reductions<detail::Asynchronous> {
 public:
  explicit AsyncTeam(const Team& team) { seat_ = team.seat(); }

  Future<Team> split(int color, int new_role) const;
};

inline AsyncTeam Team::async() const { return AsyncTeam(*this); }

}  // namespace tutti
