#include "front/requests.hpp"

namespace tutti::front {

void refuse_request(Token token, std::optional<std::size_t> index) {
  const std::string name = index ? fmt::format("array_of_requests[{}]", *index) : "request";
  Call::refuse_handle(runtime::kind_of<Request>, token, name.c_str());
}

void FirstFailure::note(Request& request, std::size_t index) {
  if (request_) return;
  request_ = &request;
  index_ = index;
}

void FirstFailure::raise(Call& call, bool in_status) const {
  call.keep_and_report_to(request_->owner());
  if (!in_status) throw Error(request_->status().error, request_->failure());
  fail(ErrorClass::in_status, "array_of_requests[{}] failed: {}", index_, request_->failure());
}

void check_startable(const Request& request) {
  if (!request.persistent()) {
    fail(ErrorClass::request, "request is {:#x}, which is not persistent", request.handle());
  }
  if (request.active()) {
    fail(ErrorClass::request, "request is {:#x}, which is active; complete it first",
         request.handle());
  }
}

void start(Call& /*call*/, Request& request) {
  check_startable(request);
  request.start();
}

void cancel(Call& call, Request& request) {
  if (!request.active()) {
    fail(ErrorClass::request, "request is {:#x}, which has not been started", request.handle());
  }
  request.cancel();
  // Another thread may be waiting for it.
  call.endpoint().progress().notify_threads();
}

}  // namespace tutti::front
