#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <vector>

#include "base/object.hpp"

namespace tutti {

class DeferredReleases;

/// Names the objects of one kind with 32-bit handles, and refuses a handle whose object is gone.
///
/// A handle is 0x7, four bits of kind and a 24-bit serial number: positive, and above the
/// predefined handles of every ABI. The serial's low bits select a slot, and each reuse of the slot
/// adds the table's capacity, so a look-up is one mask and one comparison, and a stale handle
/// returns only after 2^24 / capacity reuses of its slot.
class HandleTable {
 public:
  static constexpr Handle lowest_handle = 0x7000'0000;
  static constexpr std::uint32_t max_objects = 1U << 24;

  /// `kind` is below 16, and differs between the tables of a rank.
  explicit HandleTable(unsigned kind) : HandleTable(lowest_handle | kind << 24, max_objects) {}
  /// For a smaller range of handles. Its size is a power of two that divides `first`.
  HandleTable(Handle first, std::uint32_t size);
  HandleTable(const HandleTable&) = delete;
  HandleTable& operator=(const HandleTable&) = delete;
  /// Drops the references that the user still holds.
  ~HandleTable();

  /// Whether `reserve` would fail, as every handle of the range is in use.
  bool is_full() const { return first_free_ == no_slot && mask_ == serial_mask_; }
  bool has_free_slot() const { return first_free_ != no_slot; }
  /// Makes sure that the next `publish` cannot fail.
  void reserve() {
    if (first_free_ == no_slot) [[unlikely]] {
      grow();
    }
  }

  /// Gives the user one more reference to `object`, under the handle that it has or a new one.
  Handle publish(const Object& object) {
    if (object.table_ == nullptr) assign_handle(object);
    TUTTI_ASSERT(object.table_ == this);
    if (slot_of(object.handle_).user_references++ == 0) object.retain();
    return object.handle_;
  }

  /// Takes one of the user's references back. The handle stays valid until the object dies, as a
  /// pending operation may pass it to a callback.
  static void withdraw(const Object& object) {
    TUTTI_ASSERT(user_references(object) > 0);
    if (--object.table_->slot_of(object.handle_).user_references == 0) object.release();
  }

  /// Makes the object's handle stale and gives it another, as if a new one had been published.
  [[gnu::always_inline]] void rename(const Object& object, Handle old) {
    TUTTI_ASSERT(object.table_ == this && object.handle_ == old);
    slot_of(old).handle = object.handle_ = advanced(old, mask_ + 1);
  }
  static HandleTable& of(const Object& published) { return *published.table_; }

  /// Null if the handle is of another kind, was never given out, or has gone stale.
  Object* find(Handle handle) const {
    const Slot& slot = slots_[handle & mask_];
    return slot.handle == handle ? slot.object : nullptr;
  }

  /// The same, but null unless the user has exactly one reference, as to a request.
  [[gnu::always_inline]] Object* find_held_once(std::uintptr_t bits) const {
    static_assert(std::endian::native == std::endian::little);
    const Slot& slot = slots_[bits & mask_];
    std::uint64_t handle_and_references = 0;
    std::memcpy(&handle_and_references,
                reinterpret_cast<const std::byte*>(&slot) + offsetof(Slot, handle),
                sizeof handle_and_references);
    if (handle_and_references != (bits | std::uint64_t{1} << 32)) return nullptr;
    if (slot.object == nullptr) __builtin_unreachable();
    return slot.object;
  }

  /// Zero for an object that the user has freed and that only pending operations keep alive.
  static std::uint32_t user_references(const Object& object) {
    return object.table_ != nullptr ? object.table_->slot_of(object.handle_).user_references : 0;
  }

  /// From now on threads on different endpoints read the table at once, so `releases` may put off
  /// the end of an object. With `are_objects_shared`, they also count references at once.
  void share(DeferredReleases& releases, bool are_objects_shared);

  /// The objects that the user holds.
  std::vector<Ref<Object>> held_objects() const;

 private:
  friend class Object;

  struct Slot {
    Object* object = nullptr;
    Handle handle = no_handle;  ///< Of the object, or the next to give out if there is none.
    union {
      std::uint32_t user_references = 0;
      std::uint32_t next_free;  ///< Doubled, so that it is never taken for one reference.
    };
  };
  static constexpr std::uint32_t no_slot = ~0U / 2;

  Slot& slot_of(Handle handle) { return slots_[handle & mask_]; }
  Handle advanced(Handle handle, std::uint32_t step) const {
    return prefix_ | ((handle + step) & serial_mask_);
  }
  void assign_handle(const Object& object) {
    reserve();
    Slot& slot = slots_[first_free_];
    first_free_ = slot.next_free / 2;
    slot.object = const_cast<Object*>(&object);
    slot.user_references = 0;
    object.handle_ = slot.handle;
    object.table_ = this;
    if (are_objects_shared_) object.share();
  }
  void vacate(Handle next_handle);
  void retire(Handle handle) { vacate(advanced(handle, mask_ + 1)); }
  void grow();

  std::vector<Slot> slots_;
  std::uint32_t mask_ = 0;
  std::uint32_t first_free_ = no_slot;
  Handle prefix_;
  std::uint32_t serial_mask_;
  bool are_objects_shared_ = false;
  DeferredReleases* releases_ = nullptr;
};

}  // namespace tutti
