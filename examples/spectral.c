// A wave that travels over a periodic square, by a spectral method: each step is a 2-D Fourier
// transform and its inverse. Each of those moves the whole grid in an all-to-all, so the network's
// bisection decides how it scales.
//
//     mpiexec -n 4 spectral [SIZE [STEPS]]
//
// Each rank owns a strip of rows of the SIZE x SIZE grid. A step shifts the field by a cell along
// one axis and by two along the other, so the result is known exactly.

#include <complex.h>
#include <math.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

enum { default_size = 256, max_size = 32768, default_steps = 400, max_steps = 1000000 };

static const double pi = 3.14159265358979323846;
static const double tolerance = 1e-7;

typedef double complex Value;

typedef struct {
  int size, first_row, rows;
  Value *cells, *outgoing, *incoming;
  Value* roots;  ///< Of unity, clockwise.
} Strip;

static Value* make_array(size_t count) {
  Value* array = malloc(count * sizeof(Value));
  if (array == NULL) {
    fprintf(stderr, "spectral: out of memory; use more ranks or a smaller SIZE\n");
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    exit(EXIT_FAILURE);
  }
  for (size_t index = 0; index < count; ++index) array[index] = 1;
  return array;
}

/// C's own product also looks after infinities, at several times the cost.
static Value times(Value a, Value b) {
  return creal(a) * creal(b) - cimag(a) * cimag(b) +
         (creal(a) * cimag(b) + cimag(a) * creal(b)) * I;
}

static double first_value(int size, int row, int column) {
  const long long cell = (long long)(row & (size - 1)) * size + (column & (size - 1));
  return (double)(cell * cell % 101) / 101;
}

/// Cooley and Tukey's, in place.
static void transform_row(const Strip* strip, Value* row) {
  const int size = strip->size;
  for (int index = 1, mirror = 0; index < size; ++index) {
    int bit = size / 2;
    for (; mirror & bit; bit /= 2) mirror ^= bit;
    mirror ^= bit;
    if (index >= mirror) continue;
    const Value kept = row[index];
    row[index] = row[mirror];
    row[mirror] = kept;
  }
  for (int half = 1; half < size; half *= 2) {
    const size_t stride = size / (2 * half);
    for (Value* part = row; part < row + size; part += (size_t)2 * half) {
      for (int index = 0; index < half; ++index) {
        const Value turned = times(part[half + index], strip->roots[index * stride]);
        part[half + index] = part[index] - turned;
        part[index] += turned;
      }
    }
  }
}

static void transpose(const Strip* strip) {
  const size_t rows = strip->rows;
  const size_t size = strip->size;
  for (size_t column = 0; column < size; ++column) {
    for (size_t row = 0; row < rows; ++row) {
      strip->outgoing[column * rows + row] = strip->cells[row * size + column];
    }
  }
  const int block = strip->rows * strip->rows;
  MPI_Alltoall(strip->outgoing, block, MPI_C_DOUBLE_COMPLEX, strip->incoming, block,
               MPI_C_DOUBLE_COMPLEX, MPI_COMM_WORLD);
  const Value* next = strip->incoming;
  for (size_t first = 0; first < size; first += rows) {
    for (size_t row = 0; row < rows; ++row) {
      for (size_t column = first; column < first + rows; ++column) {
        strip->cells[row * size + column] = *next++;
      }
    }
  }
}

/// Leaves the result transposed.
static void transform(const Strip* strip) {
  const size_t size = strip->size;
  for (int row = 0; row < strip->rows; ++row) transform_row(strip, &strip->cells[row * size]);
  transpose(strip);
  for (int row = 0; row < strip->rows; ++row) transform_row(strip, &strip->cells[row * size]);
}

/// The transform of a real field's conjugate spectrum is the field again, times the cells.
static void take_step(const Strip* strip) {
  const int size = strip->size;
  const double scale = 1.0 / size / size;
  transform(strip);
  Value* cell = strip->cells;
  for (int row = strip->first_row; row < strip->first_row + strip->rows; ++row) {
    for (int column = 0; column < size; ++column, ++cell) {
      *cell = scale * conj(times(*cell, strip->roots[(2 * row + column) & (size - 1)]));
    }
  }
  transform(strip);
}

static Strip make_strip(int size, int rank, int ranks) {
  Strip strip = {.size = size, .first_row = size / ranks * rank, .rows = size / ranks};
  const size_t cells = (size_t)strip.rows * size;
  strip.cells = make_array(cells);
  strip.outgoing = make_array(cells);
  strip.incoming = make_array(cells);
  strip.roots = make_array(size);
  for (int index = 0; index < size; ++index) strip.roots[index] = cexp(-2 * pi * index / size * I);
  for (size_t cell = 0; cell < cells; ++cell) {
    strip.cells[cell] = first_value(size, strip.first_row + (int)(cell / size), (int)(cell % size));
  }
  return strip;
}

/// The largest distance of any cell from the exact solution.
static double global_error(const Strip* strip, int steps) {
  double largest = 0;
  const Value* cell = strip->cells;
  for (int row = strip->first_row; row < strip->first_row + strip->rows; ++row) {
    for (int column = 0; column < strip->size; ++column) {
      const double error =
          cabs(*cell++ - first_value(strip->size, row - steps, column - 2 * steps));
      largest = fmax(largest, isnan(error) ? INFINITY : error);
    }
  }
  MPI_Allreduce(MPI_IN_PLACE, &largest, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return largest;
}

/// The number in `text`, or 0 if it is not a whole number from 1 to `limit`.
static int parse_count(const char* text, int limit) {
  char* end;
  const long value = strtol(text, &end, 10);
  return *end == '\0' && value >= 1 && value <= limit ? (int)value : 0;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank;
  int ranks;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const int size = argc > 1 ? parse_count(argv[1], max_size) : default_size;
  const int steps = argc > 2 ? parse_count(argv[2], max_steps) : default_steps;
  if (argc > 3 || size == 0 || (size & (size - 1)) != 0 || size % ranks != 0 || steps == 0) {
    if (rank == 0) {
      fprintf(
          stderr,
          "usage: spectral [SIZE [STEPS]], with SIZE a power of two up to %d, and a multiple of "
          "the number of ranks\n",
          max_size);
    }
    MPI_Finalize();
    return 2;
  }

  const Strip strip = make_strip(size, rank, ranks);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Pcontrol(1);
  const double start = MPI_Wtime();
  for (int step = 0; step < steps; ++step) take_step(&strip);
  const double seconds = MPI_Wtime() - start;
  MPI_Pcontrol(0);

  const double error = global_error(&strip, steps);
  const bool correct = error < tolerance;
  if (rank == 0) {
    printf("spectral: %d x %d cells on %d ranks, %d steps in %.3f s\n", size, size, ranks, steps,
           seconds);
    printf("spectral: error %.1e: %s\n", error, correct ? "correct" : "WRONG");
  }
  free(strip.cells);
  free(strip.outgoing);
  free(strip.incoming);
  free(strip.roots);
  MPI_Finalize();
  return correct ? EXIT_SUCCESS : EXIT_FAILURE;
}
