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

/// An operation that was started. The destructor waits for it, so buffers that were declared before
/// the future are safe. Only one that borrows nothing leaves that to its `finish` scope, if any.
template <class Result = void>
class [[nodiscard]] Future {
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

  /// False once `get` or `detach` was called.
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

  /// Leaves the wait, and any error, to this thread's innermost `finish`, which all that the
  /// operation borrows must outlive. Outside a `finish` it throws, and the future stays as it is.
  void detach() {
    ticket();
    detail::detach(ticket_);
    ticket_.reset();
  }

 private:
  detail::Ticket& ticket() const {
    if (!ticket_)
      throw TeamError("this future is empty: it was moved from, or get() or detach() was called");
    return *ticket_;
  }

  std::shared_ptr<detail::TicketFor<Result>> ticket_;
};

}  // namespace tutti
