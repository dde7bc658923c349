// What Rust's mpi crate relies on in mpi.h, beyond the standard ABI's functions.

#include <mpi.h>
#include <stdio.h>

// Its C shim copies predefined values into constants with static storage.
static const MPI_Comm comm = MPI_COMM_WORLD;
static const MPI_Datatype datatype = MPI_C_DOUBLE_COMPLEX;
static const MPI_Errhandler errhandler = MPI_ERRORS_RETURN;
static const MPI_File file = MPI_FILE_NULL;
static const MPI_Group group = MPI_GROUP_EMPTY;
static const MPI_Info info = MPI_INFO_NULL;
static const MPI_Message message = MPI_MESSAGE_NO_PROC;
static const MPI_Op op = MPI_LXOR;
static const MPI_Request request = MPI_REQUEST_NULL;
static const MPI_Win window = MPI_WIN_NULL;
static MPI_Status* const ignored[] = {MPI_STATUS_IGNORE, MPI_STATUSES_IGNORE};

// bindgen translates only macros without casts, and only those pass here. It gives a negative
// number the type i32, which the crate expects of MPI_UNDEFINED.
#if MPI_SUCCESS != 0 || MPI_UNDEFINED >= 0 || MPI_MAX_OBJECT_NAME <= 0 || MPI_APPNUM == 0 || \
    MPI_UNIVERSE_SIZE == 0
#error "a constant is no plain integer"
#endif

#define SURVIVES_FORTRAN(kind, handle) \
  (MPI_##kind##_f2c((MPI_Fint)MPI_##kind##_c2f(handle)) == handle)

int main(void) {
  MPI_Init(NULL, NULL);
  const int survivors = SURVIVES_FORTRAN(Comm, comm) + SURVIVES_FORTRAN(Type, datatype) +
                        SURVIVES_FORTRAN(Errhandler, errhandler) + SURVIVES_FORTRAN(File, file) +
                        SURVIVES_FORTRAN(Group, group) + SURVIVES_FORTRAN(Info, info) +
                        SURVIVES_FORTRAN(Message, message) + SURVIVES_FORTRAN(Op, op) +
                        SURVIVES_FORTRAN(Request, request) + SURVIVES_FORTRAN(Win, window);
  MPI_Request none = request;
  MPI_Wait(&none, ignored[0]);
  MPI_Waitall(1, &none, ignored[1]);
  printf("%d kinds of handle\n", survivors);
  return MPI_Finalize();
}
