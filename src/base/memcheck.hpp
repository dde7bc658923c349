#pragma once

#include <cstddef>

#if __has_include(<valgrind/memcheck.h>)
#include <valgrind/memcheck.h>
#endif

// Valgrind's Memcheck sees only this process's stores. Memory that another process or a network
// card writes keeps whatever state it had, and a program may send bytes that it never set.

namespace tutti {

/// Tells Memcheck that the bytes are initialised. False if the process does not run under it.
inline bool mark_initialised([[maybe_unused]] const void* start,
                             [[maybe_unused]] std::size_t bytes) {
#ifdef VALGRIND_MAKE_MEM_DEFINED
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return VALGRIND_MAKE_MEM_DEFINED(start, bytes) != 0;
#else
  return false;
#endif
}

inline bool is_under_memcheck() { return mark_initialised(nullptr, 0); }

}  // namespace tutti
