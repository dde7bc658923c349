// How a call is performed, waited for, and kept by a `finish` scope.

#include <cstdio>
#include <tutti/team/finish.hpp>

#include "team/checker.hpp"
#include "team/engine.hpp"
#include "team/environment.hpp"
#include "team/text.hpp"

namespace tutti {
namespace detail {
namespace {

/// How long another thread gets to make an absent role's call, before a wait is reported.
constexpr std::chrono::seconds grace_period{2};

/// For a wait that may never end, as this thread may be the one to make the call that it lacks.
/// `explain` turns what is absent into a message. Returns whether it printed that.
template <class Explain>
bool report_absence(const Ticket& ticket, bool own_only, const Explain& explain) {
  if (ticket.done) return false;
  const bool hopeless = is_only_thread();
  const int role = Engine::instance().absent_role(
      ticket, own_only, hopeless ? std::chrono::seconds(0) : grace_period);
  if (role < 0) return false;
  const std::string message = explain(absence_of(role, ticket));
  if (hopeless) end_job(message);
  std::fprintf(stderr, "tutti: %s\n", message.c_str());
  return true;
}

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

  /// Shows what the body threw if `close` may never return.
  void report_if_stuck(const std::exception_ptr& thrown) const {
    const auto explain = [&](const std::string& absence) {
      return text("finish waits for ", absence, ". Its body threw: ", message_of(thrown));
    };
    for (const auto& ticket : tickets_) {
      if (report_absence(*ticket, false, explain)) return;
    }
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

void admit(const Seat& seat, Call& call) {
  if (seat.team == nullptr) throw TeamError(text(call.name, ": this is no team"));
  if (seat.team->is_checked && call.line == nullptr) call.site = call_site();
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
  admit(seat, call);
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
  Operation operation({*seat.team, nullptr}, {&only, 1}, *seat.checks);
  while (!operation.is_over()) operation.advance();
}

void start(const Seat& seat, const std::shared_ptr<Ticket>& ticket) {
  admit(seat, ticket->call);
  ticket->in_scope = innermost_scope != nullptr;
  Engine::instance().submit(seat, ticket);
  if (ticket->in_scope) innermost_scope->add(ticket);
}

bool is_done(const Ticket& ticket) {
  if (!ticket.done) Engine::instance().poll();
  return ticket.done;
}

void wait_for(const Ticket& ticket) {
  if (ticket.done) return;
  if (is_only_thread()) {
    report_absence(ticket, false, [](const std::string& absence) {
      return text("the only thread waits for ", absence,
                  ". Start it for all of this place's roles through async() before any wait");
    });
  }
  Engine::instance().wait_for(ticket);
}

int absent_role(const Ticket& ticket) { return Engine::instance().absent_role(ticket, false, {}); }

void detach(const std::shared_ptr<Ticket>& ticket) {
  if (innermost_scope == nullptr) throw TeamError("detach: this thread is in no finish scope");
  ticket->in_scope = true;
  innermost_scope->add(ticket);
}

void abandon(Ticket& ticket) noexcept {
  if (ticket.in_scope && !ticket.borrows) return;
  const bool unwinding = std::uncaught_exceptions() > 0;
  report_absence(ticket, !unwinding, [&](const std::string& absence) {
    return text("a future's destructor waits for ", absence,
                unwinding ? ", while an exception is passing" : "",
                ". If this thread is to call it, keep the future, or detach() it in a finish");
  });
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
  if (thrown) scope.report_if_stuck(thrown);
  std::vector<std::exception_ptr> errors = scope.close();
  if (errors.empty() && thrown) std::rethrow_exception(thrown);
  if (thrown) errors.insert(errors.begin(), thrown);
  if (!errors.empty()) throw FinishError(std::move(errors));
}

}  // namespace detail

FinishError::FinishError(std::vector<std::exception_ptr> errors)
    : TeamError(detail::summary_of(errors)), errors_(std::move(errors)) {}

}  // namespace tutti
