#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/object.hpp"

namespace tutti::comm {

/// Keys with values, in the order in which the keys were first set. The limits on their lengths
/// differ between ABIs, so the front end checks those.
class Info final : public Object {
 public:
  int size() const { return static_cast<int>(entries_.size()); }
  /// The views last until the next change.
  std::optional<std::string_view> find(std::string_view key) const;
  /// Fails with ErrorClass::arg if there is no such key.
  std::string_view key_at(int index) const;

  void set(std::string_view key, std::string_view value);
  /// Fails with ErrorClass::info_nokey if the key is not set.
  void erase(std::string_view key);

  Ref<Info> clone() const;

 private:
  struct Entry {
    std::string key;
    std::string value;
  };

  std::vector<Entry> entries_;
};

/// Unlike std::tolower, whatever the program's locale is.
constexpr char to_lower(char letter) {
  return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
}
bool equal_ignoring_case(std::string_view first, std::string_view second);

}  // namespace tutti::comm
