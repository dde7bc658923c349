// How a call is performed, waited for, and kept by a `finish` scope.

#include <cstdio>
#include <tutti/team/finish.hpp>

#include "team/engine.hpp"
#include "team/environment.hpp"
#include "team/text.hpp"

namespace tutti {
namespace detail {
namespace {

class Scope {
 public:
  void add(std::shared_ptr<Ticket> ticket) {
    // A long scope would otherwise hold the buffers of all its operations.
    if (tickets_.size() >= sweep_at_) {
      std::erase_if(tickets_, [](const auto& old) { return old->done && !old->error; });
      sweep_at_ = 2 * tickets_.size() + 1;
    }
    tickets_.push_back(std::move(ticket));
  }

  /// Waits for everything, and returns the errors that nobody has seen.
  std::vector<std::exception_ptr> close() const {
    std::vector<std::exception_ptr> errors;
    for (const auto& ticket : tickets_) {
      wait_for(*ticket);
      if (ticket->error && !ticket->error_was_seen.exchange(true)) errors.push_back(ticket->error);
    }
    return errors;
  }

 private:
  std::vector<std::shared_ptr<Ticket>> tickets_;
  std::size_t sweep_at_ = 0;
};

thread_local Scope* innermost_scope = nullptr;

void require_team(const Seat& seat, const Call& call) {
  if (seat.team == nullptr) throw TeamError(text(call.name, ": this is no team"));
}

std::string summary_of(const std::vector<std::exception_ptr>& errors) {
  std::string summary = text("finish: ", errors.size(), errors.size() == 1 ? " error" : " errors");
  for (const std::exception_ptr& error : errors) summary += text("\n  ", message_of(error));
  return summary;
}

}  // namespace

// A blocking MPI call matches no nonblocking one. If any place has several roles, it may need the
// asynchronous form where others do not, so such a team makes nonblocking calls only.
void run(const Seat& seat, Call& call) {
  require_team(seat, call);
  if (seat.direct == MPI_COMM_NULL) {
    const auto ticket = std::make_shared<Ticket>();
    ticket->call = std::move(call);
    Engine::instance().submit(seat, ticket);
    wait_for(*ticket);
    if (ticket->error) std::rethrow_exception(ticket->error);
    return;
  }
  const Engine::Escort escort(seat.team.get());
  Call* const only = &call;
  Operation operation({*seat.team, nullptr}, {&only, 1}, seat.team->trusting[0]);
  while (!operation.is_over()) operation.advance();
}

void start(const Seat& seat, const std::shared_ptr<Ticket>& ticket) {
  require_team(seat, ticket->call);
  ticket->in_scope = innermost_scope != nullptr;
  Engine::instance().submit(seat, ticket);
  if (ticket->in_scope) innermost_scope->add(ticket);
}

bool is_done(const Ticket& ticket) {
  if (!ticket.done) Engine::instance().poll();
  return ticket.done;
}

void wait_for(const Ticket& ticket) {
  if (!ticket.done) Engine::instance().wait_for(ticket);
}

void abandon(Ticket& ticket) noexcept {
  if (ticket.in_scope && std::uncaught_exceptions() == 0) return;
  wait_for(ticket);
  if (ticket.in_scope || !ticket.error || ticket.error_was_seen) return;
  std::fprintf(stderr, "tutti: a future was dropped with an error: %s\n",
               message_of(ticket.error).c_str());
}

void run_in_scope(void (*body)(void*), void* context) {
  Scope scope;
  Scope* const outer = std::exchange(innermost_scope, &scope);
  std::exception_ptr thrown;
  try {
    body(context);
  } catch (...) {
    thrown = std::current_exception();
  }
  innermost_scope = outer;
  std::vector<std::exception_ptr> errors = scope.close();
  if (errors.empty() && thrown) std::rethrow_exception(thrown);
  if (thrown) errors.insert(errors.begin(), thrown);
  if (!errors.empty()) throw FinishError(std::move(errors));
}

}  // namespace detail

FinishError::FinishError(std::vector<std::exception_ptr> errors)
    : TeamError(detail::summary_of(errors)), errors_(std::move(errors)) {}

}  // namespace tutti
