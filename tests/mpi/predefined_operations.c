// Every predefined operation on every type that the standard allows it.

#include <complex.h>
#include <math.h>
#include <string.h>

#include "buffers.h"

/// Holds the values of all the types exactly.
typedef long double complex Number;

typedef enum {
  c_integer = 1,
  other_integer = 2,
  floating = 4,
  imaginary = 8,
  logical = 16,
  byte = 32
} Family;
enum { integer = c_integer | other_integer };

typedef struct {
  const char* name;
  MPI_Datatype handle;
  Family family;
  bool is_signed;
  size_t size;
  void (*store)(void* array, int index, Number value);
  Number (*load)(const void* array, int index);
} Type;

// (handle, C type, family). Fortran types have their usual sizes.
// clang-format off
#define TYPES(TYPE) \
  TYPE(MPI_SIGNED_CHAR, signed char, c_integer) TYPE(MPI_UNSIGNED_CHAR, unsigned char, c_integer) \
  TYPE(MPI_SHORT, short, c_integer) TYPE(MPI_UNSIGNED_SHORT, unsigned short, c_integer) \
  TYPE(MPI_INT, int, c_integer) TYPE(MPI_UNSIGNED, unsigned, c_integer) \
  TYPE(MPI_LONG, long, c_integer) TYPE(MPI_UNSIGNED_LONG, unsigned long, c_integer) \
  TYPE(MPI_LONG_LONG, long long, c_integer) \
  TYPE(MPI_UNSIGNED_LONG_LONG, unsigned long long, c_integer) \
  TYPE(MPI_INT8_T, int8_t, c_integer) TYPE(MPI_UINT8_T, uint8_t, c_integer) \
  TYPE(MPI_INT16_T, int16_t, c_integer) TYPE(MPI_UINT16_T, uint16_t, c_integer) \
  TYPE(MPI_INT32_T, int32_t, c_integer) TYPE(MPI_UINT32_T, uint32_t, c_integer) \
  TYPE(MPI_INT64_T, int64_t, c_integer) TYPE(MPI_UINT64_T, uint64_t, c_integer) \
  TYPE(MPI_AINT, MPI_Aint, other_integer) TYPE(MPI_OFFSET, MPI_Offset, other_integer) \
  TYPE(MPI_COUNT, MPI_Count, other_integer) TYPE(MPI_INTEGER, int, other_integer) \
  TYPE(MPI_INTEGER1, int8_t, other_integer) TYPE(MPI_INTEGER2, int16_t, other_integer) \
  TYPE(MPI_INTEGER4, int32_t, other_integer) TYPE(MPI_INTEGER8, int64_t, other_integer) \
  TYPE(MPI_FLOAT, float, floating) TYPE(MPI_DOUBLE, double, floating) \
  TYPE(MPI_LONG_DOUBLE, long double, floating) \
  TYPE(MPI_REAL, float, floating) TYPE(MPI_DOUBLE_PRECISION, double, floating) \
  TYPE(MPI_REAL4, float, floating) TYPE(MPI_REAL8, double, floating) \
  TYPE(MPI_C_FLOAT_COMPLEX, float complex, imaginary) \
  TYPE(MPI_C_DOUBLE_COMPLEX, double complex, imaginary) \
  TYPE(MPI_C_LONG_DOUBLE_COMPLEX, long double complex, imaginary) \
  TYPE(MPI_CXX_FLOAT_COMPLEX, float complex, imaginary) \
  TYPE(MPI_CXX_DOUBLE_COMPLEX, double complex, imaginary) \
  TYPE(MPI_CXX_LONG_DOUBLE_COMPLEX, long double complex, imaginary) \
  TYPE(MPI_COMPLEX, float complex, imaginary) TYPE(MPI_DOUBLE_COMPLEX, double complex, imaginary) \
  TYPE(MPI_COMPLEX8, float complex, imaginary) TYPE(MPI_COMPLEX16, double complex, imaginary) \
  TYPE(MPI_C_BOOL, bool, logical) TYPE(MPI_CXX_BOOL, bool, logical) \
  TYPE(MPI_LOGICAL, int, logical) TYPE(MPI_BYTE, unsigned char, byte)

// (handle, type of the value, type of the index)
#define PAIRS(PAIR) \
  PAIR(MPI_FLOAT_INT, float, int) PAIR(MPI_DOUBLE_INT, double, int) PAIR(MPI_LONG_INT, long, int) \
  PAIR(MPI_2INT, int, int) PAIR(MPI_SHORT_INT, short, int) \
  PAIR(MPI_LONG_DOUBLE_INT, long double, int) PAIR(MPI_2REAL, float, float) \
  PAIR(MPI_2DOUBLE_PRECISION, double, double) PAIR(MPI_2INTEGER, int, int)
// clang-format on

