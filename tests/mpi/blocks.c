#include "blocks.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "buffers.h"

static const uint32_t untouched_word = untouched_byte * 0x01010101U;

static size_t bytes_of(const Blocks* blocks) { return blocks->words * sizeof(uint32_t); }

static Blocks new_blocks(int block_count, bool spaced) {
  Blocks blocks = {.type = MPI_UINT32_T, .block_count = block_count, .stride = spaced ? 2 : 1};
  if (spaced) {
    MPI_Type_create_resized(MPI_UINT32_T, 0, 2 * sizeof(uint32_t), &blocks.type);
    MPI_Type_commit(&blocks.type);
  }
  blocks.counts = calloc(max_ranks, sizeof(int));
  blocks.displacements = calloc(max_ranks, sizeof(int));
  blocks.byte_displacements = calloc(max_ranks, sizeof(int));
  blocks.large_counts = calloc(max_ranks, sizeof(MPI_Count));
  blocks.large_displacements = calloc(max_ranks, sizeof(MPI_Aint));
  blocks.large_byte_displacements = calloc(max_ranks, sizeof(MPI_Aint));
  blocks.types = calloc(max_ranks, sizeof(MPI_Datatype));
  return blocks;
}

static void append_block(Blocks* blocks, int block, int count, int gap) {
  blocks->large_counts[block] = blocks->counts[block] = count;
  blocks->large_displacements[block] = blocks->displacements[block] =
      (int)blocks->words / blocks->stride;
  blocks->large_byte_displacements[block] = blocks->byte_displacements[block] =
      (int)bytes_of(blocks);
  blocks->types[block] = blocks->type;
  blocks->words += (size_t)(count + gap) * blocks->stride;
}

Blocks even_blocks(int block_count, int count, bool spaced) {
  Blocks blocks = new_blocks(block_count, spaced);
  for (int block = 0; block < block_count; ++block) append_block(&blocks, block, count, 0);
  blocks.count = count;
  blocks.data = new_buffer(bytes_of(&blocks));
  return blocks;
}

Blocks uneven_blocks(int block_count, const int* counts, bool spaced) {
  Blocks blocks = new_blocks(block_count, spaced);
  for (int block = block_count - 1; block >= 0; --block)
    append_block(&blocks, block, counts[block], 3);
  blocks.data = new_buffer(bytes_of(&blocks));
  return blocks;
}

Blocks garbage_blocks(void) {
  static void* unreadable;
  if (unreadable == NULL) unreadable = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  Blocks blocks = {.data = unreadable, .count = -77, .types = unreadable, .block_count = -1};
  blocks.counts = blocks.displacements = blocks.byte_displacements = unreadable;
  blocks.large_counts = unreadable;
  blocks.large_displacements = blocks.large_byte_displacements = unreadable;
  memset(&blocks.type, 0x5a, sizeof(MPI_Datatype));
  return blocks;
}

Blocks in_place_blocks(void) {
  Blocks blocks = garbage_blocks();
  blocks.data = MPI_IN_PLACE;
  return blocks;
}

void free_blocks(Blocks* blocks) {
  if (blocks->block_count < 0) return;
  if (blocks->stride > 1) MPI_Type_free(&blocks->type);
  free_buffer(blocks->data, bytes_of(blocks));
  free(blocks->counts);
  free(blocks->displacements);
  free(blocks->byte_displacements);
  free(blocks->large_counts);
  free(blocks->large_displacements);
  free(blocks->large_byte_displacements);
  free(blocks->types);
}

int uneven_count(int count, int key) { return key % 4 == 2 ? 0 : count - count / 3 * (key % 3); }

uint32_t element_value(int seed, int index) { return seed * 0x9e3779b1U + index * 0x85ebca6bU; }

uint32_t* element_at(const Blocks* blocks, int block, int index) {
  return (uint32_t*)blocks->data + ((size_t)blocks->displacements[block] + index) * blocks->stride;
}

void clear_blocks(const Blocks* blocks) {
  if (blocks->block_count < 0) return;
  make_writable(blocks->data, bytes_of(blocks));
  memset(blocks->data, untouched_byte, bytes_of(blocks));
}

void fill_block(const Blocks* blocks, int block, int seed) {
  if (blocks->block_count < 0) return;
  for (int index = 0; index < blocks->counts[block]; ++index) {
    *element_at(blocks, block, index) = element_value(seed, index);
  }
}

void seal_blocks(const Blocks* blocks) {
  if (blocks->block_count >= 0) make_read_only(blocks->data, bytes_of(blocks));
}

void take_element(const Blocks* blocks, int block, int index, uint32_t expected) {
  uint32_t* element = element_at(blocks, block, index);
  if (*element != expected) {
    FAIL("element %d of block %d is %#x, not %#x", index, block, *element, expected);
  }
  *element = untouched_word;
}

void take_block(const Blocks* blocks, int block, int seed) {
  if (blocks->block_count < 0) return;
  for (int index = 0; index < blocks->counts[block]; ++index) {
    take_element(blocks, block, index, element_value(seed, index));
  }
}

void check_untouched(const Blocks* blocks) {
  if (blocks->block_count < 0) return;
  const unsigned char* bytes = blocks->data;
  // Equal to itself shifted by one, so all equal; this includes the byte after the end.
  if (bytes[0] != untouched_byte || memcmp(bytes, bytes + 1, bytes_of(blocks)) != 0) {
    FAIL("the receive buffer was written outside its blocks");
  }
}
