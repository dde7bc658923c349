#pragma once

#include "comm/error_handler.hpp"

namespace tutti::comm {

/// An object that has an error handler: a communicator, a window, a file or a session. One that has
/// no handle stands for its kind's null handle.
class ErrorOwner : public Object {
 public:
  ErrorOwner(OwnerKind kind, Ref<const ErrorHandler> error_handler)
      : error_handler_(std::move(error_handler)), kind_(kind) {}

  OwnerKind owner_kind() const { return kind_; }

  const ErrorHandler& error_handler() const { return *error_handler_; }
  /// Fails if it was made for another kind of object.
  void set_error_handler(const ErrorHandler& error_handler) {
    error_handler.check_suits(kind_);
    error_handler_ = &error_handler;
    error_handler_was_set_ = true;
  }
  /// False while it has the handler that it was made with.
  bool error_handler_was_set() const { return error_handler_was_set_; }

 private:
  Ref<const ErrorHandler> error_handler_;
  OwnerKind kind_;
  bool error_handler_was_set_ = false;
};

}  // namespace tutti::comm
