! Uses sentinels and predefined callbacks. BINDING is 1 for mpif.h, 2 for the module mpi and 3 for
! mpi_f08. NAME is the name of the subroutine, which no spelling changes.
#if BINDING == 3
#define HANDLE(kind) type(kind)
#else
#define HANDLE(kind) integer
#endif
subroutine NAME() bind(c)
#if BINDING == 2
  use mpi
#elif BINDING == 3
  use mpi_f08
#endif
  implicit none
#if BINDING == 1
  include 'mpif.h'
#endif
  HANDLE(MPI_Comm) :: graph, copy
  HANDLE(MPI_Datatype) :: absolute
  HANDLE(MPI_Request) :: requests(2)
  integer, volatile :: value, got
  integer(MPI_ADDRESS_KIND) :: address(1), attribute
  integer :: e, sources, destinations, key, none(1)
  logical :: flag

  value = 21
  call MPI_Allreduce(MPI_IN_PLACE, value, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, e)
  if (value /= 42) error stop 'MPI_IN_PLACE'

  call MPI_Get_address(value, address(1), e)
  call MPI_Type_create_hindexed(1, [1], address, MPI_INTEGER, absolute, e)
  call MPI_Type_commit(absolute, e)
  call MPI_Sendrecv(MPI_BOTTOM, 1, absolute, 0, 9, got, 1, MPI_INTEGER, 0, 9, MPI_COMM_SELF, &
                    MPI_STATUS_IGNORE, e)
  call MPI_Type_free(absolute, e)
  if (got /= 42) error stop 'MPI_BOTTOM'
  if (any(transfer(MPI_STATUS_IGNORE, [0]) /= 0)) error stop 'MPI_STATUS_IGNORE'

  call MPI_Irecv(got, 1, MPI_INTEGER, 0, 9, MPI_COMM_SELF, requests(1), e)
  call MPI_Isend(value, 1, MPI_INTEGER, 0, 9, MPI_COMM_SELF, requests(2), e)
  call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, e)
  if (any(transfer(MPI_STATUSES_IGNORE, [0]) /= 0)) error stop 'MPI_STATUSES_IGNORE'

  none = 0
  call MPI_Dist_graph_create_adjacent(MPI_COMM_SELF, 1, none, MPI_UNWEIGHTED, 1, none, &
                                      MPI_UNWEIGHTED, MPI_INFO_NULL, .false., graph, e)
  call MPI_Dist_graph_neighbors_count(graph, sources, destinations, flag, e)
  if (flag) error stop 'MPI_UNWEIGHTED'

  attribute = 5
  call MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, key, attribute, e)
  call MPI_Comm_set_attr(graph, key, attribute, e)
  call MPI_Comm_dup(graph, copy, e)
  call MPI_Comm_get_attr(copy, key, attribute, flag, e)
  if (.not. flag) error stop 'MPI_COMM_DUP_FN'
  call MPI_Comm_free(copy, e)
  call MPI_Comm_free(graph, e)
end subroutine
