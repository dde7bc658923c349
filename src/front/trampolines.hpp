#pragma once

#include <algorithm>
#include <limits>

#include "front/arguments.hpp"

// The core calls the user's functions through these, which know their types in one ABI. An owner
// reaches them as the runtime's name for it: a row or a handle.

namespace tutti::front {

/// While it lives, a function of the program runs inside an MPI call, and other threads may call.
class CallbackScope {
 public:
  explicit CallbackScope(runtime::Rank& rank) : unlock_(rank), observer_(rank.observer()) {
    if (observer_ != nullptr) observer_->enter_callback();
  }
  CallbackScope(const CallbackScope&) = delete;
  CallbackScope& operator=(const CallbackScope&) = delete;
  ~CallbackScope() {
    if (observer_ != nullptr) observer_->leave_callback();
  }

 private:
  runtime::Rank::Unlock unlock_;
  platform::Observer* observer_;
};

/// `Length` is `int` or MPI_Count.
template <class Abi, class Length>
void call_reduction(op::UserFunction user, const void* in, void* inout, Count count,
                    const Datatype& type) {
  using Function = void (*)(void*, void*, Length*, typename Abi::Datatype*);
  for (Count done = 0; done < count;) {
    const Count piece = std::min<Count>(count - done, std::numeric_limits<Length>::max());
    const Offset skipped = done * type.extent();
    // Fresh copies, as the function gets their addresses.
    auto length = static_cast<Length>(piece);
    auto handle = Abi::template encode<Datatype>(runtime::name_of(type));
    try {
      const CallbackScope scope(Abi::rank());
      reinterpret_cast<Function>(user)(const_cast<void*>(displaced(in, skipped)),
                                       displaced(inout, skipped), &length, &handle);
    } catch (...) {
      // The other ranks would wait for ever, or go on with a wrong result.
      Abi::rank().abort(runtime::code_of(ErrorClass::op), "a user operation",
                        "it threw an exception, and the reduction cannot go on");
    }
    done += piece;
  }
}

template <class Abi, class Owner>
auto handle_of_owner(comm::HandleValue owner) {
  return Abi::template encode<Owner>(static_cast<Handle>(owner));
}

template <class Abi, class Owner, class Function>
int call_copy(comm::UserFunction user, comm::HandleValue owner, Handle keyval, void* extra_state,
              void* value, void*& copy, bool& wanted) {
  int flag = 0;
  const CallbackScope scope(Abi::rank());
  const int code = reinterpret_cast<Function>(user)(handle_of_owner<Abi, Owner>(owner),
                                                    Abi::template encode<comm::Keyval>(keyval),
                                                    extra_state, value, &copy, &flag);
  wanted = flag != 0;
  return Abi::from_error(code);
}

template <class Abi, class Owner, class Function>
int call_delete(comm::UserFunction user, comm::HandleValue owner, Handle keyval, void* value,
                void* extra_state) {
  const CallbackScope scope(Abi::rank());
  return Abi::from_error(reinterpret_cast<Function>(user)(
      handle_of_owner<Abi, Owner>(owner), Abi::template encode<comm::Keyval>(keyval), value,
      extra_state));
}

template <class Abi, class Owner, class Function>
int call_error_handler(comm::UserFunction user, comm::HandleValue owner, int code) {
  auto handle = handle_of_owner<Abi, Owner>(owner);
  int users_code = Abi::to_error(code);
  const CallbackScope scope(Abi::rank());
  reinterpret_cast<Function>(user)(&handle, &users_code);
  return Abi::from_error(users_code);
}

template <class Abi, class Owner, class Function>
CopyFunction copy_function(Function function) {
  using enum comm::Keyval::Copying;
  const auto user = reinterpret_cast<comm::UserFunction>(function);
  const auto copying = user == nullptr ? never : Abi::is_dup_function(user) ? as_it_is : by_user;
  return {copying, user, &call_copy<Abi, Owner, Function>};
}

template <class Abi, class Owner, class Function>
DeleteFunction delete_function(Function function) {
  return {reinterpret_cast<comm::UserFunction>(function), &call_delete<Abi, Owner, Function>};
}

}  // namespace tutti::front
