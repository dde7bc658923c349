#pragma once

#include <span>
#include <type_traits>

#include "front/entry.hpp"

namespace tutti::front {

/// In place of an index, for a request that did not come in `array_of_requests`.
inline constexpr std::size_t not_in_array = ~std::size_t{0};

[[noreturn, gnu::cold]] void refuse_request(std::uintptr_t bits, std::uintptr_t row,
                                            std::size_t index);
/// The error code of a request whose status has an error. A generalised request's always has, and
/// here it runs its callbacks, which fill the status. `last` is whether the request is being freed.
[[gnu::cold]] runtime::ErrorCode conclude_unusual(Request& request, bool last);
/// With the request's own error class, or if it has an index with ErrorClass::in_status.
[[noreturn, gnu::cold]] void fail_request(const Request& request, std::size_t index);

/// The requests of one wait or test. If `Slot` is constant, they are looked at and left alone.
///
/// Handles are looked up afresh at each step, so that one which is in the array twice, or which a
/// callback has freed, is refused.
template <class Abi, class Slot>
class Completion {
 public:
  Completion(Entry<Abi>& call, std::span<Slot> slots) : call_(call), slots_(slots) {}
  Completion(Entry<Abi>& call, Slot& slot) : call_(call), slots_(&slot, 1), in_array_(false) {}
  Completion(const Completion&) = delete;
  Completion& operator=(const Completion&) = delete;
  [[gnu::always_inline]] ~Completion() = default;

  std::size_t size() const { return slots_.size(); }

  /// Null for MPI_REQUEST_NULL.
  [[gnu::always_inline]] Request* find(std::size_t index) const {
    const Token token = Abi::template decode<Request>(slots_[index]);
    if (token.row == runtime::null_row) return nullptr;
    Request* request = call_.template find<Request>(token);
    if (request == nullptr) refuse_request(token.bits, token.row, in_array_ ? index : not_in_array);
    return request;
  }
  /// Null too for a persistent request that has not been started.
  [[gnu::always_inline]] Request* active(std::size_t index) const {
    Request* request = find(index);
    return request != nullptr && request->active() ? request : nullptr;
  }

  struct Survey {
    std::size_t first_done;     ///< `size()` if there is none.
    std::size_t first_running;  ///< The same.
  };

  /// Checks every handle, so a call that is refused has changed nothing.
  [[gnu::always_inline]] Survey survey() const {
    Survey found{size(), size()};
    for (std::size_t index = size(); index-- > 0;) {
      const Request* request = active(index);
      if (request == nullptr) continue;
      (request->done() ? found.first_done : found.first_running) = index;
    }
    return found;
  }

  /// Checks every handle, and gives the indices between which requests are running.
  [[gnu::always_inline]] std::pair<std::size_t, std::size_t> running_range() const {
    std::size_t first = 0;
    std::size_t end = 0;
    for (std::size_t index = size(); index-- > 0;) {
      const Request* request = find(index);
      if (request == nullptr || request->done()) continue;
      first = index;
      if (end == 0) end = index + 1;
    }
    return {first, end};
  }

  /// Whether all are done. It moves `found.first_running` on, so a wait visits each request once.
  [[gnu::always_inline]] bool all_done(Survey& found) const {
    for (; found.first_running < size(); ++found.first_running) {
      const Request* request = active(found.first_running);
      if (request != nullptr && !request->done()) return false;
    }
    return true;
  }

  Count running_receives() const {
    Count receives = 0;
    for (std::size_t index = 0; index < size(); ++index) {
      const auto* receive = dynamic_cast<const message::ReceiveRequest*>(active(index));
      if (receive != nullptr && !receive->done()) ++receives;
    }
    return receives;
  }

  /// For the calls that wait for `all` of the requests, or for any.
  auto explanation(bool all) const {
    return [slots = slots_, &rank = call_.rank(), all](message::Standstill& standstill) {
      standstill.needs_all = all;
      for (const auto& slot : slots) {
        const Request* request = rank.find_request(Abi::template decode<Request>(slot).bits);
        if (request != nullptr && !request->done()) standstill.add(*request);
      }
    };
  }