// An integer goes through int64_t, so that a negative value wraps into an unsigned type.
#define ACCESSORS(handle, CType, family)                                           \
  static void store_##handle(void* array, int index, Number value) {               \
    const bool whole = (family) != floating && (family) != imaginary;              \
    ((CType*)array)[index] = whole ? (CType)(int64_t)creall(value) : (CType)value; \
  }                                                                                \
  static Number load_##handle(const void* array, int index) { return ((const CType*)array)[index]; }
TYPES(ACCESSORS)

typedef enum {
  sum,
  product,
  minimum,
  maximum,
  all_true,
  any_true,
  odd_true,
  bit_and,
  bit_or,
  bit_xor
} Arithmetic;

typedef struct {
  const char* name;
  MPI_Op handle;
  Arithmetic arithmetic;
  int families;
} Operation;

/// Long enough for the widest vectors, and odd, so that a tail is left over.
enum { count = 263 };

static int64_t bits_of(Number value) {
  return creall(value) < 0 ? (int64_t)creall(value) : (int64_t)(uint64_t)creall(value);
}

static Number apply(Arithmetic arithmetic, Number left, Number right) {
  switch (arithmetic) {
    case sum: return left + right;
    case product: return left * right;
    case minimum: return fminl(creall(left), creall(right));
    case maximum: return fmaxl(creall(left), creall(right));
    case all_true: return left != 0 && right != 0;
    case any_true: return left != 0 || right != 0;
    case odd_true: return (left != 0) != (right != 0);
    case bit_and: return bits_of(left) & bits_of(right);
    case bit_or: return bits_of(left) | bits_of(right);
    default: return bits_of(left) ^ bits_of(right);
  }
}

/// Small enough that no result is rounded or overflows. Where no arithmetic is done, a negative
/// value becomes a huge unsigned one, which shows a comparison of the wrong signedness.
static Number operand(const Type* type, Arithmetic arithmetic, int rank, int index) {
  const unsigned noise = (rank * 977U + index + 1) * (index + 31U) * 2654435761U >> 20;
  if (type->family == logical) return noise % 4 != index % 2U;
  int value = (int)(noise % 15) - 7;
  if (arithmetic == product) value = rank < 2 ? value : (noise % 2 ? 1 : -1);
  if (arithmetic >= all_true && arithmetic <= odd_true) value *= (noise >> 4) % 4 < index % 5U;
  if (arithmetic <= product && !type->is_signed) value = value < 0 ? -value : value;
  Number stored;
  type->store(&stored, 0, type->family == imaginary ? value + (int)(noise % 3 - 1) * I : value);
  return type->load(&stored, 0);
}

static void check_result(const Type* type, Arithmetic arithmetic, const unsigned char* result,
                         int ranks) {
  for (int index = 0; index < count; ++index) {
    Number expected = operand(type, arithmetic, 0, index);
    for (int rank = 1; rank < ranks; ++rank) {
      expected = apply(arithmetic, expected, operand(type, arithmetic, rank, index));
    }
    Number stored;
    type->store(&stored, 0, type->family & (floating | imaginary) ? expected : bits_of(expected));
    const Number actual = type->load(result, index);
    if (actual != type->load(&stored, 0)) {
      FAIL("element %d is %Lg, not %Lg", index, creall(actual), creall(expected));
    }
  }
  CHECK_EQUAL(result[count * type->size], untouched_byte);
}

static void fill(const Type* type, Arithmetic arithmetic, void* array, int rank) {
  for (int index = 0; index < count; ++index) {
    const Number value = operand(type, arithmetic, rank, index);
    type->store(array, index, type->family & (floating | imaginary) ? value : bits_of(value));
  }
}

static void check_operation(const Operation* operation, const Type* type) {
  describe("%s on %s", operation->name, type->name);
  const size_t bytes = count * type->size;
  unsigned char* in = new_buffer(bytes);
  unsigned char* out = new_buffer(bytes);
  fill(type, operation->arithmetic, in, world_rank);
  MPI_Allreduce(in, out, count, type->handle, operation->handle, MPI_COMM_WORLD);
  check_result(type, operation->arithmetic, out, world_size);

  fill(type, operation->arithmetic, in, 0);
  fill(type, operation->arithmetic, out, 1);
  type->size % 8 ? MPI_Reduce_local(in, out, count, type->handle, operation->handle)
                 : MPI_Reduce_local_c(in, out, count, type->handle, operation->handle);
  check_result(type, operation->arithmetic, out, 2);
  free_buffer(in, bytes);
  free_buffer(out, bytes);
}

