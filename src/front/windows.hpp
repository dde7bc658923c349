#pragma once

#include <tuple>
#include <utility>

#include "front/actions.hpp"
#include "front/attributes.hpp"
#include "front/window_entry.hpp"

// One-sided communication. A null `info` is MPI_INFO_NULL, and the nonblocking form of an operation
// is the one with a request.

namespace tutti::front {

// Making and freeing

using AllocatedWindow = std::pair<std::optional<void*>, Ref<Window>>;

Ref<Window> win_create(Call& call, void* base, Count size, Count unit, const comm::Info* info,
                       Communicator& comm);
AllocatedWindow win_allocate(Call& call, Count size, Count unit, const comm::Info* info,
                             Communicator& comm);
AllocatedWindow win_allocate_shared(Call& call, Count size, Count unit, const comm::Info* info,
                                    Communicator& comm);
Ref<Window> win_create_dynamic(Call& call, const comm::Info* info, Communicator& comm);
void win_free(Call& call, Window& win);

inline void win_attach(Call& /*call*/, Window& win, void* base, Count size) {
  win.attach(base, size);
}
inline void win_detach(Call& /*call*/, Window& win, const void* base) { win.detach(base); }
inline std::tuple<Count, Count, void*> win_shared_query(Call& /*call*/, Window& win, int rank) {
  const rma::Extent part = win.shared_query(rank);
  return {part.size, part.unit, part.base};
}

// What a window carries

inline Ref<const Group> win_get_group(Call& /*call*/, const Window& win) { return &win.group(); }
inline void win_set_info(Call& /*call*/, Window& win, const comm::Info* info) {
  win.hints().update(info);
}
inline Ref<comm::Info> win_get_info(Call& /*call*/, Window& win) { return win.hints().to_info(); }
inline void win_set_name(Call& /*call*/, Window& win, std::string_view name) {
  win.set_name(object_name(name));
}
inline int win_get_name(Call& /*call*/, const Window* win, std::span<char> name) {
  return copy_text(win == nullptr ? runtime::kind_of<Window>.null_name : win->name(), name);
}

Ref<Keyval> win_create_keyval(Call& call, CopyFunction copy, DeleteFunction erase,
                              void* extra_state);
void win_free_keyval(Call& call, const Keyval& keyval);
void win_set_attr(Call& call, Window& win, const Keyval& keyval, void* value);
void win_delete_attr(Call& call, Window& win, const Keyval& keyval);

template <class Abi>
FoundAttribute win_get_attr(Entry<Abi>& /*call*/, Window& win, WindowKeyval keyval) {
  if (keyval.own != nullptr) {
    const std::optional<void*> value = win.attributes().find(*keyval.own);
    return {value, value.has_value()};
  }
  Window::Cells& cells = win.cells();
  // Only once, as another thread may be reading them with no lock.
  if (cells.unit == 0) {
    cells = {win.own().size,
             std::in_range<int>(win.own().unit) ? static_cast<int>(win.own().unit) : Abi::undefined,
             Abi::Windows::flavours[static_cast<std::size_t>(win.flavour())],
             Abi::Windows::unified_model};
  }
  const std::array<void*, 5> values{win.own().base, &cells.size, &cells.unit, &cells.flavour,
                                    &cells.model};
  return {values[static_cast<std::size_t>(keyval.predefined)], true};
}

inline Ref<const comm::ErrorHandler> win_create_errhandler(Call& /*call*/, ErrorFunction user) {
  return make_ref<comm::ErrorHandler>(comm::OwnerKind::window, user.function, user.trampoline);
}
inline void win_set_errhandler(Call& /*call*/, Window& win, const comm::ErrorHandler& handler) {
  win.set_error_handler(handler);
}
inline Ref<const comm::ErrorHandler> win_get_errhandler(Call& /*call*/, const Window& win) {
  return &win.error_handler();
}
void win_call_errhandler(Call& call, const Window& win, runtime::ErrorCode code);

// Operations

Ref<Request> request_put(const datatype::SendBuffer& origin, const rma::Place& target, Window& win);
Ref<Request> request_get(const datatype::ReceiveBuffer& origin, const rma::Place& target,
                         Window& win);

[[gnu::always_inline]] inline void inspect_access(const Call& call, Verb verb, Form form,
                                                  const rma::Place& target, const Window& win,
                                                  bool is_get = false) {
  if (call.inspection() != nullptr) [[unlikely]] {
    call.inspection()->on_one_sided({verb, form, is_get}, win, target.rank, target.bytes());
  }
}

[[gnu::always_inline]] inline Ref<Request> put(Call& call, Form form, Data<const void> origin,
                                               const rma::Place& target, Window& win) {
  inspect_access(call, Verb::put, form, target, win);
  if (form != Form::blocking) return request_put(origin.buffer(), target, win);
  win.put(origin.buffer(), target);
  return nullptr;
}

[[gnu::always_inline]] inline Ref<Request> get(Call& call, Form form, Data<void> origin,
                                               const rma::Place& target, Window& win) {
  inspect_access(call, Verb::get, form, target, win, true);
  if (form != Form::blocking) return request_get(origin.buffer(), target, win);
  win.get(origin.buffer(), target);
  return nullptr;
}

Ref<Request> accumulate_slowly(Form form, const Data<const void>& origin, const rma::Place& target,
                               const Operation& operation, Window& win);

[[gnu::always_inline]] inline Ref<Request> accumulate(Call& call, Form form,
                                                      Data<const void> origin,
                                                      const rma::Place& target,
                                                      const Operation& operation, Window& win) {
  inspect_access(call, Verb::accumulate, form, target, win);
  if (form == Form::blocking && origin.count == 1 && target.count == 1 &&
      &origin.type == &target.type &&
      win.try_update_element(origin.address, nullptr, target, operation)) {
    return nullptr;
  }
  return accumulate_slowly(form, origin, target, operation, win);
}

Ref<Request> get_accumulate(Call& call, Form form, const DataArgument<const void>& origin,
                            const Data<void>& result, const rma::Place& target,
                            const Operation& operation, Window& win);

[[gnu::cold]] void fetch_and_op_slowly(const void* origin, void* result, const rma::Place& target,
                                       const Operation& operation, Window& win);
[[gnu::cold]] void compare_and_swap_slowly(const void* origin, const void* compare, void* result,
                                           const rma::Place& target, Window& win);

inline bool is_ordinary(const void* address) {
  return reinterpret_cast<std::uintptr_t>(address) > in_place_address;
}

[[gnu::always_inline]] inline void fetch_and_op(Call& call, Named<const void*> origin,
                                                Named<void*> result, const Datatype& type, int rank,
                                                Offset displacement, const Operation& operation,
                                                Window& win) {
  inspect_access(call, Verb::fetch_and_op, Form::blocking, {rank, displacement, 1, type}, win);
  if ((is_ordinary(origin.value) || operation.builtin() == op::Builtin::no_op) &&
      is_ordinary(result.value) &&
      win.try_update_element(origin.value, result.value, {rank, displacement, 1, type}, operation))
      [[likely]] {
    return;
  }
  fetch_and_op_slowly(origin.value, result.value, {rank, displacement, 1, type}, operation, win);
}

[[gnu::always_inline]] inline void compare_and_swap(Call& call, Named<const void*> origin,
                                                    Named<const void*> compare, Named<void*> result,
                                                    const Datatype& type, int rank,
                                                    Offset displacement, Window& win) {
  inspect_access(call, Verb::compare_and_swap, Form::blocking, {rank, displacement, 1, type}, win);
  if (is_ordinary(origin.value) && is_ordinary(compare.value) && is_ordinary(result.value) &&
      win.try_compare_and_swap(origin.value, compare.value, result.value,
                               {rank, displacement, 1, type})) [[likely]] {
    return;
  }
  compare_and_swap_slowly(origin.value, compare.value, result.value, {rank, displacement, 1, type},
                          win);
}

// Synchronisation

// Those that are inline tell an Inspection first, where the compiler still knows that the fast path
// has none. In a trace, `any_source` stands for all targets.

void fence_window(Assertions assertions, Window& win);
[[gnu::always_inline]] inline void win_fence(Call& call, Assertions assertions, Window& win) {
  inspect_action(call, Verb::win_fence, win, assertions.flags);
  fence_window(assertions, win);
}

void win_post(Call& call, const Group& origins, Assertions assertions, Window& win);
void win_start(Call& call, const Group& targets, Assertions assertions, Window& win);
inline void win_complete(Call& call, Window& win) {
  win.complete();
  inspect_action(call, Verb::win_complete, win);
}
inline void win_wait(Call& call, Window& win) {
  win.wait();
  inspect_action(call, Verb::win_wait, win);
}
inline bool win_test(Call& call, Window& win) {
  if (!win.test()) return false;
  inspect_action(call, Verb::win_wait, win);
  return true;
}

[[gnu::always_inline]] inline void win_lock(Call& call, rma::LockType type, int rank,
                                            Assertions assertions, Window& win) {
  const Count exclusive = type == rma::LockType::exclusive ? replay::flag::exclusive : 0;
  inspect_action(call, Verb::win_lock, win, assertions.flags | exclusive, rank);
  assertions.allow_only({Assertions::no_check});
  win.lock(type, rank, assertions.has(Assertions::no_check));
}
inline void win_lock_all(Call& call, Assertions assertions, Window& win) {
  inspect_action(call, Verb::win_lock, win, assertions.flags, any_source);
  assertions.allow_only({Assertions::no_check});
  win.lock_all(assertions.has(Assertions::no_check));
}

inline void win_unlock(Call& call, int rank, Window& win) {
  inspect_action(call, Verb::win_unlock, win, 0, rank);
  win.unlock(rank);
}
inline void win_unlock_all(Call& call, Window& win) {
  inspect_action(call, Verb::win_unlock, win, 0, any_source);
  win.unlock_all();
}

[[gnu::always_inline]] inline void win_flush(Call& call, int rank, Window& win) {
  inspect_action(call, Verb::win_flush, win, 0, rank);
  win.flush(rank, Window::Completion::remote);
}
[[gnu::always_inline]] inline void win_flush_local(Call& call, int rank, Window& win) {
  inspect_action(call, Verb::win_flush_local, win, 0, rank);
  win.flush(rank, Window::Completion::local);
}
inline void win_flush_all(Call& call, Window& win) {
  inspect_action(call, Verb::win_flush, win, 0, any_source);
  win.flush_all(Window::Completion::remote);
}
inline void win_flush_local_all(Call& call, Window& win) {
  inspect_action(call, Verb::win_flush_local, win, 0, any_source);
  win.flush_all(Window::Completion::local);
}
inline void win_sync(Call& /*call*/, Window& win) { win.sync(); }

}  // namespace tutti::front
