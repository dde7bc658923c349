#pragma once

#include <optional>

#include "datatype/constructors.hpp"
#include "front/call.hpp"

// What some kinds of parameters become, where the core has no type for them.

namespace tutti::front {

/// A key that MPI_Comm_get_attr accepts.
struct AnyKeyval {
  const comm::Keyval* own = nullptr;  ///< Null for a predefined key.
  runtime::Key predefined{};
};

/// The user's half of a new key.
struct CopyFunction {
  comm::Keyval::Copying copying;
  comm::UserFunction function;
  comm::Keyval::CopyTrampoline trampoline;
};
struct DeleteFunction {
  comm::UserFunction function;  ///< Null if there is nothing to call.
  comm::Keyval::DeleteTrampoline trampoline;
};

struct ReductionFunction {
  op::UserFunction function;
  op::Trampoline trampoline;
};
struct ErrorFunction {
  comm::UserFunction function;
  comm::ErrorHandler::Trampoline trampoline;
};

/// An array's order, with the ABI's constants that give it and the distributions their meaning.
struct Order {
  int value;
  const datatype::ArrayConstants& constants;
};

/// The weights of a graph's edges. `Int` is constant for an input.
template <class Int>
struct WeightsArgument {
  Named<Int*> values;  ///< Null for MPI_WEIGHTS_EMPTY.
  bool unweighted;
};

/// A request that the front function has given to the user itself.
struct PublishedRequest {
  Handle handle = runtime::null_row;
};

/// What a matched probe gives: a message, MPI_MESSAGE_NO_PROC or MPI_MESSAGE_NULL.
struct FoundMessage {
  Ref<message::MatchedMessage> message;
  bool from_no_process = false;
};

/// The user's variable that holds a message handle.
template <class Abi>
struct MessageSlot {
  typename Abi::Message& handle;
  message::MatchedMessage* message;  ///< Null for MPI_MESSAGE_NO_PROC.
};

/// Where a call puts a status, in the caller's layout.
template <class Abi>
class StatusOut {
 public:
  /// Ignores the status.
  StatusOut() = default;
  explicit StatusOut(typename Abi::Status* target) : target_(target) {}

  /// An element of an array.
  StatusOut operator[](std::size_t index) const {
    return StatusOut(target_ == nullptr ? nullptr : target_ + index);
  }

  /// Leaves MPI_ERROR alone, as the standard asks.
  [[gnu::always_inline]] void store(const message::Status& status) const {
    if (target_ == nullptr) return;
    target_->MPI_SOURCE = Abi::to_rank(status.source);
    target_->MPI_TAG = status.tag == any_tag ? Abi::any_tag : status.tag;
    Abi::set_bytes(*target_, status.bytes);
    Abi::set_cancelled(*target_, status.cancelled);
  }
  void store_error(runtime::ErrorCode code) const {
    if (target_ != nullptr) target_->MPI_ERROR = Abi::to_error(code);
  }
  void store_error(ErrorClass error_class) const { store_error(runtime::code_of(error_class)); }
  void store_empty() const {
    store({});
    store_error(ErrorClass::success);
  }

 private:
  typename Abi::Status* target_ = nullptr;
};

}  // namespace tutti::front
