#pragma once

#include <cstdint>
#include <string_view>

#include "collective/execution.hpp"
#include "front/holdings.hpp"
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

// The cold halves of Call. They take plain values, so that the fast path builds nothing for them.

/// Hands the exception that is being handled to the error handler, and returns its code.
[[gnu::cold]] runtime::ErrorCode report_exception(runtime::Rank& rank, Holdings& holdings,
                                                  const char* call, const comm::ErrorOwner* owner);
/// The same, for a call that holds no lock.
[[gnu::cold]] runtime::ErrorCode report_exception(runtime::Rank& rank, const char* call);
[[noreturn, gnu::cold]] void refuse_handle(const runtime::KindInfo& kind, const char* name,
                                           std::uintptr_t bits, std::uintptr_t row);
/// The same, unless the user has freed the object and it lives on, as in a communicator.
[[gnu::cold]] Object& find_freed(const Leniency& leniency, const HandleTable& table,
                                 const runtime::KindInfo& kind, const char* name, Token token);
[[noreturn, gnu::cold]] void refuse_pending(const char* name, std::uintptr_t bits);
[[noreturn, gnu::cold]] void refuse_sides(const char* name, std::uintptr_t bits, bool wants_inter);
[[noreturn, gnu::cold]] void refuse_free(const runtime::KindInfo& kind, const char* name,
                                         const Object& object, bool predefined);
[[noreturn, gnu::cold]] void refuse_rank(ErrorClass error_class, const char* name, int rank,
                                         const Communicator& communicator);
/// For a communicator that is not on the endpoint that the call has locked, or had in mind.
runtime::EndpointHandles& move_to_communicator(runtime::Rank& rank, Holdings& holdings,
                                               std::uintptr_t bits);
/// For a request that is not confined to that endpoint.
Request* find_any_request(runtime::Rank& rank, Holdings& holdings, std::uintptr_t bits);
[[gnu::cold]] void reserve_request_handle(runtime::EndpointHandles& handles);
/// `confining` is null for a request that needs the rank's lock.
Handle publish_request(runtime::Rank& rank, Holdings& holdings, runtime::EndpointHandles* confining,
                       Request& request);
/// As the functions of Inspection, whose header includes this one.
[[gnu::cold]] void inspect_freeing(Inspection& inspection, const Request& request);
[[gnu::cold]] void inspect_freeing(Inspection& inspection, const Communicator& communicator);
[[gnu::cold]] void inspect_freeing(Inspection& inspection, const Datatype& type);
[[gnu::cold]] void inspect_collective(Inspection& inspection, Form form, collective::Kind kind,
                                      Communicator& comm);
/// For a rank that has tools.
[[gnu::cold]] void announce_communicator(runtime::Rank& rank, const Communicator& made);

/// One call of an MPI function, in all that does not depend on the ABI: it takes a lock,
/// finds objects by their handles, and knows whose error handler hears of a failure.
class Call {
 public:
  Call(runtime::Rank& rank, const char* name, Holdings& holdings)
      : rank_(rank), name_(name), holdings_(holdings) {}
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call() = default;

  /// For an entry point that has handed the call on, with its return address.
  void set_caller(const void* caller) { caller_ = caller; }
  /// Fails unless MPI is initialised. Only an entry point calls it, for the return address.
  [[gnu::always_inline]] void enter() {
    if (!rank_.is_active_and_unshared()) [[unlikely]] {
      lock_active();
    }
  }
  /// The same, for a call that stays on one endpoint. `guess()` gives the handles of that one, and
  /// if it is wrong, the call trades its lock for the rank's.
  template <class Guess>
  [[gnu::always_inline]] void enter_endpoint(Guess guess) {
    is_confined_ = true;
    if (rank_.is_active_and_unshared()) [[likely]] {
      return;
    }
    if (rank_.has_endpoint_locks()) {
      handles_ = &guess();
      holdings_.lock_endpoint(handles_->endpoint->lock());
    } else {
      lock_active();
    }
  }
  /// Whether a call that only reads a predefined object may do so with no lock.
  [[gnu::always_inline]] bool may_query() const {
    return rank_.is_active_and_unshared() || rank_.has_endpoint_locks();
  }
  void enter_anytime() { holdings_.lock(rank_, name_); }
  /// Follows a step that may have made the rank threaded.
  void renew_lock() { holdings_.renew_lock(); }

