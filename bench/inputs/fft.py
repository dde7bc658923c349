"""Transforms a small cube forth and back with mpi4py-fft, as a spectral solver does in each step.

Each transform transposes the cube with MPI_Alltoallw on subarrays.
"""

import numpy
from mpi4py import MPI
from mpi4py_fft import PFFT, newDistArray

SIDE = 32
STEPS = 10_000


def main() -> None:
    world = MPI.COMM_WORLD
    fft = PFFT(world, (SIDE, SIDE, SIDE), dtype=float, grid=(-1,), planner_effort="FFTW_MEASURE")
    field = newDistArray(fft, False)
    field[:] = numpy.random.default_rng(world.rank).random(field.shape)
    spectrum = fft.forward(field)
    world.Barrier()
    start = MPI.Wtime()
    for _ in range(STEPS):
        fft.backward()
        spectrum = fft.forward()
    seconds = world.allreduce(MPI.Wtime() - start, MPI.MAX)
    # The weights make it depend on where each value lies.
    weights = numpy.arange(spectrum.size).reshape(spectrum.shape) * (1 + world.rank)
    checksum = world.allreduce(float((abs(spectrum) * weights).sum()))
    if world.rank == 0:
        print(f"seconds {seconds}\nchecksum {checksum!r}")


if __name__ == "__main__":
    main()
