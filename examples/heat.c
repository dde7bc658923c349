// Heat spreading over a square plate whose edges are held at zero.
//
//     mpiexec -n 4 heat [SIZE [STEPS]]
//
// Each rank owns a block of the SIZE x SIZE grid. The first temperature is an eigenvector of the
// five-point stencil, so each step only scales it, and the result can be checked to rounding error.

#include <math.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

enum { default_size = 1500, max_size = 100000, default_steps = 500, max_steps = 100000000 };
enum { steps_per_residual = 10 };

static const double pi = 3.14159265358979323846;
static const double diffusion = 0.2;  // The explicit scheme is stable up to 0.25.
static const double tolerance = 1e-10;

/// One rank's part of the grid. Its arrays have a halo of one cell on each side.
typedef struct {
  MPI_Comm grid;
  MPI_Datatype column;
  int size, first_row, first_column, rows, columns;
  int above, below, left, right;
  double *current, *next;
} Block;

static size_t at(const Block* block, int row, int column) {
  return (size_t)row * (block->columns + 2) + column;
}

/// Half a wave down and a whole one across, so that mixing up the axes shows.
static double first_temperature(const Block* block, int row, int column) {
  const double angle = pi / (block->size + 1);
  return sin(angle * (block->first_row + row)) * sin(2 * angle * (block->first_column + column));
}

/// What one step multiplies the first temperature by.
static double decay_per_step(int size) {
  const double angle = pi / (size + 1);
  return 1 - 4 * diffusion * (pow(sin(angle / 2), 2) + pow(sin(angle), 2));
}

static int first_of_share(int size, int share, int shares) {
  return (int)((long long)size * share / shares);
}

static Block make_block(MPI_Comm grid, int size) {
  int shape[2];
  int periodic[2];
  int place[2];
  MPI_Cart_get(grid, 2, shape, periodic, place);
  Block block = {.grid = grid, .size = size};
  block.first_row = first_of_share(size, place[0], shape[0]);
  block.first_column = first_of_share(size, place[1], shape[1]);
  block.rows = first_of_share(size, place[0] + 1, shape[0]) - block.first_row;
  block.columns = first_of_share(size, place[1] + 1, shape[1]) - block.first_column;
  MPI_Cart_shift(grid, 0, 1, &block.above, &block.below);
  MPI_Cart_shift(grid, 1, 1, &block.left, &block.right);
  MPI_Type_vector(block.rows, 1, block.columns + 2, MPI_DOUBLE, &block.column);
  MPI_Type_commit(&block.column);

  const size_t cells = at(&block, block.rows + 2, 0);
  block.current = calloc(cells, sizeof(double));
  block.next = calloc(cells, sizeof(double));
  if (block.current == NULL || block.next == NULL) {
    fprintf(stderr, "heat: no memory for %zu cells; use more ranks or a smaller SIZE\n", cells);
    MPI_Abort(grid, EXIT_FAILURE);
    exit(EXIT_FAILURE);
  }
  for (int row = 1; row <= block.rows; ++row) {
    for (int column = 1; column <= block.columns; ++column) {
      block.current[at(&block, row, column)] = first_temperature(&block, row, column);
    }
  }
  return block;
}

/// At the plate's edge the neighbour is MPI_PROC_NULL, so the halo there stays zero.
static void exchange_halos(const Block* block) {
  double* cells = block->current;
  const int rows = block->rows;
  const int columns = block->columns;
  MPI_Comm grid = block->grid;
  MPI_Request requests[8];
  MPI_Irecv(&cells[at(block, 0, 1)], columns, MPI_DOUBLE, block->above, 0, grid, &requests[0]);
  MPI_Irecv(&cells[at(block, rows + 1, 1)], columns, MPI_DOUBLE, block->below, 0, grid,
            &requests[1]);
  MPI_Irecv(&cells[at(block, 1, 0)], 1, block->column, block->left, 0, grid, &requests[2]);
  MPI_Irecv(&cells[at(block, 1, columns + 1)], 1, block->column, block->right, 0, grid,
            &requests[3]);
  MPI_Isend(&cells[at(block, 1, 1)], columns, MPI_DOUBLE, block->above, 0, grid, &requests[4]);
  MPI_Isend(&cells[at(block, rows, 1)], columns, MPI_DOUBLE, block->below, 0, grid, &requests[5]);
  MPI_Isend(&cells[at(block, 1, 1)], 1, block->column, block->left, 0, grid, &requests[6]);
  MPI_Isend(&cells[at(block, 1, columns)], 1, block->column, block->right, 0, grid, &requests[7]);
  MPI_Waitall(8, requests, MPI_STATUSES_IGNORE);
}

