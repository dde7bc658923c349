// Counts the ways to put N queens on a board of N x N, as a task farm that polls.
//
//     mpiexec -n 4 queens [N]
//
// A task is a placement of the first rows. Tasks differ widely in length, so the ranks ask rank 0
// for one at a time. Rank 0 searches too, and looks for requests with MPI_Iprobe as it goes.

#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

enum { default_size = 15, max_size = 18, rows_of_task = 4, boards_per_poll = 256 };
enum { request_tag, task_tag, stop_tag };

static const long long known_counts[max_size + 1] = {
    1,   1,    0,     0,     2,      10,      4,        40,       92,       352,
    724, 2680, 14200, 73712, 365596, 2279184, 14772512, 95815104, 666090624};

/// The squares of the next row that the queens so far attack, a bit for each.
typedef struct {
  unsigned straight, leftward, rightward;
} Board;

/// Only rank 0 has tasks.
typedef struct {
  unsigned full_row;
  Board* tasks;
  int task_count, next_task, busy_workers;
  unsigned boards_seen;
} Farm;

static unsigned free_squares(const Farm* farm, Board board) {
  return farm->full_row & ~(board.straight | board.leftward | board.rightward);
}

static Board with_queen(Board board, unsigned square) {
  return (Board){board.straight | square, (board.leftward | square) << 1,
                 (board.rightward | square) >> 1};
}

static void list_tasks(Farm* farm, Board board, int rows) {
  if (rows == 0 || board.straight == farm->full_row) {
    farm->tasks[farm->task_count++] = board;
    return;
  }
  for (unsigned squares = free_squares(farm, board); squares != 0; squares &= squares - 1) {
    list_tasks(farm, with_queen(board, squares & -squares), rows - 1);
  }
}

static void answer_request(Farm* farm) {
  MPI_Status status;
  MPI_Recv(NULL, 0, MPI_BYTE, MPI_ANY_SOURCE, request_tag, MPI_COMM_WORLD, &status);
  if (farm->next_task < farm->task_count) {
    MPI_Send(&farm->tasks[farm->next_task++], 3, MPI_UNSIGNED, status.MPI_SOURCE, task_tag,
             MPI_COMM_WORLD);
  } else {
    MPI_Send(NULL, 0, MPI_UNSIGNED, status.MPI_SOURCE, stop_tag, MPI_COMM_WORLD);
    --farm->busy_workers;
  }
}

static long long search(Farm* farm, Board board) {
  if (++farm->boards_seen % boards_per_poll == 0 && farm->busy_workers > 0) {
    int is_there;
    MPI_Iprobe(MPI_ANY_SOURCE, request_tag, MPI_COMM_WORLD, &is_there, MPI_STATUS_IGNORE);
    if (is_there) answer_request(farm);
  }
  long long count = board.straight == farm->full_row;
  for (unsigned squares = free_squares(farm, board); squares != 0; squares &= squares - 1) {
    count += search(farm, with_queen(board, squares & -squares));
  }
  return count;
}

static long long lead(Farm* farm, int ranks) {
  static Board tasks[max_size * max_size * max_size * max_size];
  farm->tasks = tasks;
  farm->busy_workers = ranks - 1;
  list_tasks(farm, (Board){0}, rows_of_task);
  long long count = 0;
  while (farm->next_task < farm->task_count) count += search(farm, tasks[farm->next_task++]);
  while (farm->busy_workers > 0) answer_request(farm);
  return count;
}

static long long follow(Farm* farm) {
  for (long long count = 0;;) {
    Board task;
    MPI_Status status;
    MPI_Sendrecv(NULL, 0, MPI_BYTE, 0, request_tag, &task, 3, MPI_UNSIGNED, 0, MPI_ANY_TAG,
                 MPI_COMM_WORLD, &status);
    if (status.MPI_TAG == stop_tag) return count;
    count += search(farm, task);
  }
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
  if (argc > 2 || size == 0) {
    if (rank == 0) fprintf(stderr, "usage: queens [N], with N from 1 to %d\n", max_size);
    MPI_Finalize();
    return 2;
  }

  Farm farm = {.full_row = (1U << size) - 1};
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Pcontrol(1);
  const double start = MPI_Wtime();
  long long count = rank == 0 ? lead(&farm, ranks) : follow(&farm);
  MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_LONG_LONG, MPI_SUM, MPI_COMM_WORLD);
  const double seconds = MPI_Wtime() - start;
  MPI_Pcontrol(0);

  const bool correct = count == known_counts[size];
  if (rank == 0) {
    printf("queens: %d x %d squares, %d tasks in %.3f s\n", size, size, farm.task_count, seconds);
    printf("queens: %lld solutions: %s\n", count, correct ? "correct" : "WRONG");
  }
  MPI_Finalize();
  return correct ? EXIT_SUCCESS : EXIT_FAILURE;
}
