// Multiplies one matrix from each rank with MPI_Reduce.
//
//     mpiexec -n 10 matrix_product
//
// Matrix products do not commute, so the result is right only if the library combines in rank
// order, whichever rank is the root. Entries wrap around modulo 2^64, which keeps the check exact.

#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { order = 3 };

typedef struct {
  uint64_t entry[order][order];
} Matrix;

static Matrix multiply(const Matrix* left, const Matrix* right) {
  Matrix product = {0};
  for (int row = 0; row < order; ++row) {
    for (int column = 0; column < order; ++column) {
      for (int inner = 0; inner < order; ++inner) {
        product.entry[row][column] += left->entry[row][inner] * right->entry[inner][column];
      }
    }
  }
  return product;
}

/// Its determinant is 1, so a long product never collapses to zero and hides a wrong order.
static Matrix matrix_of(int rank) {
  const uint64_t seed = rank;
  const Matrix lower = {{{1, 0, 0}, {seed + 1, 1, 0}, {2, seed * seed, 1}}};
  const Matrix upper = {{{1, 3, seed}, {0, 1, 2 * seed + 1}, {0, 0, 1}}};
  return multiply(&lower, &upper);
}

/// MPI passes the lower ranks' operand first, and wants the result in the second.
static void multiply_operation(void* lower, void* higher, int* count, MPI_Datatype* type) {
  (void)type;
  const Matrix* left = lower;
  Matrix* right = higher;
  for (int index = 0; index < *count; ++index) right[index] = multiply(&left[index], &right[index]);
}

static Matrix serial_product(int ranks) {
  Matrix product = matrix_of(0);
  for (int rank = 1; rank < ranks; ++rank) {
    const Matrix factor = matrix_of(rank);
    product = multiply(&product, &factor);
  }
  return product;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank;
  int ranks;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);

  MPI_Datatype matrix_type;
  MPI_Type_contiguous(order * order, MPI_UINT64_T, &matrix_type);
  MPI_Type_commit(&matrix_type);
  MPI_Op operation;
  MPI_Op_create(multiply_operation, /*commute=*/false, &operation);

  const Matrix mine = matrix_of(rank);
  const Matrix expected = serial_product(ranks);
  int wrong = 0;
  for (int root = 0; root < ranks; ++root) {
    for (int in_place = 0; in_place <= 1; ++in_place) {
      Matrix product = in_place ? mine : (Matrix){0};
      const void* source = in_place && rank == root ? MPI_IN_PLACE : &mine;
      MPI_Reduce(source, &product, 1, matrix_type, operation, root, MPI_COMM_WORLD);
      if (rank == root && memcmp(&product, &expected, sizeof product) != 0) {
        fprintf(stderr, "matrix_product: wrong at root %d%s\n", root, in_place ? ", in place" : "");
        ++wrong;
      }
    }
  }

  MPI_Allreduce(MPI_IN_PLACE, &wrong, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  if (rank == 0)
    printf("matrix_product: %d of %d products correct\n", 2 * ranks - wrong, 2 * ranks);
  MPI_Op_free(&operation);
  MPI_Type_free(&matrix_type);
  MPI_Finalize();
  return wrong == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
