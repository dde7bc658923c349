#pragma once

#include <array>

#include "runtime/rank.hpp"

namespace tutti::front {

class Inspection;

/// The lock and the references that a call lets go of at its end. A call on the fast path has none.
///
/// It is apart from Call because its address goes to cold code, which would force all of Call out
/// of registers and onto the stack.
class Holdings {
 public:
  Holdings() {}  // NOLINT(modernize-use-equals-default): the union would delete a default one.
  Holdings(const Holdings&) = delete;
  Holdings& operator=(const Holdings&) = delete;
  [[gnu::always_inline]] ~Holdings() {
    if (locked_) [[unlikely]] {
      let_go();
    }
  }

  bool is_locked() const { return locked_; }
  /// Does nothing the second time. `call` is the function's name, for the rank's observer.
  void lock(runtime::Rank& rank, const char* call);
  /// Locks, and fails unless MPI is initialised.
  void lock_active(runtime::Rank& rank, const char* call, const void* return_address);
  /// Null unless that has found the rank to have an inspector.
  [[gnu::always_inline]] Inspection* inspection() const {
    return locked_ ? held_.inspection : nullptr;
  }
  /// Follows a step that may have made the rank threaded.
  void renew_lock();
  /// Needs the lock.
  void keep(const Object& object);

 private:
  struct Held {
    Held(runtime::Rank& rank, bool needs_lock)
        : observer(rank.observer()), lock(rank, needs_lock) {}

    platform::Observer* observer;
    runtime::Rank::Lock lock;
    Inspection* inspection = nullptr;          ///< Owned, and deleted under the lock.
    std::array<Ref<const Object>, 6> objects;  ///< More than any function has handle arguments.
    std::size_t count = 0;
  };

  void let_go() noexcept;

  bool locked_ = false;
  // Not a std::optional, all of which GCC fills with zeros in every call.
  union {
    Held held_;  // NOLINT(readability-identifier-naming): private, through the union.
  };
};

}  // namespace tutti::front
