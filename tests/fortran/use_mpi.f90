! The module mpi. Other libraries' compilers build this too, so it keeps to MPI 3.1.
program use_mpi
  use, intrinsic :: iso_c_binding
  use mpi
  implicit none
  integer :: ierror, rank, ranks

  call MPI_Init(ierror)
  call MPI_Comm_rank(comm=MPI_COMM_WORLD, rank=rank, ierror=ierror)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, ierror)
  call any_buffer
  call sizes
  call windows
  call grids
  call MPI_Finalize(ierror)

contains

  subroutine any_buffer
    real(8) :: cube(2, 2, 2)
    character(len=5) :: word
    logical :: flag
    cube = rank
    word = merge('first', 'other', rank == 0)
    flag = rank == 0
    call MPI_Bcast(cube, 8, MPI_DOUBLE_PRECISION, ranks - 1, MPI_COMM_WORLD, ierror)
    call MPI_Bcast(word, 5, MPI_CHARACTER, 0, MPI_COMM_WORLD, ierror)
    call MPI_Allreduce(MPI_IN_PLACE, flag, 1, MPI_LOGICAL, MPI_LOR, MPI_COMM_WORLD, ierror)
    call check(all(nint(cube) == ranks - 1) .and. word == 'first' .and. flag, 'any buffer')
  end subroutine

  subroutine sizes
    integer(2) :: short = 0
    real(4) :: row(3) = 0
    complex(4) :: pairs(2) = 0
    character(len=5) :: word = '', words(2) = ''
    integer :: found(5)
    call MPI_Sizeof(short, found(1), ierror)
    call MPI_Sizeof(row, found(2), ierror)
    call MPI_Sizeof(pairs, found(3), ierror)
    call MPI_Sizeof(word, found(4), ierror)
    call MPI_Sizeof(words, found(5), ierror)
    call check(all(found == [2, 4, 8, 1, 1]), 'sizeof')
  end subroutine

  subroutine windows
    integer(MPI_ADDRESS_KIND) :: bytes, address, value
    integer, pointer :: cell
    integer :: win
    logical :: found
    bytes = 4
    call MPI_Win_allocate(bytes, 4, MPI_INFO_NULL, MPI_COMM_WORLD, address, win, ierror)
    call c_f_pointer(transfer(address, c_null_ptr), cell)
    call MPI_Win_fence(0, win, ierror)
    call MPI_Put(rank, 1, MPI_INTEGER, mod(rank + 1, ranks), bytes - 4, 1, MPI_INTEGER, win, ierror)
    call MPI_Win_fence(0, win, ierror)
    call check(cell == mod(rank + ranks - 1, ranks), 'put')
    call MPI_Win_get_attr(win, MPI_WIN_BASE, value, found, ierror)
    call check(found .and. value == address, 'base of window')
    call MPI_Win_get_attr(win, MPI_WIN_SIZE, value, found, ierror)
    call check(value == 4, 'size of window')
    call MPI_Win_get_attr(win, MPI_WIN_CREATE_FLAVOR, value, found, ierror)
    call check(value == MPI_WIN_FLAVOR_ALLOCATE, 'flavour of window')
    call MPI_Win_free(win, ierror)
  end subroutine

  subroutine grids
    integer :: grid, sides(2), place(2), everyone, chosen, members
    logical :: periods(2)
    call MPI_Cart_create(MPI_COMM_WORLD, 2, [ranks, 1], [.false., .true.], .false., grid, ierror)
    call MPI_Cart_get(grid, 2, sides, periods, place, ierror)
    call check(all(periods .eqv. [.false., .true.]) .and. place(1) == rank, 'grid')
    call MPI_Comm_group(grid, everyone, ierror)
    call MPI_Group_range_incl(everyone, 1, reshape([0, ranks - 1, 2], [3, 1]), chosen, ierror)
    call MPI_Group_size(chosen, members, ierror)
    call check(members == (ranks + 1) / 2, 'ranges')
    call MPI_Comm_free(grid, ierror)
  end subroutine

end program
