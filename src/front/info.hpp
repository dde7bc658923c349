#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include "front/call.hpp"

namespace tutti::front {

using comm::Info;

inline Ref<Info> info_create(Call& /*call*/) { return make_ref<Info>(); }
Ref<Info> info_create_env(Call& call, int word_count, char** words);
inline Ref<Info> info_dup(Call& /*call*/, const Info& info) { return info.clone(); }
inline void info_free(Call& call, const Info& info) { call.free(info, "info"); }

inline void info_set(Call& /*call*/, Info& info, std::string_view key, std::string_view value) {
  info.set(key, value);
}
inline void info_delete(Call& /*call*/, Info& info, std::string_view key) { info.erase(key); }
inline int info_get_nkeys(Call& /*call*/, const Info& info) { return info.size(); }
inline void info_get_nthkey(Call& /*call*/, const Info& info, int index, std::span<char> key) {
  copy_text(info.key_at(index), key);
}

// The last result of each says whether the key is set. If it is not, nothing else changes.

/// `room` counts the terminating zero, and so does the length that is returned.
std::pair<int, bool> info_get_string(Call& call, const Info& info, std::string_view key, int room,
                                     Named<char*> value);
std::pair<std::optional<int>, bool> info_get_valuelen(Call& call, const Info& info,
                                                      std::string_view key);
/// `length` does not count the terminating zero.
bool info_get(Call& call, const Info& info, std::string_view key, int length, Named<char*> value);

}  // namespace tutti::front