static void take_step(Block* block) {
  exchange_halos(block);
  for (int row = 1; row <= block->rows; ++row) {
    const double* above = &block->current[at(block, row - 1, 0)];
    const double* here = &block->current[at(block, row, 0)];
    const double* below = &block->current[at(block, row + 1, 0)];
    double* next = &block->next[at(block, row, 0)];
    for (int column = 1; column <= block->columns; ++column) {
      const double around = above[column] + below[column] + here[column - 1] + here[column + 1];
      next[column] = here[column] + diffusion * (around - 4 * here[column]);
    }
  }
  double* previous = block->current;
  block->current = block->next;
  block->next = previous;
}

/// The root mean square of the last step's change, over the whole plate.
static double global_residual(const Block* block) {
  double squares = 0;
  for (int row = 1; row <= block->rows; ++row) {
    for (size_t cell = at(block, row, 1); cell <= at(block, row, block->columns); ++cell) {
      const double change = block->current[cell] - block->next[cell];
      squares += change * change;
    }
  }
  MPI_Allreduce(MPI_IN_PLACE, &squares, 1, MPI_DOUBLE, MPI_SUM, block->grid);
  return sqrt(squares) / block->size;
}

/// The largest distance of any cell from the exact solution.
static double global_error(const Block* block, int steps) {
  const double scale = pow(decay_per_step(block->size), steps);
  double largest = 0;
  for (int row = 1; row <= block->rows; ++row) {
    for (int column = 1; column <= block->columns; ++column) {
      const double exact = scale * first_temperature(block, row, column);
      const double error = fabs(block->current[at(block, row, column)] - exact);
      largest = fmax(largest, isnan(error) ? INFINITY : error);
    }
  }
  MPI_Allreduce(MPI_IN_PLACE, &largest, 1, MPI_DOUBLE, MPI_MAX, block->grid);
  return largest;
}

/// Returns whether the result is right.
static bool solve(MPI_Comm grid, const int shape[2], int size, int steps) {
  Block block = make_block(grid, size);
  MPI_Pcontrol(1);
  const double start = MPI_Wtime();
  double residual = 0;
  for (int step = 1; step <= steps; ++step) {
    take_step(&block);
    if (step % steps_per_residual == 0 || step == steps) residual = global_residual(&block);
  }
  const double seconds = MPI_Wtime() - start;
  MPI_Pcontrol(0);
  const double error = global_error(&block, steps);
  const bool correct = error < tolerance;

  int rank;
  MPI_Comm_rank(grid, &rank);
  if (rank == 0) {
    printf("heat: %d x %d cells on %d x %d ranks, %d steps in %.3f s\n", size, size, shape[0],
           shape[1], steps, seconds);
    printf("heat: residual %.6e, error against the exact solution %.1e: %s\n", residual, error,
           correct ? "correct" : "WRONG");
  }
  MPI_Type_free(&block.column);
  free(block.current);
  free(block.next);
  return correct;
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
  if (argc > 3 || size == 0 || steps == 0) {
    if (rank == 0) {
      fprintf(stderr, "usage: heat [SIZE [STEPS]], with SIZE from 1 to %d and STEPS from 1 to %d\n",
              max_size, max_steps);
    }
    MPI_Finalize();
    return 2;
  }

  int shape[2] = {0, 0};
  MPI_Dims_create(ranks, 2, shape);
  // Every block needs a cell. Ranks that are left over get MPI_COMM_NULL.
  for (int axis = 0; axis < 2; ++axis) shape[axis] = shape[axis] < size ? shape[axis] : size;
  const int periodic[2] = {false, false};
  MPI_Comm grid;
  MPI_Cart_create(MPI_COMM_WORLD, 2, shape, periodic, /*reorder=*/true, &grid);

  bool correct = true;
  if (grid != MPI_COMM_NULL) {
    correct = solve(grid, shape, size, steps);
    MPI_Comm_free(&grid);
  }
  MPI_Finalize();
  return correct ? EXIT_SUCCESS : EXIT_FAILURE;
}
