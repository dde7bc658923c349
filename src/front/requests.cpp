#include "front/requests.hpp"

namespace tutti::front {

void refuse_request(std::uintptr_t bits, std::uintptr_t row, std::size_t index) {
  const std::string name =
      index == not_in_array ? "request" : fmt::format("array_of_requests[{}]", index);
  refuse_handle(runtime::kind_of<Request>, name.c_str(), bits, row);
}

void fail_request(const Request& request, std::size_t index) {
  if (index == not_in_array) throw Error(request.status().error, request.failure());
  fail(ErrorClass::in_status, "array_of_requests[{}] failed: {}", index, request.failure());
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

void cancel(Call& /*call*/, Request& request) {
  if (!request.active()) {
    fail(ErrorClass::request, "request is {:#x}, which has not been started", request.handle());
  }
  request.cancel();
}

}  // namespace tutti::front
