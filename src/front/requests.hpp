#pragma once

#include <span>

#include "front/completion.hpp"
#include "front/generalized_requests.hpp"

// Starting, completing and giving up requests, and the queries of a status. The waits and tests
// store their outputs themselves, as the user needs those most when a request has failed.

namespace tutti::front {

/// Stands in for the wait that the program has left out, if there is nothing to wait for or report.
[[gnu::cold]] void prepare_unstartable(runtime::Rank& rank, Inspection* inspection,
                                       Request& request);

[[gnu::always_inline]] inline void check_startable(const Call& call, Request& request) {
  if (!request.persistent() || request.active()) [[unlikely]] {
    prepare_unstartable(call.rank(), call.inspection(), request);
  }
}

[[gnu::always_inline]] inline void start(Call& call, Request& request) {
  check_startable(call, request);
  if (call.inspection() != nullptr) [[unlikely]] {
    call.inspection()->on_start(request);
  }
  request.start();
}

template <class Abi>
[[gnu::always_inline]] inline Request& request_at(Entry<Abi>& call,
                                                  std::span<typename Abi::Request> handles,
                                                  std::size_t index) {
  const Token token = Abi::template decode<Request>(handles[index]);
  Request* request = call.template find<Request>(token);
  if (request == nullptr) refuse_request(token.bits, token.row, index);
  call.report_to(request->owner());
  return *request;
}

void cancel(Call& call, Request& request);

[[gnu::cold]] void free_unusual(Call& call, Request& request);
inline void request_free(Call& call, Request& request) {
  if (request.status().error == ErrorClass::success) [[likely]] {
    call.free(request, "request");
  } else {
    free_unusual(call, request);
  }
}

template <class Abi>
[[gnu::always_inline]] inline void startall(Entry<Abi>& call,
                                            std::span<typename Abi::Request> handles) {
  for (std::size_t index = 0; index < handles.size(); ++index) {
    check_startable(call, request_at(call, handles, index));
  }
  const message::Cork cork(call.endpoint().progress());
  for (std::size_t index = 0; index < handles.size(); ++index) {
    start(call, request_at(call, handles, index));
  }
}

template <class Abi>
[[gnu::always_inline]] inline void wait(Entry<Abi>& call, typename Abi::Request& handle,
                                        StatusOut<Abi> status) {
  Completion completion(call, handle);
  Request* request = completion.active(0);
  if (request != nullptr && !request->done()) {
    call.endpoint().wait(*Ref(request));
    request = completion.active(0);
  }
  call.endpoint().progress().flush_network();
  completion.finish_one(0, request, status);
}

template <class Abi, class Slot>
[[gnu::always_inline]] inline void test(Entry<Abi>& call, Slot& handle, int& flag,
                                        StatusOut<Abi> status) {
  Completion completion(call, handle);
  Request* request = completion.active(0);
  if (request != nullptr && !request->done()) {
    if (!call.endpoint().test(*Ref(request))) {
      flag = 0;
      return;
    }
    request = completion.active(0);
  }
  flag = 1;
  call.endpoint().progress().flush_network();
  completion.finish_one(0, request, status);
}

template <class Abi>
void request_get_status(Entry<Abi>& call, const typename Abi::Request handle, int& flag,
                        StatusOut<Abi> status) {
  test(call, handle, flag, status);
}

template <class Abi, class Slot>
[[gnu::always_inline]] inline void waitall(Entry<Abi>& call, std::span<Slot> handles,
                                           StatusOut<Abi> statuses) {
  Completion completion(call, handles);
  const auto [first, end] = completion.running_range();
  // Only a simulated rank sleeps often enough to gain from this.
  if (call.rank().is_only_observed()) [[unlikely]] {
    call.endpoint().progress().expect_receives(completion.running_receives());
  }
  for (std::size_t index = first; index < end; ++index) {
    Request* request = completion.find(index);
    if (request == nullptr || request->done()) continue;
    const Ref kept = request;
    call.endpoint().progress().wait_until([request] { return request->done(); },
                                          completion.explanation(true));
  }
  call.endpoint().progress().flush_network();
  completion.finish_all(statuses);
}

/// A survey visits every request, so about as many packets are handled between two of them.
inline void poll_for(Call& call, std::size_t requests) {
  for (std::size_t handled = 0; call.endpoint().progress().poll() && handled < requests;) {
    handled += message::Progress::packets_per_turn;
  }
}

template <class Abi, class Slot>
void testall(Entry<Abi>& call, std::span<Slot> handles, int& flag, StatusOut<Abi> statuses) {
  Completion completion(call, handles);
  poll_for(call, handles.size());
  auto found = completion.survey();
  flag = call.endpoint().progress().test([&] { return completion.all_done(found); },
                                         completion.explanation(true));
  if (flag != 0) completion.finish_all(statuses);
}

// The next four poll first. Otherwise a request that is always done, such as a small persistent
// send, would keep a program that loops on them from ever seeing another complete.

template <class Abi, class Slot>
void waitany(Entry<Abi>& call, std::span<Slot> handles, int& index, StatusOut<Abi> status) {
  Completion completion(call, handles);
  typename Completion<Abi, Slot>::Survey found{};
  call.endpoint().progress().keep_moving();
  call.endpoint().progress().wait_for_any([&] { return completion.any_done(found); },
                                          completion.explanation(false));
  completion.finish_any(found, status, index);
}

template <class Abi, class Slot>
void testany(Entry<Abi>& call, std::span<Slot> handles, int& index, int& flag,
             StatusOut<Abi> status) {
  Completion completion(call, handles);
  typename Completion<Abi, Slot>::Survey found{};
  call.endpoint().progress().keep_moving();
  flag = call.endpoint().progress().test([&] { return completion.any_done(found); },
                                         completion.explanation(false));
  call.write_amount(&index, undefined);
  if (flag != 0) completion.finish_any(found, status, index);
}

template <class Abi, class Slot>
void waitsome(Entry<Abi>& call, std::span<Slot> handles, int& count, std::span<int> indices,
              StatusOut<Abi> statuses) {
  Completion completion(call, handles);
  typename Completion<Abi, Slot>::Survey found{};
  poll_for(call, handles.size());
  call.endpoint().progress().wait_for_any([&] { return completion.any_done(found); },
                                          completion.explanation(false));
  completion.finish_some(found, count, indices, statuses);
}

template <class Abi, class Slot>
void testsome(Entry<Abi>& call, std::span<Slot> handles, int& count, std::span<int> indices,
              StatusOut<Abi> statuses) {
  Completion completion(call, handles);
  typename Completion<Abi, Slot>::Survey found{};
  poll_for(call, handles.size());
  call.endpoint().progress().test([&] { return completion.any_done(found); },
                                  completion.explanation(false));
  completion.finish_some(found, count, indices, statuses);
}

}  // namespace tutti::front
