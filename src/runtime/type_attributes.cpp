#include "runtime/type_attributes.hpp"

#include <vector>

#include "runtime/registry.hpp"

namespace tutti::runtime {

using datatype::Datatype;

Ref<TypeAttributes::Entry> TypeAttributes::find(const Datatype& type) const {
  const auto found = entries_.find(&type);
  return found == entries_.end() ? nullptr : found->second;
}

Ref<TypeAttributes::Entry> TypeAttributes::find_or_add(const Datatype& type) {
  if (Ref<Entry> entry = find(type)) return entry;
  return entries_.emplace(&type, make_ref<Entry>(type)).first->second;
}

void TypeAttributes::copy(const Datatype& original, const Datatype& duplicate) {
  const Ref<Entry> from = find(original);
  if (!from) return;
  const Ref<Entry> to = find_or_add(duplicate);
  try {
    to->attributes.copy_from(from->attributes, name_of(original), name_of(duplicate));
  } catch (...) {
    entries_.erase(&duplicate);
    throw;
  }
}

void TypeAttributes::clear(const Datatype& type) {
  const Ref<Entry> entry = find(type);
  if (!entry) return;
  entry->attributes.clear(name_of(type));
  entries_.erase(&type);
}

void TypeAttributes::clear_predefined() {
  // Callbacks may change the map.
  std::vector<const Datatype*> types;
  for (const auto& [type, entry] : entries_) {
    if (type->predefined()) types.push_back(type);
  }
  for (const Datatype* type : types) clear(*type);
}

}  // namespace tutti::runtime