  /// Null unless the job is checked or recorded.
  [[gnu::always_inline]] Inspection* inspection() const { return holdings_.inspection(); }

  /// Precedes a collective whose arguments are not compared, so that its place in the order is.
  [[gnu::always_inline]] void begin_collective(collective::Kind kind, Communicator& comm,
                                               Form form = Form::blocking) const {
    if (inspection() != nullptr) [[unlikely]] {
      inspect_collective(*inspection(), form, kind, comm);
    }
  }

  runtime::Rank& rank() const { return rank_; }
  /// That of the call's communicator or message. Any endpoint can wait for a request.
  message::Endpoint& endpoint() const { return *handles_->endpoint; }
  runtime::EndpointHandles& handles() const { return *handles_; }
  const Leniency& leniency() const { return rank_.leniency(); }
  std::string_view name() const { return name_; }
  /// Whether this is the `_c` twin.
  bool is_large() const { return name().ends_with("_c"); }

  /// Null for a null handle, and for one that names no object.
  template <class T>
  [[gnu::always_inline]] T* find(Token token) const {
    if constexpr (std::is_same_v<T, Request>) {
      return find_request(token.bits);
    } else if constexpr (std::is_same_v<T, message::MatchedMessage>) {
      handles_ = &rank_.handles_at(runtime::EndpointHandles::index_in(token.bits));
      return handles_->messages.find(token.bits);
    } else {
      constexpr bool suits_endpoint_lock =
          std::is_same_v<T, Communicator> || std::is_same_v<T, Datatype> ||
          std::is_same_v<T, Operation> || std::is_same_v<T, rma::Window>;
      if (!suits_endpoint_lock && is_confined_) holdings_.upgrade();
      constexpr unsigned rows = runtime::Registry<T>::rows;
      if (rows > 1 && token.row < rows) [[likely]] {
        return rank_.predefined<T>(token.row);
      }
      T* found = rank_.registry<T>().find(token.bits);
      if constexpr (std::is_same_v<T, Communicator>) {
        if (found != nullptr && &found->endpoint() != handles_->endpoint) [[unlikely]] {
          handles_ = &move_to_communicator(rank_, holdings_, token.bits);
          return rank_.registry<T>().find(token.bits);
        }
      }
      return found;
    }
  }

  /// Makes sure that `publish_request` cannot fail.
  [[gnu::always_inline]] void reserve_request() {
    runtime::EndpointHandles& handles = is_confined_ ? *handles_ : rank_.first_handles();
    if (!handles.requests.table().has_free_slot()) [[unlikely]] {
      reserve_request_handle(handles);
    }
  }
  /// Gives the user a reference to a new request. Null gives `null_row`.
  [[gnu::always_inline]] Handle publish_request(const Ref<Request>& request) {
    if (!request) return runtime::null_row;
    return front::publish_request(rank_, holdings_, is_confined_ ? handles_ : nullptr, *request);
  }

  /// The object lives to the end of the call, even if another thread frees it.
  template <class T>
  [[gnu::always_inline]] T& object(Named<Token> handle) {
    const auto [bits, row] = handle.value;
    T* found = find<T>({bits, row});
    if constexpr (std::is_same_v<T, Group> || std::is_same_v<T, comm::ErrorHandler>) {
      if (found == nullptr) {
        found = &static_cast<T&>(find_freed(leniency(), rank_.registry<T>().table(),
                                            runtime::kind_of<T>, handle.name, {bits, row}));
      }
    } else if (found == nullptr) {
      refuse_handle(runtime::kind_of<T>, handle.name, bits, row);
    }
    if (row >= runtime::Registry<T>::rows && holdings_.is_locked()) [[unlikely]] {
      holdings_.keep(*found);
    }
    return *found;
  }

