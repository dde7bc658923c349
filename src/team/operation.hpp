#pragma once

#include <utility>
#include <variant>

#include "team/agreement.hpp"
#include "team/comparison.hpp"
#include "team/division.hpp"
#include "team/reduction.hpp"

namespace tutti::detail {

/// One operation of a team at one place: a short series of steps, each of which makes at most one
/// MPI call. All places take the same steps, as they choose them by what they have agreed on.
class Operation {
 public:
  Operation(Wire wire, Calls calls, Checks checks)
      : wire_(wire),
        calls_(calls),
        checks_(checks),
        next_(wire.team.is_checked ? &Operation::check_calls : &Operation::compare_arguments) {}

  /// Takes the next step, once the last one's MPI call is complete.
  void advance() { (this->*std::exchange(next_, nullptr))(); }
  /// Also after a step has thrown.
  bool is_over() const { return next_ == nullptr; }
  /// Whether a later operation may start on the same communicator.
  bool has_made_last_call() const { return made_last_call_ || is_over(); }

 private:
  using Step = void (Operation::*)();

  void check_calls();
  void look_for_difference();
  void describe_difference();
  void report_difference();
  void compare_arguments();
  void judge();
  void refuse();
  void announce_counts();
  void take_counts();
  void move_data();
  void deliver();
  void divide();
  void deliver_teams();

  void go_on(Step step, bool last = false);
  int role(std::size_t slot) const { return wire_.team.roles[slot]; }

  Wire wire_;
  Calls calls_;
  Checks checks_;
  bool made_last_call_ = false;
  bool knows_counts_ = false;
  Step next_;
  std::unique_ptr<Comparison> comparison_;  ///< Under --check, unless it has found the calls alike.
  Agreement agreement_;
  std::vector<std::vector<Count>> announced_;  ///< By slot.
  std::variant<std::monostate, InnerMovement, Movement, Reduction, Collection, Division> stage_;
};

}  // namespace tutti::detail
