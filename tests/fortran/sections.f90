! Array sections in mpi_f08. Fortran's own assignments give the expected values.
program sections
  use mpi_f08
  implicit none
  integer, asynchronous :: from(6, 5, 4), to(6, 5, 4)
  integer :: expected(6, 5, 4), rank, ranks, i

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  call check(MPI_SUBARRAYS_SUPPORTED, 'supported')
  from = reshape([(i, i = 1, size(from))], shape(from))
  call every_count
  call items_across_gaps
  call collectives
  call one_sided
  call assumed_size(from)
  call MPI_Finalize()

contains

  subroutine clear
    to = 0
    expected = 0
  end subroutine

  subroutine every_count
    type(MPI_Request) :: requests(2)
    type(MPI_Status) :: statuses(2)
    integer :: count, received, packed(24)
    do count = 0, 24
      call clear
      packed = reshape(from(6:1:-2, 2:3, :), [24])
      packed(count + 1:) = 0
      expected(2:5, 1:5:2, 1:4:3) = reshape(packed, [4, 3, 2])
      call MPI_Irecv(to(2:5, 1:5:2, 1:4:3), count, MPI_INTEGER, 0, 0, MPI_COMM_SELF, requests(1))
      call MPI_Isend(from(6:1:-2, 2:3, :), int(count, MPI_COUNT_KIND), MPI_INTEGER, 0, 0, &
                     MPI_COMM_SELF, requests(2))
      call MPI_Waitall(2, requests, statuses)
      call MPI_Get_count(statuses(1), MPI_INTEGER, received)
      call check(all(to == expected) .and. received == count, 'a part of a section')
    end do
  end subroutine

  subroutine items_across_gaps
    type(MPI_Datatype) :: alternate
    type(MPI_Request) :: request
    logical :: done
    integer :: turn
    call MPI_Type_vector(3, 1, 2, MPI_INTEGER, alternate)
    call MPI_Type_commit(alternate)
    call MPI_Recv_init(to(1, :, 2), 1, alternate, 0, 0, MPI_COMM_SELF, request)
    do turn = 1, 2
      to = -turn
      expected = -turn
      expected(1, 1:5:2, 2) = from(turn, 1:5:2, 1)
      call MPI_Start(request)
      call MPI_Test(request, done, MPI_STATUS_IGNORE)
      call check(.not. done, 'not yet sent')
      call MPI_Send(from(turn, :, 1), 1, alternate, 0, 0, MPI_COMM_SELF)
      call MPI_Wait(request, MPI_STATUS_IGNORE)
      call check(all(to == expected), 'persistent receive')
    end do
    to = 0
    call MPI_Wait(request, MPI_STATUS_IGNORE)
    call MPI_Request_free(request)
    call check(all(to == 0), 'an inactive request stores nothing')
    call MPI_Type_free(alternate)
  end subroutine

  subroutine collectives
    type(MPI_Request) :: request(1)
    integer :: index
    call clear
    expected(3, :, :) = ranks * from(1, :, :)
    call MPI_Iallreduce(from(1, :, :), to(3, :, :), 20, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, &
                        request(1))
    call MPI_Waitany(1, request, index, MPI_STATUS_IGNORE)
    call check(all(to == expected) .and. request(1) == MPI_REQUEST_NULL, 'nonblocking reduction')
    call clear
    to(2, rank + 1, 1) = rank + 1
    expected(2, :ranks, 1) = [(i, i = 1, ranks)]
    call MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, to(2, :, 1), 1, MPI_INTEGER, &
                       MPI_COMM_WORLD)
    call check(all(to == expected), 'gather in place')
  end subroutine

  subroutine one_sided
    integer, asynchronous :: exposed(5)
    type(MPI_Win) :: win
    character(len=MPI_MAX_ERROR_STRING) :: text
    integer :: code, class, length
    integer(MPI_ADDRESS_KIND), parameter :: start = 0, bytes = 20
    exposed = 0
    call clear
    call MPI_Win_create(exposed, bytes, 4, MPI_INFO_NULL, MPI_COMM_WORLD, win)
    call MPI_Win_fence(0, win)
    call MPI_Accumulate(from(2, :, 2), 5, MPI_INTEGER, 0, start, 5, MPI_INTEGER, MPI_SUM, win)
    call MPI_Win_fence(0, win)
    call MPI_Get(to(4, :, 4), 5, MPI_INTEGER, 0, start, 5, MPI_INTEGER, win)
    call MPI_Win_fence(0, win)
    expected(4, :, 4) = ranks * from(2, :, 2)
    call check(all(to == expected), 'accumulate and get')

    call MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN)
    call MPI_Get(to(4, :, 4), 6, MPI_INTEGER, 0, start, 6, MPI_INTEGER, win, code)
    call MPI_Error_class(code, class)
    call MPI_Error_string(code, text, length)
    call check(class == MPI_ERR_BUFFER .and. index(text, 'outside') > 0, 'too small')
    call MPI_Accumulate(to(4, :, 4), 1, MPI_2INTEGER, 0, start, 1, MPI_2INTEGER, &
                        MPI_MAXLOC, win, code)
    call MPI_Error_string(code, text, length)
    call check(index(text, 'not contiguous') > 0, 'no copy without a request')
    call MPI_Win_free(win)
  end subroutine

  subroutine assumed_size(values)
    integer :: values(6, *)
    call clear
    call MPI_Sendrecv(values, size(from), MPI_INTEGER, 0, 0, to, size(to), MPI_INTEGER, 0, 0, &
                      MPI_COMM_SELF, MPI_STATUS_IGNORE)
    call check(all(to == from), 'assumed size')
  end subroutine

end program
