#include "buffers.h"

#include <stdlib.h>
#include <string.h>

enum { gap_byte = 0xa5 };

/// A unit has data in its first `head` bytes, and in `tail` bytes from offset 8.
static struct {
  MPI_Datatype type;
  int extent;
  int head;
  int tail;
} units[unit_kinds] = {
    [unit_byte] = {MPI_BYTE, 1, 1, 0},
    [unit_word] = {MPI_UINT32_T, 4, 4, 0},
    [unit_double] = {MPI_DOUBLE, 8, 8, 0},
    [unit_pair] = {MPI_DOUBLE_INT, 16, 8, 4},
    [unit_record] = {MPI_DATATYPE_NULL, 16, 4, 8},
};

void make_units(void) {
  const int lengths[] = {1, 1};
  const MPI_Aint offsets[] = {0, 8};
  const MPI_Datatype members[] = {MPI_INT, MPI_DOUBLE};
  MPI_Type_create_struct(2, lengths, offsets, members, &units[unit_record].type);
  MPI_Type_commit(&units[unit_record].type);
}

void free_units(void) { MPI_Type_free(&units[unit_record].type); }
MPI_Datatype type_of(Unit unit) { return units[unit].type; }
int extent_of(Unit unit) { return units[unit].extent; }
Unit choose_unit(Random* random) { return below(random, unit_kinds); }

int choose_items(Random* random, Unit unit, int most_bytes) {
  static const int thresholds[] = {0, 40, 2 << 10, 4 << 10, 32 << 10, 64 << 10, 128 << 10};
  const int size = units[unit].head + units[unit].tail;
  const int style = below(random, 16);
  int items = 0;
  if (style < 9) {
    items = below(random, 300) / size + 1;
  } else if (style < 13) {
    items = thresholds[below(random, sizeof thresholds / sizeof *thresholds)] / size;
    items += below(random, 3) - 1;
  } else {
    const int scale = 1 << (8 + below(random, 13));
    items = below(random, scale) / size;
  }
  return items < 0 ? 0 : items % (most_bytes / size + 2);
}

static Shape plain_shape(Unit unit, int items) {
  return (Shape){unit, items, 1, 1, false, items, items, type_of(unit)};
}

/// Takes `type` over.
static MPI_Datatype with_slots(MPI_Datatype type, Unit unit, int slots) {
  MPI_Datatype resized;
  MPI_Type_create_resized(type, 0, (MPI_Aint)slots * extent_of(unit), &resized);
  if (type != type_of(unit)) MPI_Type_free(&type);
  MPI_Type_commit(&resized);
  return resized;
}

Shape spread_shape(Unit unit, int items, int stride) {
  if (stride == 1) return plain_shape(unit, items);
  const MPI_Datatype type = with_slots(type_of(unit), unit, stride);
  return (Shape){unit, items, 1, stride, false, items * stride, items, type};
}

static MPI_Datatype backward_runs(const Shape* shape, int runs) {
  int starts[runs];
  for (int index = 0; index < runs; index++) starts[index] = (runs - 1 - index) * shape->stride;
  MPI_Datatype type;
  MPI_Type_create_indexed_block(runs, shape->run, starts, type_of(shape->unit), &type);
  return type;
}

Shape choose_shape(Random* random, Unit unit, int items) {
  const int style = below(random, 10);
  if (style < 4 || items == 0) return plain_shape(unit, items);
  if (style == 4) return spread_shape(unit, items, 2);

  int run = 1 + below(random, 64);
  while (items % run != 0) run--;
  const int runs = items / run;
  const int stride = run + below(random, 3);
  Shape shape = {unit, items, run, stride, false, runs * stride, 1, MPI_DATATYPE_NULL};
  MPI_Datatype type;
  if (style == 5) {
    MPI_Type_contiguous(run, type_of(unit), &type);
    shape.count = runs;
  } else if (style == 6) {
    const int whole[] = {runs, stride};
    const int part[] = {runs, run};
    const int corner[] = {0, 0};
    MPI_Type_create_subarray(2, whole, part, corner, MPI_ORDER_C, type_of(unit), &type);
  } else if (style == 7 && runs <= 2000) {
    shape.backwards = true;
    type = backward_runs(&shape, runs);
  } else if (style == 8) {
    MPI_Type_create_hvector(runs, run, (MPI_Aint)stride * extent_of(unit), type_of(unit), &type);
  } else {
    MPI_Type_vector(runs, run, stride, type_of(unit), &type);
  }
  shape.type = with_slots(type, unit, shape.span / shape.count);
  return shape;
}

Buffer make_buffer(Shape shape, int slots) {
  // One slot more shows a write past the end.
  const size_t bytes = (size_t)(slots + 1) * extent_of(shape.unit);
  const Buffer buffer = {shape, bytes, bytes, malloc(bytes), malloc(bytes)};
  REQUIRE(buffer.memory != NULL && buffer.expected != NULL);
  memset(buffer.memory, gap_byte, bytes);
  memset(buffer.expected, gap_byte, bytes);
  return buffer;
}

Buffer choose_buffer(Unit unit, int items) {
  const Shape shape = choose_shape(&own, unit, items);
  return make_buffer(shape, shape.span);
}

void* slot_in(const Buffer* buffer, int slot) {
  return buffer->memory + (size_t)slot * extent_of(buffer->shape.unit);
}

static void write_unit(char* place, Unit unit, uint64_t bits) {
  const uint32_t word = (uint32_t)bits;
  if (units[unit].head == 1) *place = (char)bits;
  if (units[unit].head == 4) memcpy(place, &word, 4);
  if (units[unit].head == 8) memcpy(place, &bits, 8);
  if (units[unit].tail == 4) memcpy(place + 8, &word, 4);
  if (units[unit].tail == 8) memcpy(place + 8, &bits, 8);
}

static void write_items(char* memory, const Shape* shape, int slot, int items, uint64_t key) {
  const size_t extent = extent_of(shape->unit);
  for (int run = 0, index = 0; index < items; run++) {
    const int position = shape->backwards ? shape->items / shape->run - 1 - run : run;
    char* place = memory + (slot + (size_t)position * shape->stride) * extent;
    for (int left = shape->run; left > 0 && index < items; left--, place += extent) {
      write_unit(place, shape->unit, mix(key, index++));
    }
  }
}

void expect(Buffer* buffer, int slot, int items, uint64_t key) {
  write_items(buffer->expected, &buffer->shape, slot, items, key);
}

void fill(Buffer* buffer, int slot, int items, uint64_t key) {
  write_items(buffer->memory, &buffer->shape, slot, items, key);
  expect(buffer, slot, items, key);
}

void verify(const Buffer* buffer) {
  if (buffer->memory == NULL) return;
  REQUIRE(memcmp(buffer->memory, buffer->expected, buffer->defined) == 0);
}

void retire(Buffer* buffer) {
  if (buffer->memory == NULL) return;
  verify(buffer);
  if (buffer->shape.type != type_of(buffer->shape.unit)) MPI_Type_free(&buffer->shape.type);
  free(buffer->memory);
  free(buffer->expected);
  *buffer = (Buffer){0};
}
