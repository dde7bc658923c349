#pragma once

/// Defines `variable` as a Fortran common block. A program's own definition takes its place, so it
/// must be exported and never bound within the library. Compilers align a block for their vectors.
#define TUTTI_COMMON_BLOCK(variable, name) \
  [[gnu::visibility("default"), gnu::aligned(64)]] variable asm(name)
