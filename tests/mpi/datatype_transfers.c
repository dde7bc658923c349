// Derived types in use: padding, absolute addresses, long strided messages, counts and packing.

#include <string.h>

#include "buffers.h"

typedef struct {
  char kind;
  double position[2];
  short charge;
} Particle;

static MPI_Datatype particle_type(void) {
  const MPI_Aint offsets[] = {offsetof(Particle, kind), offsetof(Particle, position),
                              offsetof(Particle, charge)};
  MPI_Datatype type;
  MPI_Type_create_struct(3, (int[]){1, 2, 1}, offsets,
                         (MPI_Datatype[]){MPI_CHAR, MPI_DOUBLE, MPI_SHORT}, &type);
  return committed(type);
}

/// Leaves the padding as it is.
static void set_particles(Particle* particles, int count, int seed) {
  for (int index = 0; index < count; ++index) {
    particles[index].kind = (char)(index % 100);
    particles[index].position[0] = seed;
    particles[index].position[1] = index;
    particles[index].charge = (short)(seed - index % 1000);
  }
}

static MPI_Status shift(const void* out, int out_count, MPI_Datatype out_type, void* in,
                        int in_count, MPI_Datatype in_type) {
  MPI_Status status;
  MPI_Sendrecv(out, out_count, out_type, next_rank, 0, in, in_count, in_type, previous_rank, 0,
               MPI_COMM_WORLD, &status);
  return status;
}

TEST(structs_are_padded_as_in_c_and_the_padding_is_not_sent) {
  MPI_Datatype type = particle_type();
  MPI_Aint lower_bound;
  MPI_Aint extent;
  MPI_Type_get_extent(type, &lower_bound, &extent);
  CHECK_EQUAL(extent, sizeof(Particle));
  for (int count = 1; count < 200000; count *= 7) {
    describe("%d particles", count);
    const size_t bytes = count * sizeof(Particle);
    void* out = memset(new_buffer(bytes), 0, bytes);
    void* in = new_buffer(bytes);
    void* expected = new_buffer(bytes);
    set_particles(out, count, world_rank);
    set_particles(expected, count, previous_rank);
    make_read_only(out, bytes);
    const MPI_Status status = shift(out, count, type, in, count, type);
    CHECK_STATUS(&status, previous_rank, 0, MPI_BYTE, 19LL * count);
    CHECK(memcmp(in, expected, bytes + 1) == 0);
    free_buffer(out, bytes);
    free_buffer(in, bytes);
    free_buffer(expected, bytes);
  }
  MPI_Type_free(&type);
}

static MPI_Datatype absolute_type(int* whole, double* fraction) {
  MPI_Aint addresses[2];
  MPI_Get_address(whole, &addresses[0]);
  MPI_Get_address(fraction, &addresses[1]);
  CHECK_EQUAL(MPI_Aint_add(addresses[0], MPI_Aint_diff(addresses[1], addresses[0])), addresses[1]);
  MPI_Datatype type;
  MPI_Type_create_struct(2, (int[]){1, 1}, addresses, (MPI_Datatype[]){MPI_INT, MPI_DOUBLE}, &type);
  return committed(type);
}

TEST(absolute_addresses) {
  static double fractions[2];
  int wholes[2] = {world_rank, -1};
  fractions[0] = world_rank + 0.5;
  MPI_Datatype out = absolute_type(&wholes[0], &fractions[0]);
  MPI_Datatype in = absolute_type(&wholes[1], &fractions[1]);
  shift(MPI_BOTTOM, 1, out, MPI_BOTTOM, 1, in);
  CHECK(wholes[1] == previous_rank && fractions[1] == previous_rank + 0.5);
  MPI_Bcast(MPI_BOTTOM, 1, out, 0, MPI_COMM_WORLD);
  CHECK(wholes[0] == 0 && fractions[0] == 0.5);
  MPI_Type_free(&out);
  MPI_Type_free(&in);
}

static MPI_Datatype strided_bytes(int bytes, int block, int gap) {
  MPI_Datatype type;
  MPI_Type_vector(bytes / block, block, block + gap, MPI_BYTE, &type);
  return committed(type);
}

