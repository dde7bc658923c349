#pragma once

#include "front/entry.hpp"
#include "runtime/generalized_request.hpp"

namespace tutti::front {

using runtime::GeneralizedRequest;

/// The trampoline of the free function and of the cancel function.
template <class Abi, class Function, class... Arguments>
runtime::ErrorCode call_back(comm::UserFunction user, void* extra_state, Arguments... arguments) {
  const CallbackScope scope(Abi::rank());
  return Abi::from_error(reinterpret_cast<Function>(user)(extra_state, arguments...));
}

template <class Abi, class Function>
runtime::ErrorCode call_query(comm::UserFunction user, void* extra_state, message::Status& status) {
  typename Abi::Status filled{};
  StatusOut<Abi>(&filled).store_empty();
  const runtime::ErrorCode code = call_back<Abi, Function>(user, extra_state, &filled);
  status.source = filled.MPI_SOURCE == Abi::any_source   ? any_source
                  : filled.MPI_SOURCE == Abi::no_process ? no_process
                                                         : filled.MPI_SOURCE;
  status.tag = filled.MPI_TAG == Abi::any_tag ? any_tag : filled.MPI_TAG;
  status.bytes = Abi::bytes(filled);
  status.cancelled = Abi::cancelled(filled);
  return code;
}

template <class Abi, class Query, class Free, class Cancel>
Ref<Request> grequest_start(Entry<Abi>& /*call*/, Query query, Free free, Cancel cancel,
                            void* extra_state) {
  using comm::UserFunction;
  Ref<Request> request = make_ref<GeneralizedRequest>(
      GeneralizedRequest::Query{reinterpret_cast<UserFunction>(query), &call_query<Abi, Query>},
      GeneralizedRequest::Free{reinterpret_cast<UserFunction>(free), &call_back<Abi, Free>},
      GeneralizedRequest::Cancel{reinterpret_cast<UserFunction>(cancel),
                                 &call_back<Abi, Cancel, bool>},
      extra_state);
  request->start();
  return request;
}

void complete_generalized(Call& call, Token token);

template <class Abi>
void grequest_complete(Entry<Abi>& call, typename Abi::Request handle) {
  complete_generalized(call, Abi::template decode<Request>(handle));
}

}  // namespace tutti::front
