// A collective's buffer, with the counts, displacements and types that describe its blocks.
#pragma once

#include "harness.h"

/// The fields down to `types` are arguments for MPI calls.
typedef struct {
  void* data;
  int count;
  MPI_Datatype type;
  int* counts;
  int* displacements;
  int* byte_displacements;
  MPI_Count* large_counts;
  MPI_Aint* large_displacements;
  MPI_Aint* large_byte_displacements;
  MPI_Datatype* types;

  int block_count;  ///< Negative if the arguments are garbage.
  int stride;       ///< Words from one element to the next.
  size_t words;
} Blocks;

/// Blocks of `count` elements, one after another.
Blocks even_blocks(int block_count, int count, bool spaced);
/// Blocks in reverse order, with a gap after each.
Blocks uneven_blocks(int block_count, const int* counts, bool spaced);
/// For arguments that the standard calls insignificant: bad counts and handles, unreadable arrays.
Blocks garbage_blocks(void);
/// The same, with MPI_IN_PLACE for the buffer.
Blocks in_place_blocks(void);
void free_blocks(Blocks* blocks);

/// A count near `count` that depends on `key`, and is sometimes zero.
int uneven_count(int count, int key);

uint32_t element_value(int seed, int index);
uint32_t* element_at(const Blocks* blocks, int block, int index);

// These do nothing to garbage.
/// Makes the buffer writable, and all of it untouched.
void clear_blocks(const Blocks* blocks);
void fill_block(const Blocks* blocks, int block, int seed);
/// Makes the buffer read-only until it is next cleared.
void seal_blocks(const Blocks* blocks);
/// Checks a block and marks it untouched again, so that `check_untouched` can check the gaps.
void take_block(const Blocks* blocks, int block, int seed);
void take_element(const Blocks* blocks, int block, int index, uint32_t expected);
void check_untouched(const Blocks* blocks);