// Blocks of awkward sizes straddle the pieces that a long message is sent in.
TEST(long_messages_between_unlike_strides) {
  enum { bytes = 16 * 3 * 5 * 7 * 11 * 13, room = 2 * bytes };
  static const int blocks[] = {1, 2, 4, 8, 16, 3, 24, 1001, bytes / 2, bytes};
  unsigned char* out = new_message(room, 0);
  unsigned char* in = new_buffer(room);
  for (int choice = 0; choice < 2 * LENGTH(blocks); ++choice) {
    const int out_block = blocks[choice / 2];
    const int in_block = blocks[(choice / 2 + 1 + choice % 2 * 4) % LENGTH(blocks)];
    describe("blocks of %d into blocks of %d", out_block, in_block);
    MPI_Datatype out_type = strided_bytes(bytes, out_block, out_block);
    MPI_Datatype in_type = strided_bytes(bytes, in_block, 1);
    memset(in, untouched_byte, room);
    shift(out, 1, out_type, in, 1, in_type);
    for (int index = 0; index < bytes; ++index) {
      const int place = index + index / in_block;
      CHECK(in[place] == out[index + index / out_block * out_block]);
      CHECK((index + 1) % in_block != 0 || in[place + 1] == untouched_byte);
    }
    MPI_Type_free(&out_type);
    MPI_Type_free(&in_type);
  }
  free_buffer(out, room);
  free_buffer(in, room);
}

TEST(transposing_with_a_resized_column) {
  enum { side = 150 };
  static int matrix[side][side];
  static int transposed[side][side];
  for (int cell = 0; cell < side * side; ++cell) matrix[cell / side][cell % side] = cell;
  MPI_Datatype column;
  MPI_Datatype narrow_column;
  MPI_Type_vector(side, 1, side, MPI_INT, &column);
  MPI_Type_create_resized(column, 0, sizeof(int), &narrow_column);
  MPI_Type_commit(&narrow_column);
  shift(matrix, side * side, MPI_INT, transposed, side, narrow_column);
  for (int cell = 0; cell < side * side; ++cell)
    CHECK_EQUAL(transposed[cell % side][cell / side], cell);
  MPI_Type_free(&column);
  MPI_Type_free(&narrow_column);
}

TEST(a_message_that_ends_inside_an_element) {
  MPI_Datatype type;
  MPI_Type_vector(3, 1, 2, MPI_INT, &type);
  MPI_Type_commit(&type);
  int in[10] = {0};
  const MPI_Status status = shift((int[]){1, 2, 3, 4}, 4, MPI_INT, in, 2, type);
  CHECK_INTS(in, 1, 0, 2, 0, 3, 4, 0, 0, 0, 0);
  CHECK_STATUS(&status, previous_rank, 0, type, MPI_UNDEFINED);
  int elements;
  MPI_Count large_elements;
  MPI_Get_elements(&status, type, &elements);
  MPI_Get_elements_c(&status, type, &large_elements);
  CHECK(elements == 4 && large_elements == 4);
  MPI_Type_free(&type);
}

TEST(empty_types) {
  MPI_Datatype type;
  MPI_Type_contiguous(0, MPI_INT, &type);
  MPI_Type_commit(&type);
  const MPI_Status status = shift(NULL, 5, type, NULL, 5, type);
  CHECK_STATUS(&status, previous_rank, 0, type, 0);
  MPI_Type_free(&type);
}

TEST(sizes_that_do_not_fit_an_int) {
  MPI_Datatype type;
  MPI_Type_contiguous_c(3000000000, MPI_DOUBLE, &type);
  int size;
  MPI_Count large_size;
  MPI_Type_size(type, &size);
  MPI_Type_size_c(type, &large_size);
  CHECK_EQUAL(size, MPI_UNDEFINED);
  CHECK_EQUAL(large_size, 24000000000);
  MPI_Type_free(&type);
}

