// Ping-pong of scattered data, with a derived datatype and with packing by hand. The size counts
// the bytes that are sent. Buffer `out` holds the scattered data, and `in` the packed copy.

#include <stdbool.h>
#include <stdlib.h>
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
  size_t row_length;  ///< If not 0, so many runs make a row, and a gap of two strides follows each.
  bool is_listed;     ///< The runs lie at the trial's `offsets`.
} Shape;

enum {
  column_stride = 8 * sizeof(double),
  row_bytes = 256,
  face_width = 4,
  face_stride = 6 * sizeof(double),
  particle_bytes = 3 * sizeof(double) + sizeof(int)
};

static const Shape column = {.length = sizeof(double), .stride = column_stride};
static const Shape rows = {.length = row_bytes, .stride = 2 * row_bytes};
static const Shape face = {
    .length = sizeof(double), .stride = face_stride, .row_length = face_width};
static const Shape picks = {
    .length = sizeof(double), .stride = 4 * sizeof(double), .is_listed = true};
static const Shape particles = {.length = 3 * sizeof(double),
                                .stride = sizeof(Particle),
                                .tail_offset = offsetof(Particle, kind),
                                .tail_length = sizeof(int)};

// The functions that take a Shape are inlined with its constants, so that each memcpy becomes the
// plain moves of a loop written for that one shape.
#define SPECIALISED static inline __attribute__((always_inline))

typedef enum { write_run, pack_run, unpack_run, check_run } Action;

/// Returns whether a run that was checked differs from `stamped`.
SPECIALISED bool visit_run(Action action, Shape shape, unsigned char* restrict run,
                           unsigned char* restrict packed, const unsigned char* stamped) {
  unsigned char* tail = run + shape.tail_offset;
  if (action == check_run) {
    return (memcmp(run, stamped, shape.length) != 0) |
           (memcmp(tail, stamped, shape.tail_length) != 0);
  }
  if (action == pack_run) {
    memcpy(packed, run, shape.length);
    memcpy(packed + shape.length, tail, shape.tail_length);
  } else {
    memcpy(run, action == write_run ? stamped : packed, shape.length);
    memcpy(tail, action == write_run ? stamped : packed + shape.length, shape.tail_length);
  }
  return false;
}

SPECIALISED void visit_runs(Action action, const Trial* trial, Shape shape, int stamp) {
  const size_t element = shape.length + shape.tail_length;
  const size_t row_length = shape.row_length > 0 ? shape.row_length : 1;
  const size_t row_stride = (shape.row_length > 0 ? row_length + 2 : 1) * shape.stride;
  const size_t row_count = trial->size / (row_length * element);
  const MPI_Aint* offsets = trial->offsets;
  unsigned char* restrict scattered = trial->out;
  unsigned char* restrict packed = trial->in;
  unsigned char stamped[row_bytes];
  memset(stamped, stamp, shape.length);
  bool wrong = false;
  for (size_t row = 0; row < row_count; ++row) {
    unsigned char* first = scattered + (shape.is_listed ? (size_t)offsets[row] : row * row_stride);
    for (size_t run = 0; run < row_length; ++run, packed += element)
      wrong |= visit_run(action, shape, first + run * shape.stride, packed, stamped);
  }
  if (action == check_run) require(!wrong, "wrong scattered data arrived");
}

SPECIALISED void send_scattered(const Trial* trial, Shape shape, bool by_hand, int stamp) {
  visit_runs(write_run, trial, shape, stamp);
  if (by_hand) {
    visit_runs(pack_run, trial, shape, stamp);
    MPI_Send(trial->in, trial->size, MPI_BYTE, trial->partner, 0, MPI_COMM_WORLD);
  } else {
    MPI_Send(trial->out, 1, trial->type, trial->partner, 0, MPI_COMM_WORLD);
  }
}

SPECIALISED void receive_scattered(const Trial* trial, Shape shape, bool by_hand, int stamp) {
  if (by_hand) {
    MPI_Recv(trial->in, trial->size, MPI_BYTE, trial->partner, 0, MPI_COMM_WORLD,
             MPI_STATUS_IGNORE);
    visit_runs(unpack_run, trial, shape, stamp);
  } else {
    MPI_Recv(trial->out, 1, trial->type, trial->partner, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  visit_runs(check_run, trial, shape, stamp);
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
static void face_by_type(Trial* trial, int stamp) { ping_pong(trial, face, false, stamp); }
static void face_by_hand(Trial* trial, int stamp) { ping_pong(trial, face, true, stamp); }
static void picks_by_type(Trial* trial, int stamp) { ping_pong(trial, picks, false, stamp); }
static void picks_by_hand(Trial* trial, int stamp) { ping_pong(trial, picks, true, stamp); }
static void structs_by_type(Trial* trial, int stamp) { ping_pong(trial, particles, false, stamp); }
static void structs_by_hand(Trial* trial, int stamp) { ping_pong(trial, particles, true, stamp); }

static void make_vector(Trial* trial, Shape shape) {
  MPI_Type_vector(trial->size / (int)shape.length, (int)(shape.length / sizeof(double)),
                  (int)(shape.stride / sizeof(double)), MPI_DOUBLE, &trial->type);
  MPI_Type_commit(&trial->type);
}

static void make_column(Trial* trial) { make_vector(trial, column); }
static void make_rows(Trial* trial) { make_vector(trial, rows); }

static void make_face(Trial* trial) {
  const int height = trial->size / (face_width * (int)sizeof(double));
  const int sizes[] = {height, face_width + 2, face_stride / sizeof(double)};
  const int lengths[] = {height, face_width, 1};
  const int starts[] = {0, 0, 0};
  MPI_Type_create_subarray(3, sizes, lengths, starts, MPI_ORDER_C, MPI_DOUBLE, &trial->type);
  MPI_Type_commit(&trial->type);
}

/// One of the first three in every four doubles.
static void list_picks(Trial* trial) {
  const size_t count = trial->size / picks.length;
  trial->offsets = malloc(count * sizeof(MPI_Aint));
  require(trial->offsets != NULL, "out of memory");
  for (size_t index = 0; index < count; ++index)
    trial->offsets[index] = (MPI_Aint)(index * picks.stride + index * index % 7 % 3 * picks.length);
}

static void make_picks(Trial* trial) {
  list_picks(trial);
  MPI_Type_create_hindexed_block(trial->size / (int)picks.length, 1, trial->offsets, MPI_DOUBLE,
                                 &trial->type);
  MPI_Type_commit(&trial->type);
}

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
    {"subarray", "half a round trip of a face of a block, four doubles wide", few_sizes,
     face_by_type, make_face, face_width * sizeof(double), 9, 2},
    {"subarray-by-hand", "the same, packed by hand", few_sizes, face_by_hand, NULL,
     face_width * sizeof(double), 9, 2},
    {"indexed", "half a round trip of doubles at listed places", few_sizes, picks_by_type,
     make_picks, sizeof(double), 4, 2},
    {"indexed-by-hand", "the same, packed by hand", few_sizes, picks_by_hand, list_picks,
     sizeof(double), 4, 2},
    {"structs", "half a round trip of two fields of each struct", few_sizes, structs_by_type,
     make_structs, particle_bytes, 2, 2},
    {"structs-by-hand", "the same, packed by hand", few_sizes, structs_by_hand, NULL,
     particle_bytes, 2, 2},
    {0},
};
