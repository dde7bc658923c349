#pragma once

#include "base/object.hpp"
#include "comm/callback.hpp"

namespace tutti::comm {

/// What happens when a call fails. The front end acts on it.
class ErrorHandler final : public Object {
 public:
  enum class Kind : std::uint8_t { errors_are_fatal, errors_abort, errors_return, user };

  /// Calls `function` with pointers to the owner's handle and to the code, and returns the code
  /// as the function leaves it.
  using Trampoline = int (*)(UserFunction function, HandleValue owner, int code);

  /// A predefined handler, which suits every kind of owner.
  explicit ErrorHandler(Kind kind) : kind_(kind) { TUTTI_ASSERT(kind != Kind::user); }
  ErrorHandler(OwnerKind owner_kind, UserFunction function, Trampoline trampoline)
      : kind_(Kind::user), owner_kind_(owner_kind), function_(function), trampoline_(trampoline) {}

  Kind kind() const { return kind_; }

  /// Fails unless the handler may be attached to such an owner.
  void check_suits(OwnerKind owner_kind) const {
    if (kind_ == Kind::user && owner_kind_ != owner_kind) {
      fail(ErrorClass::errhandler, "errhandler was made for {}, not for {}", plural_of(owner_kind_),
           plural_of(owner_kind));
    }
  }

  int call_user(HandleValue owner, int code) const {
    // The function may replace and free its own handler.
    const Ref<const ErrorHandler> alive = this;
    return trampoline_(function_, owner, code);
  }

 private:
  Kind kind_;
  OwnerKind owner_kind_ = OwnerKind::communicator;
  UserFunction function_ = nullptr;
  Trampoline trampoline_ = nullptr;
};

}  // namespace tutti::comm
