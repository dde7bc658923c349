#include "runtime/generalized_request.hpp"

namespace tutti::runtime {

void GeneralizedRequest::launch() {
  outcome().error = ErrorClass::pending;
  begin();
}

ErrorCode GeneralizedRequest::conclude(bool last) {
  if (last) check_not_concluding();
  given_up_ |= last;
  message::Status queried = status();
  ErrorCode code = query_(extra_state_, queried);
  outcome() = queried;
  const char* callback = "query_fn";
  if (const ErrorCode freed = last ? free_(extra_state_) : 0; freed != 0) {
    callback = "free_fn";
    code = freed;
  }
  last_callback_ = callback;
  last_code_ = code;
  return code;
}

void GeneralizedRequest::cancel() { check("cancel_fn", cancel_(extra_state_, done())); }

void GeneralizedRequest::declare_complete(message::Progress& progress) {
  if (done()) fail(ErrorClass::request, "request is {:#x}, which is complete already", handle());
  complete();
  progress.notify_threads();
  if (given_up_) check("free_fn", free_(extra_state_));
}

void GeneralizedRequest::abandon() {
  given_up_ = true;
  if (done()) check("free_fn", free_(extra_state_));
}

void GeneralizedRequest::check_not_concluding() const {
  if (given_up_) fail(ErrorClass::request, "request is {:#x}, which is being freed", handle());
}

void GeneralizedRequest::check(const char* callback, ErrorCode code) {
  if (code == 0) return;
  last_callback_ = callback;
  last_code_ = code;
  throw_failure();
}

void GeneralizedRequest::throw_failure() const { throw comm::CallbackError(last_code_, failure()); }

std::string GeneralizedRequest::failure() const {
  return fmt::format("the {} of a generalised request returned error {}", last_callback_,
                     last_code_);
}

}  // namespace tutti::runtime
