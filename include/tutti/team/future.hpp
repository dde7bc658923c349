#pragma once

#include <memory>
#include <tutti/team/call.hpp>
#include <tutti/team/error.hpp>
#include <utility>

namespace tutti {
namespace detail {

template <class Result>
struct TicketFor : Ticket {
  virtual ~TicketFor() = default;
  virtual Result take() = 0;
};

}  // namespace detail

/// An operation that was started. Outside a `finish` scope, and whenever an exception is passing,
/// the destructor waits for it, so buffers that were declared before the future are safe.
template <class Result = void>
class Future {
 public:
  Future() = default;
  explicit Future(std::shared_ptr<detail::TicketFor<Result>> ticket) : ticket_(std::move(ticket)) {}
  Future(Future&&) noexcept = default;
  Future& operator=(Future other) noexcept {
    std::swap(ticket_, other.ticket_);
    return *this;
  }
  ~Future() {
    if (ticket_) detail::abandon(*ticket_);
  }

  /// False once `get` was called.
  bool valid() const { return ticket_ != nullptr; }
  /// Moves all operations on, without waiting.
  bool ready() const { return detail::is_done(ticket()); }
  void wait() const { detail::wait_for(ticket()); }

  /// Waits, and returns the result or throws the operation's error.
  Result get() {
    wait();
    const auto finished = std::move(ticket_);
    finished->error_was_seen = true;
    if (finished->error) std::rethrow_exception(finished->error);
    return finished->take();
  }

 private:
  detail::Ticket& ticket() const {
    if (!ticket_) throw TeamError("this future is empty: it was moved from, or get() was called");
    return *ticket_;
  }

  std::shared_ptr<detail::TicketFor<Result>> ticket_;
};

}  // namespace tutti
