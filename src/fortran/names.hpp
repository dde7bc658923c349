#pragma once

// The linker's names for a Fortran procedure. They are made in the assembler, where an alias needs
// no prototype and may be spelled like one of mpi.h's macros. `function` has C linkage, and is
// defined in the same file.

#define TUTTI_ALIAS(function, name) asm(".weak " name "\n.set " name ", " function)

/// With its profiling twin.
#define TUTTI_TWINS(function, name, prefix) \
  TUTTI_ALIAS(function, name);              \
  TUTTI_ALIAS(function, prefix name)

/// Every compiler's spelling.
#define TUTTI_FORTRAN_NAMES(function, lower, upper) \
  TUTTI_TWINS(#function, #lower, "p");              \
  TUTTI_TWINS(#function, #lower "_", "p");          \
  TUTTI_TWINS(#function, #lower "__", "p");         \
  TUTTI_TWINS(#function, #upper, "P")
