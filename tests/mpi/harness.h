// What every test program here shares. A program is a list of TEST cases, which all ranks run in
// the order they are written. The first failed check ends the job.
//
//     mpiexec -n RANKS PROGRAM [--threads=LEVEL] [--deny-single-copy[=late]] [CASE...]
#pragma once

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/// Tests size their per-rank arrays by this, and the harness refuses a larger job.
enum { max_ranks = 16 };
enum { kibibyte = 1 << 10, mebibyte = 1 << 20 };

extern int world_rank;
extern int world_size;
/// The neighbours on the ring of all ranks. In a job of one, both are the rank itself.
extern int next_rank;
extern int previous_rank;
/// The level that --threads asked for.
extern int requested_thread_level;

#define LENGTH(array) ((int)(sizeof(array) / sizeof((array)[0])))

/// A case that jobs of fewer than `ranks` ranks leave out.
#define TEST_WITH_RANKS(name, ranks)                               \
  static void test_##name(void);                                   \
  __attribute__((constructor)) static void register_##name(void) { \
    register_case(#name, test_##name, ranks, __LINE__);            \
  }                                                                \
  static void test_##name(void)
#define TEST(name) TEST_WITH_RANKS(name, 1)

#define FAIL(...) fail_at(__FILE__, __LINE__, __VA_ARGS__)
#define CHECK(condition) ((condition) ? (void)0 : FAIL("%s is false", #condition))
#define CHECK_EQUAL(actual, expected) check_equal(__FILE__, __LINE__, #actual, actual, expected)
#define CHECK_TEXT(actual, expected) check_text(__FILE__, __LINE__, #actual, actual, expected)
/// Compares the start of an array of int with the listed values.
#define CHECK_INTS(actual, ...)                                               \
  check_ints(__FILE__, __LINE__, #actual, actual, (const int[]){__VA_ARGS__}, \
             LENGTH(((const int[]){__VA_ARGS__})))
#define CHECK_STATUS(status, source, tag, type, count) \
  check_status(__FILE__, __LINE__, status, source, tag, type, count)
#define CHECK_ERROR(call, error_class) check_error(__FILE__, __LINE__, #call, call, error_class)

/// Says what this thread is trying now. A failure prints it, so loops can name their parameters.
__attribute__((format(printf, 1, 2))) void describe(const char* format, ...);

/// Ends the program with the status that CTest shows as "skipped". All ranks must call it.
_Noreturn void skip_program(const char* reason);

int rank_in(MPI_Comm comm);
int size_of(MPI_Comm comm);
bool is_complete(MPI_Request* request);
MPI_Datatype committed(MPI_Datatype type);

/// The value of a key, or "(none)". It lasts until the thread's next call.
const char* value_of(MPI_Info info, const char* key);

/// A duplicate of MPI_COMM_WORLD with MPI_ERRORS_RETURN.
MPI_Comm forgiving_world(void);
/// All ranks, last first, so that no rank can get by on its number in MPI_COMM_WORLD.
MPI_Comm reversed_world(void);
/// An intercommunicator between every third rank (side 0) and the others (side 1).
MPI_Comm uneven_intercommunicator(void);
int side_of(int rank_in_world);

// For the macros above, and the runner.
extern const char* current_case;
void register_case(const char* name, void (*body)(void), int ranks, int line);
__attribute__((format(printf, 3, 4))) _Noreturn void fail_at(const char* file, int line,
                                                             const char* format, ...);
void check_equal(const char* file, int line, const char* what, long long actual,
                 long long expected);
void check_text(const char* file, int line, const char* what, const char* actual,
                const char* expected);
void check_ints(const char* file, int line, const char* what, const int* actual,
                const int* expected, int count);
void check_status(const char* file, int line, const MPI_Status* status, int source, int tag,
                  MPI_Datatype type, MPI_Count count);
void check_error(const char* file, int line, const char* call, int code, int expected_class);
