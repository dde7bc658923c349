#pragma once

#include <cstdint>
#include <vector>

#include "base/object.hpp"

namespace tutti {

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
  explicit HandleTable(unsigned kind);
  HandleTable(const HandleTable&) = delete;
  HandleTable& operator=(const HandleTable&) = delete;
  /// Drops the references that the user still holds.
  ~HandleTable();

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
  void withdraw(const Object& object) {
    TUTTI_ASSERT(user_references(object) > 0);
    if (--slot_of(object.handle_).user_references == 0) object.release();
  }

  /// Null if the handle is of another kind, was never given out, or has gone stale.
  Object* find(Handle handle) const {
    const Slot& slot = slots_[handle & mask_];
    return slot.handle == handle ? slot.object : nullptr;
  }

  /// Zero for an object that the user has freed and that only pending operations keep alive.
  std::uint32_t user_references(const Object& object) const {
    return object.table_ == this ? slots_[object.handle_ & mask_].user_references : 0;
  }

  /// The objects that the user holds.
  std::vector<Ref<Object>> held_objects() const;

 private:
  friend class Object;

  struct Slot {
    Object* object = nullptr;
    Handle handle = no_handle;  ///< Of the object, or the next to give out if there is none.
    union {
      std::uint32_t user_references = 0;
      std::uint32_t next_free;
    };
  };
  static constexpr std::uint32_t no_slot = ~0U;

  Slot& slot_of(Handle handle) { return slots_[handle & mask_]; }
  Handle advanced(Handle handle, std::uint32_t step) const {
    return prefix_ | ((handle + step) & (max_objects - 1));
  }
  void assign_handle(const Object& object) {
    reserve();
    Slot& slot = slots_[first_free_];
    first_free_ = slot.next_free;
    slot.object = const_cast<Object*>(&object);
    slot.user_references = 0;
    object.handle_ = slot.handle;
    object.table_ = this;
  }
  void vacate(Handle next_handle);
  void retire(Handle handle) { vacate(advanced(handle, mask_ + 1)); }
  void grow();

  std::vector<Slot> slots_;
  std::uint32_t mask_ = 0;
  std::uint32_t first_free_ = no_slot;
  Handle prefix_;
};

}  // namespace tutti
