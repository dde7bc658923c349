#include "comm/attributes.hpp"

#include <algorithm>

namespace tutti::comm {

void Keyval::check_suits(OwnerKind owner_kind) const {
  if (owner_kind_ != owner_kind) {
    fail(ErrorClass::keyval, "keyval {} was made for {}, not for {}", handle(),
         plural_of(owner_kind_), plural_of(owner_kind));
  }
}

std::optional<void*> Keyval::copy_value(HandleValue owner, void* value) const {
  if (callbacks_.copying == Copying::never) return std::nullopt;
  if (callbacks_.copying == Copying::as_it_is) return value;
  void* copy = nullptr;
  bool wanted = false;
  const int code = callbacks_.copy_trampoline(callbacks_.copy_function, owner, handle(),
                                              callbacks_.extra_state, value, copy, wanted);
  if (code != 0) {
    throw CallbackError(
        code, fmt::format("the copy callback of keyval {} returned error {}", handle(), code));
  }
  return wanted ? std::optional(copy) : std::nullopt;
}

void Keyval::delete_value(HandleValue owner, void* value) const {
  if (callbacks_.delete_function == nullptr) return;
  const int code = callbacks_.delete_trampoline(callbacks_.delete_function, owner, handle(), value,
                                                callbacks_.extra_state);
  if (code != 0) {
    throw CallbackError(
        code, fmt::format("the delete callback of keyval {} returned error {}", handle(), code));
  }
}

// A callback may change `entries_` and free keyvals. So no pointer to an entry is kept across one,
// and the keyval in hand is held by a reference of its own.

std::optional<void*> Attributes::find(const Keyval& keyval) const {
  keyval.check_suits(owner_kind_);
  for (const Entry& entry : entries_) {
    if (entry.keyval.get() == &keyval) return entry.value;
  }
  return std::nullopt;
}

void Attributes::set(HandleValue owner, const Keyval& keyval, void* value) {
  Ref<const Keyval> held = &keyval;
  erase(owner, keyval);
  // There is still an entry if this call comes from its delete callback, or that set it again.
  forget(keyval);
  entries_.push_back({std::move(held), value});
}

void Attributes::erase(HandleValue owner, const Keyval& keyval) {
  keyval.check_suits(owner_kind_);
  Entry* entry = entry_of(keyval);
  if (entry == nullptr || entry->being_deleted) return;

  const Ref<const Keyval> held = &keyval;
  entry->being_deleted = true;
  try {
    keyval.delete_value(owner, entry->value);
  } catch (...) {
    entry = entry_of(keyval);
    if (entry != nullptr) entry->being_deleted = false;
    throw;
  }
  entry = entry_of(keyval);
  if (entry != nullptr && entry->being_deleted) forget(keyval);
}

void Attributes::clear(HandleValue owner) {
  while (true) {
    const auto newest = std::find_if(entries_.rbegin(), entries_.rend(),
                                     [](const Entry& entry) { return !entry.being_deleted; });
    if (newest == entries_.rend()) return;
    erase(owner, *newest->keyval);
  }
}

void Attributes::copy_from(const Attributes& original, HandleValue original_owner,
                           HandleValue owner) {
  const std::vector<Entry> at_start = original.entries_;
  try {
    for (const Entry& entry : at_start) {
      const std::optional<void*> value = original.find(*entry.keyval);
      if (!value || entry.being_deleted) continue;
      if (const std::optional<void*> copy = entry.keyval->copy_value(original_owner, *value)) {
        entries_.push_back({entry.keyval, *copy});
      }
    }
  } catch (const CallbackError&) {
    discard_copies(owner);
    throw;
  }
}

Attributes::Entry* Attributes::entry_of(const Keyval& keyval) {
  for (Entry& entry : entries_) {
    if (entry.keyval.get() == &keyval) return &entry;
  }
  return nullptr;
}

void Attributes::forget(const Keyval& keyval) {
  std::erase_if(entries_, [&](const Entry& entry) { return entry.keyval.get() == &keyval; });
}

void Attributes::discard_copies(HandleValue owner) {
  while (!entries_.empty()) {
    const Ref<const Keyval> keyval = entries_.back().keyval;
    try {
      erase(owner, *keyval);
    } catch (const CallbackError&) {
      // The user hears of the failed copy, and never gets this owner to try again on.
      forget(*keyval);
    }
  }
}

}  // namespace tutti::comm
