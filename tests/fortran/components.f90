! Arrays whose elements are parts of larger ones, in mpi_f08.
program components
  use mpi_f08
  implicit none
  type base
    integer :: id
  end type
  type, extends(base) :: body
    integer :: mass, charge
  end type
  type(body), target, asynchronous :: bodies(4, 3)
  integer, asynchronous :: numbers(36), got(36)
  type(MPI_Comm) :: self
  type(MPI_Request) :: request
  integer :: i

  call MPI_Init()
  self = MPI_COMM_SELF
  call MPI_Comm_set_errhandler(self, MPI_ERRORS_RETURN)
  numbers = [(i, i = 1, size(numbers))]
  call pointers
  call parts_of_numbers_and_strings
  call extended_types
  call temporaries
  call MPI_Finalize()

contains

  subroutine clear
    bodies = body(-1, 0, -2)
  end subroutine

  subroutine expect_masses(masses, what)
    integer, intent(in) :: masses(4, 3)
    character(len=*), intent(in) :: what
    call check(all(bodies%mass == masses), what)
    call check(all(bodies%id == -1) .and. all(bodies%charge == -2), what // ': neighbours')
  end subroutine

  subroutine receive(masses)
    integer, pointer, asynchronous :: masses(:, :)
    call MPI_Irecv(masses, size(masses), MPI_INTEGER, 0, 0, self, request)
    call MPI_Send(numbers, size(masses), MPI_INTEGER, 0, 0, self)
    call MPI_Wait(request, MPI_STATUS_IGNORE)
    call MPI_Iallreduce(masses, got, size(masses), MPI_INTEGER, MPI_SUM, self, request)
    call MPI_Wait(request, MPI_STATUS_IGNORE)
    call check(all(got(:size(masses)) == numbers(:size(masses))), 'read through a pointer')
  end subroutine

  subroutine pointers
    integer, pointer :: masses(:, :)
    integer :: expected(4, 3)
    call clear
    masses => bodies%mass
    call receive(masses)
    call expect_masses(reshape(numbers, [4, 3]), 'pointer dummy')

    call clear
    expected = 0
    expected(4:1:-2, 2:) = reshape(numbers, [2, 2])
    masses => bodies(4:1:-2, 2:)%mass
    call receive(masses)
    call expect_masses(expected, 'negative stride')

    call clear
    masses => bodies%mass
    call MPI_Gather(numbers, 4, MPI_INTEGER, masses(4:1:-2, 2:), 4, MPI_INTEGER, 0, self)
    call expect_masses(expected, 'section of a pointer')

    call clear
    associate (named => bodies(4:1:-2, 2:)%mass)
      call MPI_Gather(numbers, 4, MPI_INTEGER, named, 4, MPI_INTEGER, 0, self)
    end associate
    call expect_masses(expected, 'associate')
  end subroutine

  subroutine receive_parts(reals, strings)
    real, pointer :: reals(:)
    character(len=2), pointer :: strings(:)
    call MPI_Gather([1.0, 2.0], 2, MPI_REAL, reals, 2, MPI_REAL, 0, self)
    call MPI_Sendrecv('abcd', 4, MPI_CHARACTER, 0, 0, strings, 4, MPI_CHARACTER, 0, 0, self, &
                      MPI_STATUS_IGNORE)
  end subroutine

  subroutine parts_of_numbers_and_strings
    complex, target :: waves(2)
    character(len=5), target :: words(2)
    real, pointer :: imaginary(:)
    character(len=2), pointer :: middles(:)
    waves = (9, 9)
    words = '-----'
    imaginary => waves%im
    middles => words(:)(2:3)
    call receive_parts(imaginary, middles)
    call check(all(waves == [(9, 1), (9, 2)]), 'imaginary parts')
    call check(all(words == ['-ab--', '-cd--']), 'substrings')
  end subroutine

  subroutine receive_objects(objects, count, type)
    class(base) :: objects(:)
    integer, intent(in) :: count
    type(MPI_Datatype), intent(in) :: type
    call MPI_Gather(numbers, count, type, objects, count, type, 0, self)
  end subroutine

  subroutine receive_bases(bases, count, type)
    type(base), pointer :: bases(:)
    integer, intent(in) :: count
    type(MPI_Datatype), intent(in) :: type
    call MPI_Gather(numbers, count, type, bases, count, type, 0, self)
  end subroutine

  subroutine receive_anything(objects)
    class(*) :: objects(:)
    call MPI_Gather(numbers, 3, MPI_INTEGER, objects, 3, MPI_INTEGER, 0, self)
  end subroutine

  subroutine extended_types
    type(base), pointer :: bases(:)
    type(MPI_Datatype) :: triple
    call MPI_Type_contiguous(3, MPI_INTEGER, triple)
    call MPI_Type_commit(triple)
    call clear
    call receive_objects(bodies(:, 1), 1, triple)
    call check(all(bodies(:, 1)%mass == [2, 0, 0, 0]), 'one whole object')
    call receive_objects(bodies(2, :), 36, MPI_BYTE)
    call check(all(bodies(2, :)%mass == [2, 5, 8]), 'whole objects, apart')
    call MPI_Type_free(triple)

    call clear
    bases => bodies(:, 1)%base
    call receive_bases(bases, 4, MPI_INTEGER)
    call check(all(bodies(:, 1)%id == [1, 2, 3, 4]) .and. all(bodies%mass == 0), 'parent parts')

    got = 0
    call receive_anything(got(1:5:2))
    call check(all(got(:6) == [1, 0, 2, 0, 3, 0]), 'unlimited polymorphism')
  end subroutine

  subroutine expect_refusal(code, what)
    integer, intent(in) :: code
    character(len=*), intent(in) :: what
    character(len=MPI_MAX_ERROR_STRING) :: text
    integer :: length
    call MPI_Error_string(code, text, length)
    call check(index(text, 'temporary') > 0, what)
  end subroutine

  subroutine temporaries
    integer, allocatable, asynchronous :: from_zero(:)
    integer(MPI_ADDRESS_KIND) :: address
    type(MPI_Request) :: second
    integer :: code, turn
    call clear
    call MPI_Irecv(bodies%mass, 12, MPI_INTEGER, 0, 0, self, request, code)
    call expect_refusal(code, 'receive')
    call MPI_Iallreduce(numbers, bodies%mass, 12, MPI_INTEGER, MPI_SUM, self, request, code)
    call expect_refusal(code, 'reduction')
    call MPI_Send_init(bodies%mass, 12, MPI_INTEGER, 0, 0, self, request, code)
    call expect_refusal(code, 'persistent send')
    call MPI_Get_address(bodies%mass, address, code)
    call expect_refusal(code, 'address')

    ! The second temporary takes the memory of the first.
    do turn = 1, 2
      second = request
      bodies%mass = turn
      call MPI_Issend(bodies%mass, 12, MPI_INTEGER, 0, turn, self, request)
    end do
    allocate (from_zero(0:11))
    do turn = 1, 2
      block
        type(MPI_Request) :: receipt
        call MPI_Irecv(from_zero, 12, MPI_INTEGER, 0, turn, self, receipt, code)
        call MPI_Wait(receipt, MPI_STATUS_IGNORE)
      end block
      call check(code == MPI_SUCCESS .and. all(from_zero == turn), 'a temporary is sent')
    end do
    call MPI_Wait(second, MPI_STATUS_IGNORE)
    call MPI_Wait(request, MPI_STATUS_IGNORE)
  end subroutine

end program
