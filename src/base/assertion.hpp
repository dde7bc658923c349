#pragma once

namespace tutti {

#ifdef TUTTI_ASSERTIONS
inline constexpr bool assertions_enabled = true;
#else
inline constexpr bool assertions_enabled = false;
#endif

[[noreturn, gnu::cold]] void assertion_failed(const char* condition, const char* file, int line);

}  // namespace tutti

/// States an invariant of Tutti's own code. Checked in debug and sanitizer builds only, so it never
/// stands in for a check of the user's input.
#define TUTTI_ASSERT(condition)                  \
  ((!::tutti::assertions_enabled || (condition)) \
       ? void(0)                                 \
       : ::tutti::assertion_failed(#condition, __FILE__, __LINE__))
