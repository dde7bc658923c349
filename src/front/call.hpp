#pragma once

#include <array>
#include <optional>
#include <string>

#include "collective/execution.hpp"
#include "front/named.hpp"
#include "runtime/rank.hpp"

namespace tutti::front {

using collective::Form;
using comm::Communicator;
using datatype::Datatype;
using group::Group;
using message::Request;
using op::Operation;
using runtime::Token;

/// One call of an MPI function, in all that does not depend on the ABI: it holds the rank's lock,
/// finds objects by their handles, and knows whose error handler hears of a failure.
class Call {
 public:
  Call(runtime::Rank& rank, const char* name) : rank_(rank), name_(name) {}
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call() = default;

  /// Fails unless MPI is initialised.
  [[gnu::always_inline]] void enter() {
    if (!rank_.is_active_and_unshared()) [[unlikely]] {
      enter_with_lock();
    }
  }
  void enter_anytime();

  /// Hands the exception that is being handled to the error handler, and returns its code.
  [[gnu::cold]] runtime::ErrorCode report_exception();

  runtime::Rank& rank() const { return rank_; }
  message::Endpoint& endpoint() const { return rank_.endpoint(); }
  std::string_view name() const { return name_; }
  /// Whether this is the `_c` twin.
  bool is_large() const { return name().ends_with("_c"); }

  /// Null for a null handle, and for one that names no object.
  template <class T>
  [[gnu::always_inline]] T* find(Token token) const {
    if (token.row < runtime::Registry<T>::rows) return rank_.predefined<T>(token.row);
    return rank_.registry<T>().find(token.bits);
  }

  /// Another thread may free the object as soon as this one waits.
  template <class T>
  [[gnu::always_inline]] T& find_or_fail(Named<Token> handle) const {
    T* object = find<T>(handle.value);
    if (object == nullptr) refuse_handle(runtime::kind_of<T>, handle.value, handle.name);
    return *object;
  }

  /// The object lives to the end of the call, whatever other threads do.
  template <class T>
  [[gnu::always_inline]] T& object(Named<Token> handle) {
    T& found = find_or_fail<T>(handle);
    if (handle.value.row >= runtime::Registry<T>::rows && holdings_) [[unlikely]] {
      keep(found);
    }
    return found;
  }

  /// The first communicator of a call decides its error handler.
  [[gnu::always_inline]] Communicator& communicator(Named<Token> handle) {
    auto& found = object<Communicator>(handle);
    if (communicator_ == nullptr) communicator_ = &found;
    if (handle.value.row >= runtime::Registry<Communicator>::rows && found.is_pending()) {
      refuse_pending(handle.value, handle.name);
    }
    return found;
  }
  /// The same, but fails unless it is an intercommunicator, or unless it is not.
  Communicator& sided(Named<Token> handle, bool inter);
  /// That first communicator.
  const Communicator& communicator() const { return *communicator_; }

  /// Sends errors to the communicator of a request or a message, if it has one.
  void report_to(const Object* owner) { communicator_ = static_cast<const Communicator*>(owner); }
  /// The same, for one that may be gone by the end of the call.
  [[gnu::cold]] void keep_and_report_to(const Object* owner);

  /// Fails unless the user holds a reference to free. `name` is the argument's.
  template <class T>
  void check_freeable(const T& object, const char* name) const {
    if (!rank_.registry<T>().is_held(object)) {
      refuse_free(runtime::kind_of<T>, rank_.registry<T>().is_predefined(object), object, name);
    }
  }
  /// Takes the user's reference back. The object lives on while operations use it.
  template <class T>
  void free(const T& object, const char* name) {
    check_freeable(object, name);
    rank_.registry<T>().withdraw(object);
  }

  [[noreturn, gnu::cold]] static void refuse_handle(const runtime::KindInfo& kind, Token token,
                                                    const char* name);
  /// For a rank that is not in the call's communicator.
  [[noreturn, gnu::cold]] void refuse_rank(ErrorClass error_class, const char* name,
                                           int rank) const;

 private:
  /// What only calls under a lock, and calls that fail, have to let go of at their end.
  struct Holdings {
    explicit Holdings(runtime::Rank& rank);
    Holdings(const Holdings&) = delete;
    Holdings& operator=(const Holdings&) = delete;
    ~Holdings();

    runtime::Rank::Lock lock;
    std::array<Ref<const Object>, 6> objects;  ///< More than any function has handle arguments.
    std::size_t count = 0;
  };

  void enter_with_lock();
  void keep(const Object& object);
  [[noreturn, gnu::cold]] static void refuse_pending(Token token, const char* name);
  [[noreturn, gnu::cold]] static void refuse_free(const runtime::KindInfo& kind, bool predefined,
                                                  const Object& object, const char* name);

  runtime::Rank& rank_;
  const char* name_;
  const Communicator* communicator_ = nullptr;
  std::optional<Holdings> holdings_;
};

/// For a message: the communicator's name, or "the communicator".
std::string_view description_of(const Communicator& communicator);

}  // namespace tutti::front
