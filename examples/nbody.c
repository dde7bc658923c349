// A cloud of stars under their own gravity, with MPI and OpenMP.
//
//     OMP_NUM_THREADS=2 mpiexec -n 2 nbody [STARS [STEPS]]
//
// Every rank has all stars, and computes the forces of some pairs, which an allreduce adds up. A
// star is paired with those after it, so the threads' equal shares of the stars are uneven work.
// The leapfrog scheme keeps the energy, which checks the result.

#include <math.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

enum { default_stars = 512, max_stars = 20000, default_steps = 1500, max_steps = 1000000 };

static const double time_step = 2e-3;
static const double softening = 0.1;
static const double tolerance = 1e-3;

/// Three numbers for each star. The stars weigh 1 together.
typedef struct {
  int stars, rank, ranks;
  double *places, *velocities;
  double* pulls;  ///< The accelerations, and then the potential energy.
} Cloud;

static void find_pulls(const Cloud* cloud) {
  const int stars = cloud->stars;
  const int last = 3 * stars;
  const double mass = 1.0 / stars;
  const double* places = cloud->places;
  double* pulls = cloud->pulls;
  for (int index = 0; index <= last; ++index) pulls[index] = 0;
#pragma omp parallel for schedule(static) reduction(+ : pulls[ : last + 1])
  for (int one = 3 * cloud->rank; one < last; one += 3 * cloud->ranks) {
    double own[3] = {0, 0, 0};
    double potential = 0;
    for (int other = one + 3; other < last; other += 3) {
      const double x = places[other] - places[one];
      const double y = places[other + 1] - places[one + 1];
      const double z = places[other + 2] - places[one + 2];
      const double nearness = 1 / sqrt(x * x + y * y + z * z + softening * softening);
      const double pull = mass * nearness * nearness * nearness;
      own[0] += pull * x;
      own[1] += pull * y;
      own[2] += pull * z;
      pulls[other] -= pull * x;
      pulls[other + 1] -= pull * y;
      pulls[other + 2] -= pull * z;
      potential -= nearness;
    }
    for (int axis = 0; axis < 3; ++axis) pulls[one + axis] += own[axis];
    pulls[last] += mass * mass * potential;
  }
  MPI_Allreduce(MPI_IN_PLACE, pulls, last + 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

static void take_step(const Cloud* cloud) {
  for (int index = 0; index < 3 * cloud->stars; ++index) {
    cloud->velocities[index] += time_step / 2 * cloud->pulls[index];
    cloud->places[index] += time_step * cloud->velocities[index];
  }
  find_pulls(cloud);
  for (int index = 0; index < 3 * cloud->stars; ++index) {
    cloud->velocities[index] += time_step / 2 * cloud->pulls[index];
  }
}

static double energy_of(const Cloud* cloud) {
  const int last = 3 * cloud->stars;
  double squares = 0;
  for (int index = 0; index < last; ++index) squares += pow(cloud->velocities[index], 2);
  return squares / 2 / cloud->stars + cloud->pulls[last];
}

/// The stars start at rest, strewn over a cube in the same way on every rank.
static Cloud make_cloud(int stars) {
  const size_t numbers = (size_t)3 * stars;
  double* memory = calloc(3 * numbers + 1, sizeof(double));
  if (memory == NULL) {
    fprintf(stderr, "nbody: out of memory\n");
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    exit(EXIT_FAILURE);
  }
  Cloud cloud = {stars, 0, 1, memory, memory + numbers, memory + 2 * numbers};
  MPI_Comm_rank(MPI_COMM_WORLD, &cloud.rank);
  MPI_Comm_size(MPI_COMM_WORLD, &cloud.ranks);
  long long state = 1;
  for (size_t index = 0; index < numbers; ++index) {
    state = state * 48271 % 2147483647;
    cloud.places[index] = 2.0 * (double)state / 2147483647 - 1;
  }
  return cloud;
}

/// The number in `text`, or 0 if it is not a whole number from 1 to `limit`.
static int parse_count(const char* text, int limit) {
  char* end;
  const long value = strtol(text, &end, 10);
  return *end == '\0' && value >= 1 && value <= limit ? (int)value : 0;
}

int main(int argc, char** argv) {
  int level;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
  int rank;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const int stars = argc > 1 ? parse_count(argv[1], max_stars) : default_stars;
  const int steps = argc > 2 ? parse_count(argv[2], max_steps) : default_steps;
  if (argc > 3 || stars < 2 || steps == 0) {
    if (rank == 0) {
      fprintf(stderr, "usage: nbody [STARS [STEPS]], with STARS from 2 to %d\n", max_stars);
    }
    MPI_Finalize();
    return 2;
  }

  const Cloud cloud = make_cloud(stars);
  find_pulls(&cloud);
  const double first_energy = energy_of(&cloud);
  MPI_Pcontrol(1);
  const double start = MPI_Wtime();
  for (int step = 0; step < steps; ++step) take_step(&cloud);
  const double seconds = MPI_Wtime() - start;
  MPI_Pcontrol(0);

  const double drift = fabs(energy_of(&cloud) / first_energy - 1);
  const bool correct = drift < tolerance;
  if (rank == 0) {
    printf("nbody: %d stars, %d steps in %.3f s\n", stars, steps, seconds);
    printf("nbody: the energy drifted by %.1e: %s\n", drift, correct ? "correct" : "WRONG");
  }
  free(cloud.places);
  MPI_Finalize();
  return correct ? EXIT_SUCCESS : EXIT_FAILURE;
}