TEST(arithmetic_logic_and_bits) {
#define TYPE_ROW(handle, CType, family) \
  {#handle, handle, family, creall((CType)-1) < 0, sizeof(CType), store_##handle, load_##handle},
  const Type types[] = {TYPES(TYPE_ROW)};
  const Operation operations[] = {
      {"MPI_SUM", MPI_SUM, sum, integer | floating | imaginary},
      {"MPI_PROD", MPI_PROD, product, integer | floating | imaginary},
      {"MPI_MIN", MPI_MIN, minimum, integer | floating},
      {"MPI_MAX", MPI_MAX, maximum, integer | floating},
      {"MPI_LAND", MPI_LAND, all_true, c_integer | logical},
      {"MPI_LOR", MPI_LOR, any_true, c_integer | logical},
      {"MPI_LXOR", MPI_LXOR, odd_true, c_integer | logical},
      {"MPI_BAND", MPI_BAND, bit_and, integer | byte},
      {"MPI_BOR", MPI_BOR, bit_or, integer | byte},
      {"MPI_BXOR", MPI_BXOR, bit_xor, integer | byte},
  };
  for (const Operation* operation = operations; operation < operations + LENGTH(operations);
       ++operation) {
    int commutes;
    MPI_Op_commutative(operation->handle, &commutes);
    CHECK(commutes);
    for (const Type* type = types; type < types + LENGTH(types); ++type) {
      if (type->family & operation->families) check_operation(operation, type);
    }
  }
}

/// Few values, so that ties are common. Indices fall as ranks rise, so the last tied rank wins.
static int located_value(int rank, int index) { return (rank * rank + index * (rank + 1)) % 3 - 1; }

static int winner(int sign, int index) {
  int best = 0;
  for (int rank = 1; rank < world_size; ++rank) {
    if (sign * located_value(rank, index) >= sign * located_value(best, index)) best = rank;
  }
  return best;
}

#define CHECK_PAIR(handle, Value, Index)                                                  \
  for (int sign = -1; sign <= 1; sign += 2) {                                             \
    describe("%s on " #handle, sign < 0 ? "MPI_MINLOC" : "MPI_MAXLOC");                   \
    struct {                                                                              \
      Value value;                                                                        \
      Index index;                                                                        \
    } pairs[count];                                                                       \
    for (int index = 0; index < count; ++index) {                                         \
      pairs[index].value = (Value)located_value(world_rank, index);                       \
      pairs[index].index = (Index)(100 - world_rank);                                     \
    }                                                                                     \
    MPI_Allreduce(MPI_IN_PLACE, pairs, count, handle, sign < 0 ? MPI_MINLOC : MPI_MAXLOC, \
                  MPI_COMM_WORLD);                                                        \
    for (int index = 0; index < count; ++index) {                                         \
      CHECK_EQUAL((int)pairs[index].value, located_value(winner(sign, index), index));    \
      CHECK_EQUAL((int)pairs[index].index, 100 - winner(sign, index));                    \
    }                                                                                     \
  }

TEST(minimum_and_maximum_with_location) { PAIRS(CHECK_PAIR) }

static void check_same_on_all_ranks(const double* values, int length) {
  const size_t bytes = length * sizeof(double);
  unsigned char* first = memcpy(new_buffer(bytes), values, bytes);
  MPI_Bcast(first, length, MPI_DOUBLE, 0, MPI_COMM_WORLD);
  CHECK(memcmp(first, values, bytes) == 0);
  free_buffer(first, bytes);
}

TEST(rounded_sums_have_the_same_bits_on_every_rank_and_every_time) {
  enum { longest = 1 << 17 };
  static double values[longest];
  static double sums[2][longest];
  for (int index = 0; index < longest; ++index) {
    values[index] = ldexp(sin(index + 0.7 * world_rank + 1), (index + 7 * world_rank) % 40);
  }
  for (int length = 2; length <= longest; length *= 4) {
    describe("%d elements", length);
    for (int repeat = 0; repeat < 4; ++repeat) {
      MPI_Allreduce(values, sums[repeat > 0], length, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
      if (repeat > 0) CHECK(memcmp(sums[0], sums[1], length * sizeof(double)) == 0);
    }
    check_same_on_all_ranks(sums[0], length);
    MPI_Request request;
    MPI_Iallreduce(values, sums[0], length, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    check_same_on_all_ranks(sums[0], length);
  }
}

// The processor's minimum returns one particular operand when the two are unordered or both zero,
// so ranks that each put their own value first would disagree.
TEST(signed_zeros_and_nans_give_the_same_bits_on_every_rank) {
  enum { longest = 1 << 15 };
  static double values[longest];
  const double awkward[] = {0.0, -0.0, NAN, 1.0, -NAN};
  const MPI_Op operations[] = {MPI_MIN, MPI_MAX, MPI_SUM};
  for (int length = 8; length <= longest; length *= 16) {
    for (int choice = 0; choice < LENGTH(operations); ++choice) {
      describe("%d elements, operation %d", length, choice);
      for (int index = 0; index < length; ++index) {
        values[index] = awkward[(index + world_rank * (1 + index / 5)) % LENGTH(awkward)];
      }
      MPI_Allreduce(MPI_IN_PLACE, values, length, MPI_DOUBLE, operations[choice], MPI_COMM_WORLD);
      check_same_on_all_ranks(values, length);
    }
  }
}
