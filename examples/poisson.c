// Poisson's equation on a square, by conjugate gradients: a halo and two small allreduces in every
// iteration, so latency decides how it scales.
//
//     mpiexec -n 4 poisson [SIZE [SOLVES]]
//
// Each rank owns a strip of rows of the SIZE x SIZE grid. Each right-hand side is made from a known
// solution, against which the result is checked.

#include <math.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

enum { default_size = 96, max_size = 20000, default_solves = 100, max_solves = 1000000 };

static const double residual_reduction = 1e-11;
static const double tolerance = 1e-6;

/// One rank's rows. A vector has a border of one cell, which is zero at the square's edge.
typedef struct {
  int size, first_row, rows;
  int above, below;
  size_t width;
  double *solution, *residual, *direction, *product;
} Strip;

static double* make_vector(const Strip* strip) {
  double* vector = calloc(strip->width * (strip->rows + 2), sizeof(double));
  if (vector == NULL) {
    fprintf(stderr, "poisson: out of memory; use more ranks or a smaller SIZE\n");
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    exit(EXIT_FAILURE);
  }
  return vector;
}

static Strip make_strip(int size, int rank, int ranks) {
  Strip strip = {.size = size, .first_row = size * rank / ranks, .width = size + 2};
  strip.rows = size * (rank + 1) / ranks - strip.first_row;
  strip.above = rank > 0 ? rank - 1 : MPI_PROC_NULL;
  strip.below = rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL;
  strip.solution = make_vector(&strip);
  strip.residual = make_vector(&strip);
  strip.direction = make_vector(&strip);
  strip.product = make_vector(&strip);
  return strip;
}

/// Rough, so that the solver has all frequencies to work on.
static double known_solution(const Strip* strip, int solve, int row, int column) {
  const long long cell = (long long)(strip->first_row + row) * strip->size + column;
  return (double)((cell * cell + solve) % 101) / 101;
}

static double sum_over_ranks(double value) {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  return value;
}

/// Applies the five-point stencil to the direction. Returns the dot product of that and the result.
static double multiply(const Strip* strip) {
  double* cells = strip->direction;
  const size_t width = strip->width;
  const int size = strip->size;
  MPI_Request requests[4];
  MPI_Irecv(&cells[1], size, MPI_DOUBLE, strip->above, 0, MPI_COMM_WORLD, &requests[0]);
  MPI_Irecv(&cells[(strip->rows + 1) * width + 1], size, MPI_DOUBLE, strip->below, 0,
            MPI_COMM_WORLD, &requests[1]);
  MPI_Isend(&cells[width + 1], size, MPI_DOUBLE, strip->above, 0, MPI_COMM_WORLD, &requests[2]);
  MPI_Isend(&cells[strip->rows * width + 1], size, MPI_DOUBLE, strip->below, 0, MPI_COMM_WORLD,
            &requests[3]);
  MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
  double dot = 0;
  for (int row = 1; row <= strip->rows; ++row) {
    for (size_t at = row * width + 1; at <= row * width + size; ++at) {
      const double around = cells[at - 1] + cells[at + 1] + cells[at - width] + cells[at + width];
      strip->product[at] = 4 * cells[at] - around;
      dot += cells[at] * strip->product[at];
    }
  }
  return sum_over_ranks(dot);
}

/// Makes the right-hand side, and a first guess of zero. Returns the residual's square.
static double pose(const Strip* strip, int solve) {
  for (int row = 1; row <= strip->rows; ++row) {
    for (int column = 1; column <= strip->size; ++column) {
      strip->direction[row * strip->width + column] = known_solution(strip, solve, row, column);
    }
  }
  multiply(strip);
  double square = 0;
  for (size_t at = strip->width; at < (strip->rows + 1) * strip->width; ++at) {
    strip->solution[at] = 0;
    strip->residual[at] = strip->direction[at] = strip->product[at];
    square += strip->residual[at] * strip->residual[at];
  }
  return sum_over_ranks(square);
}

/// Returns the number of iterations.
static int iterate(const Strip* strip, double square) {
  const double goal = square * residual_reduction * residual_reduction;
  const size_t end = (strip->rows + 1) * strip->width;
  int iterations = 0;
  for (; square > goal && iterations < 20 * strip->size; ++iterations) {
    const double step = square / multiply(strip);
    double next = 0;
    for (size_t at = strip->width; at < end; ++at) {
      strip->solution[at] += step * strip->direction[at];
      strip->residual[at] -= step * strip->product[at];
      next += strip->residual[at] * strip->residual[at];
    }
    next = sum_over_ranks(next);
    const double kept = next / square;
    for (size_t at = strip->width; at < end; ++at) {
      strip->direction[at] = strip->residual[at] + kept * strip->direction[at];
    }
    square = next;
  }
  return iterations;
}

static double local_error(const Strip* strip, int solve) {
  double largest = 0;
  for (int row = 1; row <= strip->rows; ++row) {
    for (int column = 1; column <= strip->size; ++column) {
      const double error = fabs(strip->solution[row * strip->width + column] -
                                known_solution(strip, solve, row, column));
      largest = fmax(largest, isnan(error) ? INFINITY : error);
    }
  }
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
  const int solves = argc > 2 ? parse_count(argv[2], max_solves) : default_solves;
  if (argc > 3 || size < ranks || solves == 0) {
    if (rank == 0) {
      fprintf(stderr, "usage: poisson [SIZE [SOLVES]], with SIZE from the number of ranks to %d\n",
              max_size);
    }
    MPI_Finalize();
    return 2;
  }

  const Strip strip = make_strip(size, rank, ranks);
  long iterations = 0;
  double error = 0;
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Pcontrol(1);
  const double start = MPI_Wtime();
  for (int solve = 0; solve < solves; ++solve) {
    iterations += iterate(&strip, pose(&strip, solve));
    error = fmax(error, local_error(&strip, solve));
  }
  MPI_Allreduce(MPI_IN_PLACE, &error, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  const double seconds = MPI_Wtime() - start;
  MPI_Pcontrol(0);

  const bool correct = error < tolerance;
  if (rank == 0) {
    printf("poisson: %d x %d cells, %d solves with %ld iterations in %.3f s\n", size, size, solves,
           iterations, seconds);
    printf("poisson: error %.1e: %s\n", error, correct ? "correct" : "WRONG");
  }
  free(strip.solution);
  free(strip.residual);
  free(strip.direction);
  free(strip.product);
  MPI_Finalize();
  return correct ? EXIT_SUCCESS : EXIT_FAILURE;
}
