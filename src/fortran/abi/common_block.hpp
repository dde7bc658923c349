#pragma once

#include <cstddef>

/// Defines a Fortran common block under every compiler's spelling of its name. A program's own
/// definition takes the place of one of these, but `name` in C++ is always this library's.
/// Compilers align a block for their vectors.
#define TUTTI_COMMON_BLOCK(Type, name, upper)           \
  [[gnu::aligned(64)]] Type name asm("own_" #name);     \
  TUTTI_BLOCK_SPELLING(name, name##_bare, #name);       \
  TUTTI_BLOCK_SPELLING(name, name##_once, #name "_");   \
  TUTTI_BLOCK_SPELLING(name, name##_twice, #name "__"); \
  TUTTI_BLOCK_SPELLING(name, name##_upper, upper)

#define TUTTI_BLOCK_SPELLING(name, variable, spelling)                                         \
  [[gnu::visibility("default"), gnu::alias("own_" #name)]] extern decltype(name) variable asm( \
      spelling)

/// A Sentinel that is a whole block, or a member of one.
#define TUTTI_WHOLE(name) Sentinel(&(name), #name)
#define TUTTI_MEMBER(name, member) Sentinel(&(name).member, #name, offsetof(decltype(name), member))
