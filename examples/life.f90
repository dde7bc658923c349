! Conway's Life on a torus, with a strip of rows on each rank. A row of a Fortran array is not
! contiguous, and mpi_f08 sends and receives it as it is.
!
! A glider moves one cell diagonally in four steps, so it is back after four steps for each row.
program life
  use mpi_f08
  implicit none
  integer, parameter :: rows = 6
  integer, allocatable, asynchronous :: cells(:, :)
  integer, allocatable :: start(:, :)
  type(MPI_Comm) :: ring
  integer :: rank, ranks, above, below, side, step, changed

  call MPI_Init()
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  call MPI_Cart_create(MPI_COMM_WORLD, 1, [ranks], [.true.], .true., ring)
  call MPI_Comm_rank(ring, rank)
  call MPI_Cart_shift(ring, 0, 1, above, below)

  ! Rows 0 and rows + 1 are the neighbours'.
  side = rows * ranks
  allocate (cells(0:rows + 1, side), source=0)
  if (rank == 0) cells(1:3, 1:3) = reshape([0, 0, 1, 1, 0, 1, 0, 1, 1], [3, 3])
  start = cells(1:rows, :)

  do step = 1, 4 * side
    call exchange_edges
    call advance
  end do

  changed = count(cells(1:rows, :) /= start)
  call MPI_Allreduce(MPI_IN_PLACE, changed, 1, MPI_INTEGER, MPI_SUM, ring)
  if (rank == 0) print '(a, i0, a, i0, a)', 'After ', 4 * side, ' steps, ', changed, ' cells differ'
  call MPI_Comm_free(ring)
  call MPI_Finalize()
  if (changed /= 0) error stop 'the glider has not come back'

contains

  subroutine exchange_edges
    type(MPI_Request) :: requests(4)
    call MPI_Irecv(cells(0, :), side, MPI_INTEGER, above, 0, ring, requests(1))
    call MPI_Irecv(cells(rows + 1, :), side, MPI_INTEGER, below, 1, ring, requests(2))
    call MPI_Isend(cells(rows, :), side, MPI_INTEGER, below, 0, ring, requests(3))
    call MPI_Isend(cells(1, :), side, MPI_INTEGER, above, 1, ring, requests(4))
    call MPI_Waitall(4, requests, MPI_STATUSES_IGNORE)
  end subroutine

  subroutine advance
    integer :: around(rows, side)
    around = cells(0:rows - 1, :) + cells(1:rows, :) + cells(2:rows + 1, :)
    around = around + cshift(around, 1, dim=2) + cshift(around, -1, dim=2) - cells(1:rows, :)
    cells(1:rows, :) = merge(1, 0, around == 3 .or. (around == 2 .and. cells(1:rows, :) == 1))
  end subroutine

end program
