#pragma once

#include "comm/callback.hpp"
#include "message/progress.hpp"
#include "runtime/error_codes.hpp"

namespace tutti::runtime {

/// An operation that the program carries out itself.
///
/// Its status always has an error, so that a wait or a test calls `conclude` on the path that it
/// has for failures, and other requests pay nothing.
class GeneralizedRequest final : public message::Request {
 public:
  /// A function of the user's, which may be null, and how its ABI calls it.
  template <class... Arguments>
  struct Callback {
    comm::UserFunction function;
    ErrorCode (*trampoline)(comm::UserFunction function, void* extra_state, Arguments...);

    ErrorCode operator()(void* extra_state, Arguments... arguments) const {
      return function != nullptr ? trampoline(function, extra_state, arguments...) : 0;
    }
  };
  using Query = Callback<message::Status&>;
  using Free = Callback<>;
  using Cancel = Callback<bool>;

  GeneralizedRequest(Query query, Free free, Cancel cancel, void* extra_state)
      : query_(query), free_(free), cancel_(cancel), extra_state_(extra_state) {}

  /// Fills the status of a request that is done, and if `last` calls the free function.
  ErrorCode conclude(bool last);
  /// Throws what `conclude` returned.
  [[noreturn]] void throw_failure() const;
  std::string failure() const override;

  // These three throw comm::CallbackError.
  void cancel() override;
  /// MPI_Grequest_complete.
  void declare_complete(message::Progress& progress);
  /// Follows MPI_Request_free.
  void abandon();

  /// Fails if a callback of the wait or test that frees the request is running.
  void check_not_concluding() const;

 private:
  void launch() override;
  void check(const char* callback, ErrorCode code);

  Query query_;
  Free free_;
  Cancel cancel_;
  void* extra_state_;
  const char* last_callback_ = "";
  ErrorCode last_code_ = 0;
  bool given_up_ = false;  ///< By the user, who will not wait for it again.
};

}  // namespace tutti::runtime
