#pragma once

#include <string>
#include <type_traits>

namespace tutti::detail {

/// Joins words and integers. Not fmt, as this code is linked into programs that may have their own.
template <class... Parts>
[[gnu::cold, gnu::noinline]] std::string text(const Parts&... parts) {
  std::string joined;
  const auto add = [&]<class Part>(const Part& part) {
    if constexpr (std::is_integral_v<Part>) {
      joined += std::to_string(part);
    } else {
      joined += part;
    }
  };
  (add(parts), ...);
  return joined;
}

}  // namespace tutti::detail
