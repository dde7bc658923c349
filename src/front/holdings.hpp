#pragma once

#include <array>
#include <cstdint>

#include "runtime/rank.hpp"

namespace tutti::front {

class Inspection;

/// The lock and the references that a call lets go of at its end. Below MPI_THREAD_MULTIPLE, a call
/// on the fast path has none.
///
/// It is apart from Call because its address goes to cold code, which would force all of Call out
/// of registers and onto the stack.
class Holdings {
 public:
  Holdings() {}  // NOLINT(modernize-use-equals-default): the union would delete a default one.
  Holdings(const Holdings&) = delete;
  Holdings& operator=(const Holdings&) = delete;
  [[gnu::always_inline]] ~Holdings() {
    if (scope_ == Scope::none) [[likely]] {
      return;
    }
    scope_ == Scope::endpoint&& count_ == 0 ? endpoint_->unlock() : let_go();
  }

  bool is_locked() const { return scope_ != Scope::none; }
  [[gnu::always_inline]] void lock_endpoint(message::EndpointLock& endpoint) {
    endpoint.lock();
    endpoint_ = &endpoint;
    count_ = 0;
    scope_ = Scope::endpoint;
  }
  /// Trades an endpoint's lock, if that is what it holds, for the rank's.
  void upgrade();
  /// Locks the rank, unless that is done. `call` is the function's name, for the rank's observer.
  void lock(runtime::Rank& rank, const char* call);
  /// Locks the rank, and fails unless MPI is initialised.
  void lock_active(runtime::Rank& rank, const char* call, const void* return_address);
  /// Null unless that has found the rank to have an inspector.
  [[gnu::always_inline]] Inspection* inspection() const {
    return scope_ == Scope::rank ? held_.inspection : nullptr;
  }
  /// Follows a step that may have made the rank threaded.
  void renew_lock();
  /// Needs a lock.
  void keep(const Object& object) {
    TUTTI_ASSERT(is_locked() && count_ < objects_.size());
    object.retain();
    objects_[count_++] = &object;
  }

 private:
  enum class Scope : std::uint8_t { none, endpoint, rank };

  struct Held {
    Held(runtime::Rank& rank, bool needs_lock)
        : observer(rank.observer()), lock(rank, needs_lock) {}

    platform::Observer* observer;
    runtime::Rank::Lock lock;
    Inspection* inspection = nullptr;  ///< Owned, and deleted under the lock.
  };

  void let_go() noexcept;

  // All but the first are set only with a lock, since every call pays for what is set here.
  Scope scope_ = Scope::none;
  std::uint8_t count_;
  std::array<const Object*, 6> objects_;  ///< More than any function has handle arguments.
  union {
    // NOLINTBEGIN(readability-identifier-naming): private, through the union.
    message::EndpointLock* endpoint_;
    Held held_;
    // NOLINTEND(readability-identifier-naming)
  };
};

}  // namespace tutti::front
