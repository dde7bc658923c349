#include "base/handle_table.hpp"

#include "base/deferred_releases.hpp"
#include "base/error.hpp"

namespace tutti {

void Object::release_shared() const {
  if (std::atomic_ref(references_).fetch_sub(1, std::memory_order_acq_rel) == 1) {
    const_cast<Object*>(this)->expire();
  }
}

void Object::expire() {
  if (table_ != nullptr) {
    DeferredReleases* releases = table_->releases_;
    if (!is_confined_ && releases != nullptr && releases->is_needed()) return releases->add(*this);
    table_->retire(handle_);
  }
  destroy();
}

HandleTable::HandleTable(Handle first, std::uint32_t size)
    : slots_(1), prefix_(first), serial_mask_(size - 1) {
  TUTTI_ASSERT(first >> 28 == lowest_handle >> 28 && (first & serial_mask_) == 0);
  vacate(prefix_);
}

void HandleTable::share(DeferredReleases& releases, bool are_objects_shared) {
  releases_ = &releases;
  are_objects_shared_ = are_objects_shared;
  for (const Slot& slot : slots_) {
    if (slot.object != nullptr && are_objects_shared) slot.object->share();
  }
}

HandleTable::~HandleTable() {
  for (const Ref<Object>& object : held_objects()) object->release();
  // Objects that another table's objects keep alive outlive this one.
  for (const Slot& slot : slots_) {
    if (slot.object != nullptr) slot.object->table_ = nullptr;
  }
}

std::vector<Ref<Object>> HandleTable::held_objects() const {
  std::vector<Ref<Object>> held;
  for (const Slot& slot : slots_) {
    if (slot.object != nullptr && slot.user_references > 0) held.emplace_back(slot.object);
  }
  return held;
}

void HandleTable::vacate(Handle next_handle) {
  Slot& slot = slot_of(next_handle);
  slot.object = nullptr;
  slot.handle = next_handle;
  slot.next_free = 2 * first_free_;
  first_free_ = next_handle & mask_;
}

// Every slot is taken. Each becomes two: its object moves to the one that its handle now selects.
void HandleTable::grow() {
  const std::uint32_t capacity = mask_ + 1;
  if (mask_ == serial_mask_) {
    fail(ErrorClass::no_mem, "{} objects of this kind are alive, which is the limit; free some",
         capacity);
  }
  const std::vector<Slot> old = std::exchange(slots_, std::vector<Slot>(std::size_t{2} * capacity));
  mask_ = 2 * capacity - 1;
  for (const Slot& slot : old) {
    slot_of(slot.handle) = slot;
    vacate(advanced(slot.handle, capacity));
  }
}

}  // namespace tutti