TEST(predefined_types) {
  int lengths[3];
  int combiner;
  MPI_Type_get_envelope(MPI_DOUBLE, &lengths[0], &lengths[1], &lengths[2], &combiner);
  CHECK_INTS(lengths, 0, 0, 0);
  CHECK_EQUAL(combiner, MPI_COMBINER_NAMED);

  int size;
  MPI_Aint bounds[2];
  MPI_Type_size(MPI_SHORT_INT, &size);
  MPI_Type_get_extent(MPI_SHORT_INT, &bounds[0], &bounds[1]);
  CHECK(size == sizeof(short) + sizeof(int) && bounds[1] == 2 * sizeof(int));

  MPI_Datatype type;
  MPI_Type_match_size(MPI_TYPECLASS_REAL, 8, &type);
  MPI_Type_size(type, &size);
  CHECK_EQUAL(size, 8);
  MPI_Type_get_value_index(MPI_DOUBLE, MPI_INT, &type);
  CHECK(type == MPI_DOUBLE_INT);
  MPI_Type_get_value_index(MPI_DOUBLE, MPI_UINT32_T, &type);
  CHECK(type == MPI_DATATYPE_NULL);
}

enum { packed_particles = 3, packed_room = 200 };

static void check_particles(const Particle* particles, int seed) {
  static Particle expected[packed_particles];
  set_particles(expected, packed_particles, seed);
  CHECK(memcmp((const void*)particles, (const void*)expected, sizeof expected) == 0);
}

TEST(pack_send_and_unpack) {
  MPI_Datatype type = particle_type();
  static Particle out[packed_particles];
  static Particle in[packed_particles];
  set_particles(out, packed_particles, world_rank);
  char packed[2][packed_room];
  int bound;
  MPI_Count large_bound;
  MPI_Pack_size(packed_particles, type, MPI_COMM_WORLD, &bound);
  MPI_Pack_size_c(packed_particles, type, MPI_COMM_WORLD, &large_bound);
  CHECK_EQUAL(large_bound, bound);

  int position = 0;
  MPI_Pack(out, packed_particles, type, packed[0], packed_room, &position, MPI_COMM_WORLD);
  CHECK(position > 0 && position <= bound);
  MPI_Count end = position;
  MPI_Pack_c(&world_rank, 1, MPI_INT, packed[0], packed_room, &end, MPI_COMM_WORLD);
  shift(packed[0], (int)end, MPI_PACKED, packed[1], packed_room, MPI_PACKED);

  int sender;
  position = 0;
  MPI_Unpack(packed[1], (int)end, &position, in, packed_particles, type, MPI_COMM_WORLD);
  MPI_Count large_position = position;
  MPI_Unpack_c(packed[1], end, &large_position, &sender, 1, MPI_INT, MPI_COMM_WORLD);
  CHECK_EQUAL(large_position, end);
  CHECK_EQUAL(sender, previous_rank);
  check_particles(in, previous_rank);

  // Packed data may also be received as what they hold.
  memset(in, 0, sizeof in);
  shift(packed[0], position, MPI_PACKED, in, packed_particles, type);
  check_particles(in, previous_rank);
  MPI_Type_free(&type);
}

TEST(external32_is_big_endian_with_no_padding) {
  static const unsigned char expected[] = {7, 0x3f, 0xf0, 0, 0, 0, 0, 0, 0, 0xc0,
                                           0, 0,    0,    0, 0, 0, 0, 1, 2};
  const char* format = "external32";
  const Particle out = {7, {1.0, -2.0}, 0x0102};
  MPI_Datatype type = particle_type();
  for (int large = 0; large <= 1; ++large) {
    unsigned char packed[packed_room];
    Particle in = {0};
    MPI_Aint ends[3] = {0};
    MPI_Count large_ends[3] = {0};
    if (large) {
      MPI_Pack_external_size_c(format, 1, type, &large_ends[0]);
      MPI_Pack_external_c(format, &out, 1, type, packed, packed_room, &large_ends[1]);
      MPI_Unpack_external_c(format, expected, sizeof expected, &large_ends[2], &in, 1, type);
    } else {
      MPI_Pack_external_size(format, 1, type, &ends[0]);
      MPI_Pack_external(format, &out, 1, type, packed, packed_room, &ends[1]);
      MPI_Unpack_external(format, expected, sizeof expected, &ends[2], &in, 1, type);
    }
    for (int index = 0; index < 3; ++index)
      CHECK_EQUAL(large ? large_ends[index] : ends[index], sizeof expected);
    CHECK(memcmp(packed, expected, sizeof expected) == 0);
    CHECK(in.kind == 7 && in.position[0] == 1.0 && in.position[1] == -2.0 && in.charge == 0x0102);
  }
  MPI_Type_free(&type);
}