  /// The first communicator of a call decides its error handler.
  [[gnu::always_inline]] Communicator& communicator(Named<Token> handle) {
    auto& found = object<Communicator>(handle);
    if (owner_ == nullptr) owner_ = &found;
    if (handle.value.row >= runtime::Registry<Communicator>::rows && found.is_pending()) {
      refuse_pending(handle.name, handle.value.bits);
    }
    return found;
  }
  /// The same, but fails unless it is an intercommunicator, or unless it is not.
  [[gnu::always_inline]] Communicator& sided(Named<Token> handle, bool inter) {
    Communicator& found = communicator(handle);
    if (found.is_inter() != inter) refuse_sides(handle.name, handle.value.bits, inter);
    return found;
  }
  /// For a query that the standard allows only once the MPI_Comm_idup of `comm` has completed.
  void check_early_query(const Communicator& comm, const char* name) const {
    if (!comm.is_pending()) return;
    leniency().tolerate(Habit::querying_pending_communicator, ErrorClass::comm,
                        "{} is a communicator whose MPI_Comm_idup has not completed", name);
  }
  /// That first communicator, in a call that has no other ErrorOwner.
  const Communicator& communicator() const { return *static_cast<const Communicator*>(owner_); }

  /// Sends errors to an ErrorOwner, such as that of a request or a message. Null for none.
  void report_to(const Object* owner) { owner_ = static_cast<const comm::ErrorOwner*>(owner); }
  /// The same, for one that could otherwise be gone by the end of the call.
  [[gnu::always_inline]] void keep_and_report_to(const Object* owner) {
    holdings_.lock(rank_, name_);
    if (owner != nullptr) holdings_.keep(*owner);
    report_to(owner);
  }

  /// Does nothing if the call has an ErrorOwner already, or the group has no session.
  void report_to_session_of(const Group& group);

  /// Fails unless the user holds a reference to free. `name` is the argument's.
  template <class T>
  void check_freeable(const T& object, const char* name) const {
    if (!runtime::Registry<T>::is_held(object)) {
      refuse_free(runtime::kind_of<T>, name, object, rank_.registry<T>().is_predefined(object));
    }
  }
  /// Takes the user's reference back. The object lives on while operations use it.
  template <class T>
  void free(const T& object, const char* name) {
    if constexpr (std::is_same_v<T, comm::Keyval> || std::is_same_v<T, Group> ||
                  std::is_same_v<T, comm::ErrorHandler>) {
      // Libraries free a key in its delete callback, which runs once for each of its attributes.
      // The other two have passed `find_freed`.
      if (!runtime::Registry<T>::is_held(object)) return;
    }
    check_freeable(object, name);
    if constexpr (std::is_same_v<T, Request> || std::is_same_v<T, Communicator> ||
                  std::is_same_v<T, Datatype>) {
      if (inspection() != nullptr) [[unlikely]] {
        inspect_freeing(*inspection(), object);
      }
    }
    runtime::Registry<T>::withdraw(object);
  }

 protected:
  [[gnu::always_inline]] runtime::ErrorCode report() const {
    return report_exception(rank_, holdings_, name_, owner_);
  }

 private:
  [[gnu::always_inline]] void lock_active() {
    holdings_.lock_active(rank_, name_, caller_ != nullptr ? caller_ : __builtin_return_address(0));
  }
  [[gnu::always_inline]] Request* find_request(std::uintptr_t bits) const {
    auto* request = static_cast<Request*>(handles_->requests.table().find_held_once(bits));
    if (request != nullptr && request->is_confined()) [[likely]] {
      return request;
    }
    handles_ = &rank_.first_handles();
    return find_any_request(rank_, holdings_, bits);
  }

  runtime::Rank& rank_;
  const char* name_;
  Holdings& holdings_;
  const void* caller_ = nullptr;
  const comm::ErrorOwner* owner_ = nullptr;
  mutable runtime::EndpointHandles* handles_ = &rank_.first_handles();
  bool is_confined_ = false;  ///< Whether it has entered by `enter_endpoint`.
};

}  // namespace tutti::front
