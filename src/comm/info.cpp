#include "comm/info.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace tutti::comm {

std::optional<std::string_view> Info::find(std::string_view key) const {
  const auto entry = std::ranges::find(entries_, key, &Entry::key);
  if (entry == entries_.end()) return std::nullopt;
  return entry->value;
}

std::string_view Info::key_at(int index) const {
  if (index < 0 || index >= size()) {
    fail(ErrorClass::arg, "n is {}, but the info has {} keys", index, size());
  }
  return entries_[static_cast<std::size_t>(index)].key;
}

void Info::set(std::string_view key, std::string_view value) {
  const auto entry = std::ranges::find(entries_, key, &Entry::key);
  if (entry == entries_.end()) {
    entries_.push_back({std::string(key), std::string(value)});
  } else {
    entry->value = value;
  }
}

void Info::erase(std::string_view key) {
  const auto entry = std::ranges::find(entries_, key, &Entry::key);
  if (entry == entries_.end()) {
    fail(ErrorClass::info_nokey, "key is \"{}\", which the info does not have", key);
  }
  entries_.erase(entry);
}

Ref<Info> Info::clone() const {
  Ref<Info> copy = make_ref<Info>();
  copy->entries_ = entries_;
  return copy;
}

bool equal_ignoring_case(std::string_view first, std::string_view second) {
  return std::ranges::equal(first, second, {}, to_lower, to_lower);
}

}  // namespace tutti::comm
