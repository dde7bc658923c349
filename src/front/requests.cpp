#include "front/requests.hpp"

#include "io/access.hpp"

namespace tutti::front {

void refuse_request(std::uintptr_t bits, std::uintptr_t row, std::size_t index) {
  const std::string name =
      index == not_in_array ? "request" : fmt::format("array_of_requests[{}]", index);
  refuse_handle(runtime::kind_of<Request>, name.c_str(), bits, row);
}

runtime::ErrorCode conclude_unusual(Request& request, bool last) {
  io::acknowledge_failure(request);
  const Ref generalized = dynamic_cast<GeneralizedRequest*>(&request);
  return generalized ? generalized->conclude(last) : runtime::code_of(request.status().error);
}

void free_unusual(Call& call, Request& request) {
  const Ref generalized = dynamic_cast<GeneralizedRequest*>(&request);
  if (generalized) generalized->check_not_concluding();
  call.free(request, "request");
  if (generalized) generalized->abandon();
}

void complete_generalized(Call& call, Token token) {
  // The user may have freed it, and kept a copy of the handle.
  const auto handle = static_cast<Handle>(token.bits);
  Object* found =
      handle == token.bits ? call.rank().registry<Request>().table().find(handle) : nullptr;
  if (found == nullptr) found = call.rank().find_request(token.bits);
  if (found == nullptr) refuse_request(token.bits, token.row, not_in_array);
  const Ref generalized = dynamic_cast<GeneralizedRequest*>(found);
  if (!generalized) {
    fail(ErrorClass::request, "request is {:#x}, which is not from MPI_Grequest_start", handle);
  }
  generalized->declare_complete(call.endpoint().progress());
}

void fail_request(const Request& request, std::size_t index) {
  const auto* generalized = dynamic_cast<const GeneralizedRequest*>(&request);
  if (index == not_in_array && generalized != nullptr) generalized->throw_failure();
  if (index == not_in_array) throw Error(request.status().error, request.failure());
  fail(ErrorClass::in_status, "array_of_requests[{}] failed: {}", index, request.failure());
}

void prepare_unstartable(runtime::Rank& rank, Inspection* inspection, Request& request) {
  if (!request.persistent()) {
    fail(ErrorClass::request, "request is {:#x}, which is not persistent", request.handle());
  }
  constexpr const char* refusal = "request is {:#x}, which is active; complete it first";
  if (!request.done() || request.status().error != ErrorClass::success) {
    fail(ErrorClass::request, refusal, request.handle());
  }
  rank.leniency().tolerate(Habit::restart_without_wait, ErrorClass::request, refusal,
                           request.handle());
  if (inspection != nullptr) inspection->on_finished(request, true);
  request.deactivate();
}

void cancel(Call& call, Request& request) {
  if (!request.active()) {
    return call.leniency().tolerate(Habit::cancelling_inactive, ErrorClass::request,
                                    "request is {:#x}, which has not been started",
                                    request.handle());
  }
  Ref(&request)->cancel();
}

}  // namespace tutti::front
