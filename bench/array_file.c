// Times the collective write and read of a block-distributed cube of doubles, in the working
// directory. It uses nothing but MPI, so it builds against any library.
//
//     mpiexec -n RANKS array_file [KEY=VALUE | EDGE]...
//
// A hint holds for the edges after it.

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { axes = 3, fewest_turns = 5, most_turns = 51, largest_edge = 1024 };
static const double seconds_per_figure = 0.25;

typedef enum { write_new, overwrite, read_back, step_count } Step;

/// One rank's part of the cube.
typedef struct {
  int edge;
  int lengths[axes];
  int starts[axes];
  int count;
  double* values;
  MPI_Datatype in_file;
} Block;

static int rank;
static int ranks;
static char file_name[64];
static MPI_Info hints;

static void require(int condition, const char* complaint) {
  if (condition) return;
  fprintf(stderr, "array_file: %s\n", complaint);
  MPI_Abort(MPI_COMM_WORLD, 1);
  abort();
}

static Block make_block(int edge, const int grid[axes]) {
  Block block = {.edge = edge, .count = 1};
  for (int axis = axes - 1, rest = rank; axis >= 0; rest /= grid[axis--]) {
    const int place = rest % grid[axis];
    block.starts[axis] = edge * place / grid[axis];
    block.lengths[axis] = edge * (place + 1) / grid[axis] - block.starts[axis];
    block.count *= block.lengths[axis];
  }
  block.values = calloc((size_t)block.count, sizeof(double));
  require(block.values != NULL, "out of memory");
  MPI_Type_create_subarray(axes, (int[]){edge, edge, edge}, block.lengths, block.starts,
                           MPI_ORDER_C, MPI_DOUBLE, &block.in_file);
  MPI_Type_commit(&block.in_file);
  return block;
}

/// Each value is its own index in the file, plus `stamp`.
static void fill(const Block* block, int stamp) {
  double* value = block->values;
  for (int plane = 0; plane < block->lengths[0]; ++plane) {
    for (int row = 0; row < block->lengths[1]; ++row) {
      const int line = (block->starts[0] + plane) * block->edge + block->starts[1] + row;
      const double first = (double)line * block->edge + block->starts[2] + stamp;
      for (int column = 0; column < block->lengths[2]; ++column) *value++ = first + column;
    }
  }
}

static double sum_of(const Block* block) {
  double sum = 0;
  for (int index = 0; index < block->count; ++index) sum += block->values[index];
  return sum;
}

/// Reads the file without MPI.
static void check_file(int edge, int stamp) {
  FILE* file = fopen(file_name, "rb");
  require(file != NULL, "cannot open the file");
  double line[largest_edge];
  for (int first = 0; first < edge * edge * edge; first += edge) {
    require(fread(line, sizeof(double), (size_t)edge, file) == (size_t)edge, "the file is short");
    for (int column = 0; column < edge; ++column) {
      require(line[column] == first + column + stamp, "the file has a wrong value");
    }
  }
  fclose(file);
}

/// The slowest rank's seconds from opening the file to closing it.
static double time_step(const Block* block, Step step) {
  if (step == write_new && rank == 0) unlink(file_name);
  MPI_Barrier(MPI_COMM_WORLD);
  double seconds = -MPI_Wtime();
  const int mode = step == read_back ? MPI_MODE_RDONLY : MPI_MODE_WRONLY | MPI_MODE_CREATE;
  MPI_File file;
  MPI_File_open(MPI_COMM_WORLD, file_name, mode, hints, &file);
  MPI_File_set_view(file, 0, MPI_DOUBLE, block->in_file, "native", MPI_INFO_NULL);
  if (step == read_back) {
    MPI_File_read_all(file, block->values, block->count, MPI_DOUBLE, MPI_STATUS_IGNORE);
  } else {
    MPI_File_write_all(file, block->values, block->count, MPI_DOUBLE, MPI_STATUS_IGNORE);
  }
  MPI_File_close(&file);
  seconds += MPI_Wtime();
  MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return seconds;
}

static int ascending(const void* left, const void* right) {
  const double difference = *(const double*)left - *(const double*)right;
  return (difference > 0) - (difference < 0);
}

static double median_seconds(const Block* block, Step step) {
  double seconds[most_turns];
  int turns = 0;
  for (double spent = 0; turns < fewest_turns || (spent < seconds_per_figure && turns < most_turns);
       spent += seconds[turns++]) {
    fill(block, (int)step);
    seconds[turns] = time_step(block, step);
  }
  qsort(seconds, (size_t)turns, sizeof(double), ascending);
  return seconds[turns / 2];
}

static void measure_grid(int edge, const int grid[axes]) {
  if (edge < grid[0] || edge < grid[1] || edge < grid[2]) return;
  Block block = make_block(edge, grid);
  double seconds[step_count];
  for (Step step = write_new; step < step_count; ++step) {
    seconds[step] = median_seconds(&block, step);
    if (step != read_back && rank == 0) check_file(edge, (int)step);
  }
  const double sum_read = sum_of(&block);
  fill(&block, overwrite);
  require(sum_read == sum_of(&block), "the values read are not those written");
  if (rank == 0) {
    printf("%d\t%dx%dx%d\t%.3f\t%.3f\t%.3f\n", edge, grid[0], grid[1], grid[2],
           1e3 * seconds[write_new], 1e3 * seconds[overwrite], 1e3 * seconds[read_back]);
    fflush(stdout);
    unlink(file_name);
  }
  MPI_Type_free(&block.in_file);
  free(block.values);
}

/// Slabs across each axis, and the most even grid if that is another.
static void measure_edge(int edge) {
  require(edge > 0 && edge <= largest_edge, "an edge must be a number from 1 to 1024");
  for (int axis = 0; axis < axes; ++axis) {
    int slabs[axes] = {1, 1, 1};
    slabs[axis] = ranks;
    measure_grid(edge, slabs);
  }
  int even[axes] = {0};
  MPI_Dims_create(ranks, axes, even);
  if (even[1] > 1) measure_grid(edge, even);
}

static void take_argument(char* argument) {
  char* sign = strchr(argument, '=');
  if (sign == NULL) {
    measure_edge((int)strtol(argument, NULL, 10));
    return;
  }
  *sign = '\0';
  MPI_Info_set(hints, argument, sign + 1);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
  int process = getpid();
  MPI_Bcast(&process, 1, MPI_INT, 0, MPI_COMM_WORLD);
  snprintf(file_name, sizeof file_name, "array-file-%d", process);
  if (rank == 0) puts("edge\tgrid\tnew file, ms\toverwrite, ms\tread, ms");
  MPI_Info_create(&hints);
  for (int index = 1; index < argc; ++index) take_argument(argv[index]);
  if (argc == 1) {
    measure_edge(64);
    measure_edge(256);
  }
  MPI_Info_free(&hints);
  MPI_Finalize();
  return 0;
}
