// Buffers in random datatypes. Each has a twin that holds what it ought to, gaps included.
#pragma once

#include <stddef.h>

#include "soak.h"

/// What a message is a row of. It alone decides the type signature.
typedef enum { unit_byte, unit_word, unit_double, unit_pair, unit_record, unit_kinds } Unit;

void make_units(void);
void free_units(void);
MPI_Datatype type_of(Unit unit);
int extent_of(Unit unit);
Unit choose_unit(Random* random);
/// A number of units whose size is often next to a threshold of the protocols.
int choose_items(Random* random, Unit unit, int most_bytes);

/// `items` units lie in runs, in `span` slots of a unit's extent: `count` of `type`.
typedef struct {
  Unit unit;
  int items;
  int run;
  int stride;
  bool backwards;
  int span;
  int count;
  MPI_Datatype type;
} Shape;

Shape choose_shape(Random* random, Unit unit, int items);
/// One unit in every `stride` slots, so that `count` is `items`.
Shape spread_shape(Unit unit, int items, int stride);

typedef struct {
  Shape shape;
  size_t bytes;
  size_t defined;  ///< So many of the bytes are verified.
  char* memory;
  char* expected;
} Buffer;

/// The buffer owns the shape's datatype.
Buffer make_buffer(Shape shape, int slots);
/// Of one shape that this rank chooses.
Buffer choose_buffer(Unit unit, int items);
/// The address of a slot.
void* slot_in(const Buffer* buffer, int slot);
/// Expects the first `items` of the data that `key` stands for, in a shape that starts at `slot`.
void expect(Buffer* buffer, int slot, int items, uint64_t key);
/// Writes that data, and expects it to stay.
void fill(Buffer* buffer, int slot, int items, uint64_t key);
/// The word of that data at an index.
static inline uint32_t word_of(uint64_t key, int index) { return (uint32_t)mix(key, index); }
void verify(const Buffer* buffer);
/// Verifies the buffer, and frees it. One that is all zeros was never made, and passes.
void retire(Buffer* buffer);

/// The three arguments by which most calls take a buffer.
#define WHOLE(buffer) (buffer).memory, (buffer).shape.count, (buffer).shape.type
