#pragma once

#include <deque>
#include <optional>

#include "team/operation.hpp"

namespace tutti::detail {

/// The unfinished operations of one team at this place, in the order of their calls.
///
/// MPI matches collectives by their order, so an operation starts only when those before it have
/// made their last MPI calls. They also end in order, so only the first one needs watching.
class Queue {
 public:
  explicit Queue(std::shared_ptr<Membership> team);

  const Membership& team() const { return *team_; }
  bool empty() const { return entries_.empty(); }
  /// Whether there are MPI calls to come that need nothing more from this place's roles.
  bool has_calls_to_make() const;
  /// Of the first operation. Null while that lacks one of this place's roles.
  MPI_Request request() const { return empty() ? MPI_REQUEST_NULL : entries_.front().request; }
  /// A role of this place that has yet to make the call of an unfinished ticket, or -1. If
  /// `own_only`, roles that another thread last called for are left out.
  int absent_role(const Ticket& ticket, bool own_only) const;

  void add(int slot, std::shared_ptr<Ticket> ticket);
  /// Takes note that MPI has completed `request()`, with this code.
  void on_completion(int code);

 private:
  struct Entry {
    void advance(int code);

    std::vector<std::shared_ptr<Ticket>> tickets;  ///< By slot.
    std::size_t arrived = 0;
    Checks checks = Checks::usual;
    std::vector<Call*> calls;
    std::optional<Operation> operation;
    MPI_Request request = MPI_REQUEST_NULL;
    std::exception_ptr error;
  };

  void start_what_can_start();
  void move_on();
  void retire_first();

  std::shared_ptr<Membership> team_;
  std::deque<Entry> entries_;
  std::size_t under_way_ = 0;  ///< How many of the first entries have made their last call.
  std::size_t retired_ = 0;
  std::vector<std::size_t> added_;  ///< By slot.
};

}  // namespace tutti::detail