  /// Whether one is done, or none is active.
  bool any_done(Survey& found) const {
    found = survey();
    return found.first_done < size() || found.first_running == size();
  }

  /// Stores the status of a request that is done, frees or deactivates it, and gives its error
  /// code.
  [[gnu::always_inline]] runtime::ErrorCode finish(std::size_t index, Request& request,
                                                   StatusOut<Abi> status) {
    runtime::ErrorCode code = 0;
    request.note_seen();
    if (call_.inspection() != nullptr) [[unlikely]] {
      call_.inspection()->on_finished(request, !std::is_const_v<Slot>);
    }
    if (request.status().error != ErrorClass::success) [[unlikely]] {
      code = conclude_unusual(request, !std::is_const_v<Slot>);
      if (code != 0 && !failed_) {
        failed_ = &request;
        failed_index_ = index;
      }
    }
    status.store(request.status());
    if constexpr (!std::is_const_v<Slot>) {
      if (request.persistent()) {
        request.deactivate();
      } else {
        call_.write_request(&slots_[index], PublishedRequest());
        if (request.is_reusable() && request.status().error == ErrorClass::success) {
          request.recycle(HandleTable::of(request), request.handle());
        } else {
          HandleTable::withdraw(request);
        }
      }
    }
    return code;
  }

  [[gnu::always_inline]] void finish_one(std::size_t index, Request* request,
                                         StatusOut<Abi> status) {
    if (request == nullptr) {
      status.store_empty();
      return;
    }
    finish(index, *request, status);
    report_failure(not_in_array);
  }

  void finish_any(const Survey& found, StatusOut<Abi> status, int& index) {
    const bool none = found.first_done == size();
    call_.write_amount(&index, none ? undefined : static_cast<int>(found.first_done));
    finish_one(found.first_done, none ? nullptr : active(found.first_done), status);
  }

  [[gnu::always_inline]] void finish_all(StatusOut<Abi> statuses) {
    for (std::size_t index = 0; index < size(); ++index) {
      Request* request = active(index);
      if (request == nullptr) {
        statuses[index].store_empty();
        continue;
      }
      store_error(index, finish(index, *request, statuses[index]), statuses, index);
    }
    report_failure(failed_index_);
  }

  void finish_some(const Survey& found, int& count, std::span<int> indices,
                   StatusOut<Abi> statuses) {
    std::size_t finished = 0;
    for (std::size_t index = found.first_done; index < size(); ++index) {
      Request* request = active(index);
      if (request == nullptr || !request->done()) continue;
      store_error(index, finish(index, *request, statuses[finished]), statuses, finished);
      indices[finished++] = static_cast<int>(index);
    }
    const bool none = found.first_done == size() && found.first_running == size();
    call_.write_amount(&count, none ? undefined : static_cast<int>(finished));
    report_failure(failed_index_);
  }

 private:
  /// MPI_ERROR is set in all the statuses if a request has failed, and otherwise in none.
  [[gnu::always_inline]] void store_error(std::size_t index, runtime::ErrorCode code,
                                          StatusOut<Abi> statuses, std::size_t place) const {
    if (!failed_) [[likely]] {
      return;
    }
    for (std::size_t earlier = 0; index == failed_index_ && earlier < place; ++earlier) {
      statuses[earlier].store_error(ErrorClass::success);
    }
    statuses[place].store_error(code);
  }

  [[gnu::always_inline]] void report_failure(std::size_t index) {
    if (!failed_) [[likely]] {
      return;
    }
    call_.keep_and_report_to(failed_->owner());
    fail_request(*failed_, index);
  }

  Entry<Abi>& call_;
  std::span<Slot> slots_;
  bool in_array_ = true;
  Ref<Request> failed_;  ///< The first. It is reported once the call has dealt with them all.
  std::size_t failed_index_ = 0;
};

}  // namespace tutti::front
