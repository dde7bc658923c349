#include "team/queue.hpp"

namespace tutti::detail {

Queue::Queue(std::shared_ptr<Membership> team)
    : team_(std::move(team)), added_(team_->roles.size()) {}

void Queue::Entry::advance(int code) {
  try {
    check(code);
    while (request == MPI_REQUEST_NULL && !operation->is_over()) operation->advance();
  } catch (...) {
    error = std::current_exception();
  }
}

bool Queue::has_calls_to_make() const {
  return under_way_ < entries_.size() && entries_[under_way_].operation.has_value();
}

int Queue::absent_role(const Ticket& ticket, bool own_only) const {
  for (std::size_t slot = 0; slot < added_.size(); ++slot) {
    const std::thread::id caller = team_->callers[slot];
    const bool is_own = caller == std::thread::id() || caller == std::this_thread::get_id();
    if (added_[slot] <= ticket.number && (is_own || !own_only)) return team_->roles[slot];
  }
  return -1;
}

void Queue::add(int slot, std::shared_ptr<Ticket> ticket) {
  ticket->team = team_.get();
  ticket->number = added_[slot];
  team_->callers[slot] = std::this_thread::get_id();
  const std::size_t index = added_[slot]++ - retired_;
  if (index == entries_.size()) {
    entries_.emplace_back().tickets.resize(added_.size());
    ++unfinished_operations;
  }
  Entry& entry = entries_[index];
  entry.tickets[slot] = std::move(ticket);
  entry.checks = team_->checks[slot];
  ++entry.arrived;
  move_on();
}

void Queue::on_completion(int code) {
  Entry& first = entries_.front();
  first.request = MPI_REQUEST_NULL;
  first.advance(code);
  move_on();
}

void Queue::start_what_can_start() {
  for (; under_way_ < entries_.size(); ++under_way_) {
    Entry& entry = entries_[under_way_];
    if (entry.arrived < added_.size()) return;
    if (!entry.operation) {
      for (const auto& ticket : entry.tickets) entry.calls.push_back(&ticket->call);
      entry.operation.emplace(Wire{*team_, &entry.request}, entry.calls, entry.checks);
      entry.advance(MPI_SUCCESS);
    }
    if (!entry.error && !entry.operation->has_made_last_call()) return;
  }
}

void Queue::move_on() {
  start_what_can_start();
  while (under_way_ > 0 && request() == MPI_REQUEST_NULL) retire_first();
}

void Queue::retire_first() {
  const auto tickets = std::move(entries_.front().tickets);
  const std::exception_ptr error = entries_.front().error;
  entries_.pop_front();
  --under_way_;
  ++retired_;
  --unfinished_operations;
  for (const auto& ticket : tickets) {
    ticket->error = error;
    ticket->done = true;
  }
}

}  // namespace tutti::detail
