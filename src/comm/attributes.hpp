#pragma once

#include <optional>
#include <vector>

#include "base/object.hpp"
#include "comm/callback.hpp"

namespace tutti::comm {

/// A key for attributes. It lives, and keeps its handle, while any attribute uses it.
class Keyval final : public Object {
 public:
  enum class Copying : std::uint8_t {
    never,     ///< MPI_COMM_NULL_COPY_FN
    as_it_is,  ///< MPI_COMM_DUP_FN
    by_user,
  };

  /// Trampolines call the user's function and return its code, where zero is success.
  using CopyTrampoline = int (*)(UserFunction function, HandleValue owner, Handle keyval,
                                 void* extra_state, void* value, void*& copy, bool& wanted);
  using DeleteTrampoline = int (*)(UserFunction function, HandleValue owner, Handle keyval,
                                   void* value, void* extra_state);

  struct Callbacks {
    Copying copying = Copying::never;
    UserFunction copy_function = nullptr;  ///< Read only for `by_user`.
    CopyTrampoline copy_trampoline = nullptr;
    UserFunction delete_function = nullptr;  ///< Null for MPI_COMM_NULL_DELETE_FN.
    DeleteTrampoline delete_trampoline = nullptr;
    void* extra_state = nullptr;
  };

  Keyval(OwnerKind owner_kind, const Callbacks& callbacks)
      : owner_kind_(owner_kind), callbacks_(callbacks) {}

  /// Fails with ErrorClass::keyval if the key was made for another kind of owner.
  void check_suits(OwnerKind owner_kind) const;

  /// The value for a duplicate of `owner`, if it gets one. Both throw CallbackError.
  std::optional<void*> copy_value(HandleValue owner, void* value) const;
  void delete_value(HandleValue owner, void* value) const;

 private:
  OwnerKind owner_kind_;
  Callbacks callbacks_;
};

/// The values that the user has attached to one object.
///
/// Callbacks may make any MPI call, even on these attributes, so the caller holds a reference to
/// the owner meanwhile. If a delete callback fails, its attribute stays and CallbackError is
/// thrown. The destructor calls no callback: `clear` does, when the user frees the owner.
class Attributes {
 public:
  explicit Attributes(OwnerKind owner_kind) : owner_kind_(owner_kind) {}

  bool empty() const { return entries_.empty(); }

  std::optional<void*> find(const Keyval& keyval) const;
  /// Deletes the key's old value first.
  void set(HandleValue owner, const Keyval& keyval, void* value);
  /// Does nothing if the key has no value.
  void erase(HandleValue owner, const Keyval& keyval);
  /// Deletes the values, last set first.
  void clear(HandleValue owner);

  /// Fills a new duplicate's attributes. If a copy callback fails, the copies made so far are
  /// deleted again, and CallbackError is thrown.
  void copy_from(const Attributes& original, HandleValue original_owner, HandleValue owner);

 private:
  struct Entry {
    Ref<const Keyval> keyval;
    void* value = nullptr;
    bool being_deleted = false;  ///< Its callback is running, and must not be called again.
  };

  Entry* entry_of(const Keyval& keyval);
  void forget(const Keyval& keyval);
  void discard_copies(HandleValue owner);

  std::vector<Entry> entries_;  ///< In the order of setting. There are rarely more than a few.
  OwnerKind owner_kind_;
};

}  // namespace tutti::comm
