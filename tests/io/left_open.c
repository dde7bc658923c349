// MPI ends while a file is open and the request of a write has been freed.
//
//     mpiexec -n RANKS PROGRAM world|session kept|lost
//
// With `kept` the data must reach the file. With `lost` the disk is full, which must end the job.

#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { length = 100000 };
static int values[length];

static MPI_Comm start_session(MPI_Session* session) {
  MPI_Group group;
  MPI_Comm comm;
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, session);
  MPI_Group_from_session_pset(*session, "mpi://WORLD", &group);
  MPI_Comm_create_from_group(group, "left open", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
  MPI_Group_free(&group);
  return comm;
}

static void write_and_forget(MPI_Comm comm, const char* name, int rank, int size) {
  MPI_File file;
  MPI_Datatype column;
  MPI_Request request;
  MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
  MPI_File_open(comm, name, MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
  MPI_File_set_errhandler(file, MPI_ERRORS_RETURN);
  MPI_Type_create_resized(MPI_INT, 0, size * (MPI_Aint)sizeof(int), &column);
  MPI_Type_commit(&column);
  MPI_File_set_view(file, rank * (MPI_Offset)sizeof(int), MPI_INT, column, "native", MPI_INFO_NULL);
  MPI_Type_free(&column);
  for (int index = 0; index < length; ++index) values[index] = index * size + rank;
  MPI_File_iwrite_all(file, values, length, MPI_INT, &request);
  MPI_Request_free(&request);
}

static bool counts_up_to(const char* name, int total) {
  FILE* stream = fopen(name, "r");
  if (stream == NULL) return false;
  int found = 0;
  for (int value; fread(&value, sizeof value, 1, stream) == 1 && value == found;) ++found;
  fclose(stream);
  unlink(name);
  if (found != total) fprintf(stderr, "FAILED: the file has %d of %d values\n", found, total);
  return found == total;
}

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const bool in_world = strcmp(argv[1], "world") == 0;
  const bool kept = strcmp(argv[2], "kept") == 0;
  MPI_Session session = MPI_SESSION_NULL;
  if (in_world) MPI_Init(NULL, NULL);
  MPI_Comm comm = in_world ? MPI_COMM_WORLD : start_session(&session);
  int rank;
  int size;
  int process = getpid();
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &size);
  MPI_Bcast(&process, 1, MPI_INT, 0, comm);
  char name[64];
  snprintf(name, sizeof name, "left-open-%d", process);

  write_and_forget(comm, kept ? name : "/dev/full", rank, size);
  if (in_world) {
    MPI_Finalize();
  } else {
    MPI_Comm_free(&comm);
    MPI_Session_finalize(&session);
  }
  return kept && rank == 0 && !counts_up_to(name, length * size);
}
