"""Solves a small Poisson problem again and again with PETSc's conjugate gradients.

Each iteration exchanges a halo and takes three dot products.
"""

from petsc4py import PETSc

SIDE = 32
SOLVES = 3000


def laplacian() -> PETSc.Mat:
    matrix = PETSc.Mat().createAIJ([SIDE * SIDE] * 2, nnz=(5, 1))
    for row in range(*matrix.getOwnershipRange()):
        y, x = divmod(row, SIDE)
        matrix[row, row] = 4
        for next_y, next_x in ((y - 1, x), (y + 1, x), (y, x - 1), (y, x + 1)):
            if 0 <= next_y < SIDE and 0 <= next_x < SIDE:
                matrix[row, next_y * SIDE + next_x] = -1
    matrix.assemble()
    return matrix


def main() -> None:
    matrix = laplacian()
    solution, source = matrix.createVecs()
    source.setArray([row % 7 for row in range(*source.getOwnershipRange())])
    solver = PETSc.KSP().create()
    solver.setOperators(matrix)
    solver.setType("cg")
    solver.getPC().setType("jacobi")
    solver.setTolerances(rtol=1e-10)
    solver.solve(source, solution)
    start = PETSc.Log.getTime()
    for _ in range(SOLVES):
        solver.solve(source, solution)
    seconds = PETSc.Log.getTime() - start
    PETSc.Sys.Print(f"seconds {seconds}\nchecksum {solution.dot(source)!r}")


if __name__ == "__main__":
    main()
