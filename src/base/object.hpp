#pragma once

#include <atomic>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "base/assertion.hpp"

namespace tutti {

/// The user's name for an object: see HandleTable.
using Handle = std::uint32_t;
inline constexpr Handle no_handle = 0;

class HandleTable;

/// What the user can hold a handle to. It lives while the user or a pending operation refers to it.
/// Unless it is shared, the count is not atomic: the lock of the object's endpoint covers it.
class Object {
 public:
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;

  void retain() const {
    if (!is_shared_) [[likely]] {
      return retain_unshared();
    }
    std::atomic_ref(references_).fetch_add(1, std::memory_order_relaxed);
  }
  void release() const {
    if (!is_shared_) [[likely]] {
      return release_unshared();
    }
    release_shared();
  }
  /// Lets threads on different endpoints count references at once. It needs the rank's lock.
  void share() const { is_shared_ = true; }
  /// Whether it and its table belong to one endpoint, whose lock is enough to use and destroy it.
  bool is_confined() const { return is_confined_; }
  void confine() { is_confined_ = true; }

  /// `no_handle` until a HandleTable publishes the object.
  Handle handle() const { return handle_; }

 protected:
  Object() = default;
  virtual ~Object() = default;

  /// Overridden by objects that come from a pool.
  virtual void destroy() { delete this; }

  // For the kinds that are never shared.
  void retain_unshared() const { ++references_; }
  void release_unshared() const {
    TUTTI_ASSERT(references_ > 0);
    if (--references_ == 0) const_cast<Object*>(this)->expire();
  }

 private:
  friend class HandleTable;

  void release_shared() const;
  void expire();

  mutable std::uint32_t references_ = 0;
  mutable Handle handle_ = no_handle;
  mutable HandleTable* table_ = nullptr;
  mutable bool is_shared_ = false;
  bool is_confined_ = false;
};

/// A counted reference to an Object.
template <class T>
class Ref {
 public:
  Ref() = default;
  Ref(T* object) : object_(object) {
    if (object_ != nullptr) object_->retain();
  }
  Ref(const Ref& other) : Ref(other.object_) {}
  Ref(Ref&& other) noexcept : object_(std::exchange(other.object_, nullptr)) {}
  template <class U>
    requires std::is_convertible_v<U*, T*>
  Ref(const Ref<U>& other) : Ref(other.get()) {}
  Ref& operator=(Ref other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~Ref() {
    if (object_ != nullptr) object_->release();
  }

  T* get() const { return object_; }
  T& operator*() const { return *object_; }
  T* operator->() const { return object_; }
  explicit operator bool() const { return object_ != nullptr; }

 private:
  T* object_ = nullptr;
};

template <class T, class... Arguments>
Ref<T> make_ref(Arguments&&... arguments) {
  return Ref<T>(new T(std::forward<Arguments>(arguments)...));
}

}  // namespace tutti
