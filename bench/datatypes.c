// Ping-pong of scattered data, with a derived datatype and with packing by hand. The size counts
// the bytes that are sent. Buffer `out` holds the scattered data, and `in` the packed copy.

#include <stdbool.h>
#include <string.h>

#include "benchmark.h"

typedef struct {
  double position[3];
  double scratch[2];  ///< Not sent.
  int kind;
} Particle;

/// The data are runs of `length` bytes, `stride` apart. A second run may follow at `tail_offset`.
typedef struct {
  size_t length;
  size_t stride;
  size_t tail_offset;
  size_t tail_length;
} Shape;

enum {
  column_stride = 8 * sizeof(double),
  row_bytes = 256,
  particle_bytes = 3 * sizeof(double) + sizeof(int)
};

static const Shape column = {sizeof(double), column_stride, 0, 0};
static const Shape rows = {row_bytes, 2 * row_bytes, 0, 0};
static const Shape particles = {3 * sizeof(double), sizeof(Particle), offsetof(Particle, kind),
                                sizeof(int)};

// The functions that take a Shape are inlined with its constants, so that each memcpy becomes the
// plain moves of a loop written for that one shape.
#define SPECIALISED static inline __attribute__((always_inline))

SPECIALISED void send_scattered(const Trial* trial, Shape shape, bool by_hand, int stamp) {
  const size_t element = shape.length + shape.tail_length;
  const size_t count = trial->size / element;
  unsigned char* restrict scattered = trial->out;
  unsigned char* restrict packed = trial->in;
  for (size_t index = 0; index < count; ++index) {
    memset(scattered + index * shape.stride, stamp, shape.length);
    memset(scattered + index * shape.stride + shape.tail_offset, stamp, shape.tail_length);
  }
  if (!by_hand) {
    MPI_Send(scattered, 1, trial->type, trial->partner, 0, MPI_COMM_WORLD);
    return;
  }
  for (size_t index = 0; index < count; ++index) {
    const unsigned char* from = scattered + index * shape.stride;
    memcpy(packed + index * element, from, shape.length);
    memcpy(packed + index * element + shape.length, from + shape.tail_offset, shape.tail_length);
  }
  MPI_Send(packed, trial->size, MPI_BYTE, trial->partner, 0, MPI_COMM_WORLD);
}

SPECIALISED void receive_scattered(const Trial* trial, Shape shape, bool by_hand, int stamp) {
  const size_t element = shape.length + shape.tail_length;
  const size_t count = trial->size / element;
  unsigned char* restrict scattered = trial->out;
  unsigned char* restrict packed = trial->in;
  if (by_hand) {
    MPI_Recv(packed, trial->size, MPI_BYTE, trial->partner, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (size_t index = 0; index < count; ++index) {
      unsigned char* to = scattered + index * shape.stride;
      memcpy(to, packed + index * element, shape.length);
      memcpy(to + shape.tail_offset, packed + index * element + shape.length, shape.tail_length);
    }
  } else {
    MPI_Recv(scattered, 1, trial->type, trial->partner, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  unsigned char expected[row_bytes];
  memset(expected, stamp, shape.length);
  bool wrong = false;
  for (size_t index = 0; index < count; ++index) {
    const unsigned char* run = scattered + index * shape.stride;
    wrong |= memcmp(run, expected, shape.length) != 0;
    wrong |= memcmp(run + shape.tail_offset, expected, shape.tail_length) != 0;
  }
  require(!wrong, "wrong scattered data arrived");
}

SPECIALISED void ping_pong(const Trial* trial, Shape shape, bool by_hand, int stamp) {
  if (trial->partner == MPI_PROC_NULL) return;
  for (int sender = 0; sender < 2; ++sender) {
    // Both ways use the same memory, so the answer needs a stamp of its own.
    if (trial->rank % 2 == sender) {
      send_scattered(trial, shape, by_hand, 2 * stamp + sender);
    } else {
      receive_scattered(trial, shape, by_hand, 2 * stamp + sender);
    }
  }
}

static void column_by_type(Trial* trial, int stamp) { ping_pong(trial, column, false, stamp); }
static void column_by_hand(Trial* trial, int stamp) { ping_pong(trial, column, true, stamp); }
static void rows_by_type(Trial* trial, int stamp) { ping_pong(trial, rows, false, stamp); }
static void rows_by_hand(Trial* trial, int stamp) { ping_pong(trial, rows, true, stamp); }
static void structs_by_type(Trial* trial, int stamp) { ping_pong(trial, particles, false, stamp); }
static void structs_by_hand(Trial* trial, int stamp) { ping_pong(trial, particles, true, stamp); }

static void make_vector(Trial* trial, Shape shape) {
  MPI_Type_vector(trial->size / (int)shape.length, (int)(shape.length / sizeof(double)),
                  (int)(shape.stride / sizeof(double)), MPI_DOUBLE, &trial->type);
  MPI_Type_commit(&trial->type);
}

static void make_column(Trial* trial) { make_vector(trial, column); }
static void make_rows(Trial* trial) { make_vector(trial, rows); }

static void make_structs(Trial* trial) {
  const int lengths[] = {3, 1};
  const MPI_Aint offsets[] = {offsetof(Particle, position), offsetof(Particle, kind)};
  const MPI_Datatype types[] = {MPI_DOUBLE, MPI_INT};
  MPI_Datatype particle;
  MPI_Type_create_struct(2, lengths, offsets, types, &particle);
  MPI_Type_contiguous(trial->size / particle_bytes, particle, &trial->type);
  MPI_Type_commit(&trial->type);
  MPI_Type_free(&particle);
}

const Case datatype_cases[] = {
    {"column", "half a round trip of every eighth double", few_sizes, column_by_type, make_column,
     sizeof(double), 8, 2},
    {"column-by-hand", "the same, packed by hand", few_sizes, column_by_hand, NULL, sizeof(double),
     8, 2},
    {"rows", "half a round trip of every other row of 256 B", few_sizes, rows_by_type, make_rows,
     row_bytes, 2, 2},
    {"rows-by-hand", "the same, packed by hand", few_sizes, rows_by_hand, NULL, row_bytes, 2, 2},
    {"structs", "half a round trip of two fields of each struct", few_sizes, structs_by_type,
     make_structs, particle_bytes, 2, 2},
    {"structs-by-hand", "the same, packed by hand", few_sizes, structs_by_hand, NULL,
     particle_bytes, 2, 2},
    {0},
};
