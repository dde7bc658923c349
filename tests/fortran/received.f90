! A receive into an array section changes only the elements that it receives. Each test fills the
! others while the operation is under way. The same receive into a contiguous array says which.
program received
  use mpi_f08
  implicit none
  integer, parameter :: n = 48, untouched = -1, own = -7
  integer, asynchronous, target :: store(8, 26), plain(n)
  integer, pointer, asynchronous :: section(:, :)
  integer, asynchronous :: data(n)
  integer :: rank, ranks, i
  type(MPI_Datatype) :: types(14), alternate
  type(MPI_Request) :: request
  type(MPI_Comm) :: world, self

  call MPI_Init()
  world = MPI_COMM_WORLD
  self = MPI_COMM_SELF
  call MPI_Comm_rank(world, rank)
  call MPI_Comm_size(world, ranks)
  data = [(100 * rank + i, i = 1, n)]
  call make_types
  alternate = types(1)

  section => store(2:5, 25:3:-2)
  call all_tests
  section => store(7:1:-2, 1:12)
  call all_tests
  do i = 1, size(types)
    call MPI_Type_free(types(i))
  end do
  call MPI_Finalize()

contains

  subroutine all_tests
    integer :: k
    do k = 1, size(types)
      call messages(types(k), 1)
      call messages(types(k), 2)
    end do
    call messages(MPI_2INTEGER, 5)
    call other_receives
    call collectives
    call neighbours
    call persistent_collective
    call ended_elsewhere
    call one_sided
    call packing
    call files('native')
    call files('external32')
  end subroutine

  ! Two items of each fit the section.
  subroutine make_types
    integer(MPI_ADDRESS_KIND), parameter :: places(3) = [40, 4, 68]
    integer(MPI_COUNT_KIND), parameter :: sizes(2) = [4, 6], parts(2) = [2, 3], starts(2) = [1, 2]
    type(MPI_Datatype) :: old
    integer :: k
    call MPI_Type_vector(5, 1, 2, MPI_INTEGER, types(1))
    old = types(1)
    call MPI_Type_contiguous(2, old, types(2))
    call MPI_Type_create_hvector(2, 7, 44_MPI_ADDRESS_KIND, MPI_INTEGER, types(3))
    call MPI_Type_indexed(3, [2, 0, 9], [12, 5, 1], MPI_INTEGER, types(4))
    call MPI_Type_create_hindexed(3, [3, 5, 1], places, MPI_INTEGER, types(5))
    call MPI_Type_create_indexed_block(2, 3, [7, 2], MPI_INTEGER, types(6))
    call MPI_Type_create_hindexed_block(3, 2, places, MPI_INTEGER, types(7))
    call MPI_Type_create_struct(2, [1, 6], places, [old, MPI_INTEGER], types(8))
    call MPI_Type_create_subarray(2, [4, 6], [1, 5], [3, 1], MPI_ORDER_FORTRAN, &
                                  MPI_INTEGER, types(9))
    call MPI_Type_create_subarray(2, sizes, parts, starts, MPI_ORDER_C, MPI_INTEGER, types(10))
    call MPI_Type_create_darray(4, 1, 2, [3, 7], [MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC], &
                                [MPI_DISTRIBUTE_DFLT_DARG, 2], [2, 2], MPI_ORDER_FORTRAN, &
                                MPI_INTEGER, types(11))
    call MPI_Type_create_darray(3, 2, 2, [2, 11], [MPI_DISTRIBUTE_NONE, MPI_DISTRIBUTE_CYCLIC], &
                                [(MPI_DISTRIBUTE_DFLT_DARG, k = 1, 2)], [1, 3], MPI_ORDER_C, &
                                MPI_INTEGER, types(12))
    call MPI_Type_create_resized(old, 0_MPI_ADDRESS_KIND, 4_MPI_ADDRESS_KIND, types(13))
    call MPI_Type_dup(types(9), types(14))
    do k = 1, size(types)
      call MPI_Type_commit(types(k))
    end do
  end subroutine

  subroutine clear
    store = untouched
    plain = untouched
  end subroutine

  subroutine fill_the_rest
    integer :: row, column
    do column = 1, 12
      do row = 1, 4
        if (plain(row + 4 * (column - 1)) == untouched) section(row, column) = own
      end do
    end do
  end subroutine

  subroutine judge(what)
    character(len=*), intent(in) :: what
    call check(all(reshape(section, [n]) == merge(own, plain, plain == untouched)), what)
    call check(count(store /= untouched) == n, what // ', outside the section')
  end subroutine

  subroutine finish(what)
    character(len=*), intent(in) :: what
    call fill_the_rest
    call MPI_Wait(request, MPI_STATUS_IGNORE)
    call judge(what)
  end subroutine

  ! A whole message, and a short one
  subroutine messages(type, items)
    type(MPI_Datatype), intent(in) :: type
    integer, intent(in) :: items
    type(MPI_Status) :: status
    integer :: bytes, length, got
    call MPI_Type_size(type, bytes)
    do length = items * bytes / 4, 1, -3
      call clear
      call MPI_Sendrecv(data, length, MPI_INTEGER, 0, 0, plain, items, type, 0, 0, self, status)
      call MPI_Irecv(section, items, type, 0, 0, self, request)
      call fill_the_rest
      call MPI_Send(data, length, MPI_INTEGER, 0, 0, self)
      call MPI_Wait(request, status)
      call MPI_Get_count(status, MPI_INTEGER, got)
      call check(got == length, 'length')
      call judge('message')
    end do
    length = items * bytes / 4
    call clear
    call MPI_Sendrecv(data, length, MPI_INTEGER, 0, 0, section, items, type, 0, 0, self, status)
    call MPI_Sendrecv(section, items, type, 0, 0, plain, length, MPI_INTEGER, 0, 0, self, status)
    call check(all(plain(:length) == data(:length)), 'sent back')
  end subroutine

  subroutine other_receives
    type(MPI_Request) :: send
    type(MPI_Message) :: message
    call clear
    call MPI_Irecv(section, 1, alternate, 0, 0, self, request)
    call MPI_Cancel(request)
    call finish('cancelled')

    call clear
    plain(1:5:2) = data(:3)
    call MPI_Isend(data, 3, MPI_INTEGER, 0, 0, self, send)
    call MPI_Mprobe(0, 0, self, message, MPI_STATUS_IGNORE)
    call MPI_Imrecv(section, 1, alternate, message, request)
    call finish('matched')
    call MPI_Wait(send, MPI_STATUS_IGNORE)

    store = untouched
    call MPI_Isendrecv(data, 3, MPI_INTEGER, 0, 0, section, 1, alternate, 0, 0, self, request)
    call finish('exchange')

    store = untouched
    call MPI_Recv_init(section, 1, alternate, 0, 0, self, request)
    call MPI_Start(request)
    call MPI_Request_free(request)
    call fill_the_rest
    call MPI_Ssend(data, 3, MPI_INTEGER, 0, 0, self)
    call judge('persistent and freed')
  end subroutine

  subroutine collectives
    type(MPI_Datatype) :: integers(ranks), spread_out(ranks)
    integer :: ones(ranks), fives(ranks), places(ranks), k, code
    ones = 1
    fives = 5
    integers = MPI_INTEGER
    spread_out = alternate
    places = [(11 * (ranks - k) + 1, k = 1, ranks)]

    call clear
    call MPI_Gatherv(data, 5, MPI_INTEGER, plain, fives, places, MPI_INTEGER, 0, world)
    call MPI_Igatherv(data, 5, MPI_INTEGER, section, fives, places, MPI_INTEGER, 0, world, request)
    call finish('gatherv')
    call clear
    call MPI_Allgather(data, 5, MPI_INTEGER, plain, 1, alternate, world)
    call MPI_Iallgather(data, 5, MPI_INTEGER, section, 1, alternate, world, request)
    call finish('allgather')
    call clear
    call MPI_Alltoallw(data, fives, 4 * places, integers, plain, ones, 4 * places, &
                       spread_out, world)
    places = 4 * places
    call MPI_Ialltoallw(data, fives, places, integers, section, ones, places, spread_out, &
                        world, request)
    call finish('alltoallw')
    call clear
    call MPI_Scatter(data, 5, MPI_INTEGER, plain, 1, alternate, 0, world)
    call MPI_Iscatter(data, 5, MPI_INTEGER, section, 1, alternate, 0, world, request)
    call finish('scatter')
    call clear
    plain(1:9:2) = [(k, k = 1, 5)]
    if (rank == 0) section = reshape(plain, [4, 12])
    call MPI_Ibcast(section, 1, alternate, 0, world, request)
    call finish('bcast')
    call clear
    call MPI_Reduce(data, plain, 7, MPI_INTEGER, MPI_SUM, 0, world)
    call MPI_Ireduce(data, section, 7, MPI_INTEGER, MPI_SUM, 0, world, request)
    call finish('reduce')
    call clear
    call MPI_Exscan(data, plain, 7, MPI_INTEGER, MPI_SUM, world)
    call MPI_Iexscan(data, section, 7, MPI_INTEGER, MPI_SUM, world, request)
    call finish('exscan')
    call clear
    call MPI_Reduce_scatter(data, plain, fives, MPI_INTEGER, MPI_SUM, world)
    call MPI_Ireduce_scatter(data, section, fives, MPI_INTEGER, MPI_SUM, world, request)
    call finish('reduce_scatter')
    call clear
    plain(:7) = data(:7)
    section = reshape(plain, [4, 12])
    call MPI_Allreduce(MPI_IN_PLACE, plain, 7, MPI_INTEGER, MPI_SUM, world)
    call MPI_Iallreduce(MPI_IN_PLACE, section, 7, MPI_INTEGER, MPI_SUM, world, request)
    call finish('in place')

    call MPI_Comm_set_errhandler(self, MPI_ERRORS_RETURN)
    call MPI_Gatherv(data, 5, MPI_INTEGER, section, fives, [n - 4], MPI_INTEGER, 0, self, code)
    call MPI_Error_class(code, k)
    call check(k == MPI_ERR_BUFFER, 'a block outside the section')
    call MPI_Comm_set_errhandler(self, MPI_ERRORS_ARE_FATAL)
  end subroutine

  ! The ends of the line have a block from nobody.
  subroutine neighbours
    type(MPI_Comm) :: line
    call MPI_Cart_create(world, 1, [ranks], [.false.], .false., line)
    call clear
    call MPI_Neighbor_alltoall(data, 5, MPI_INTEGER, plain, 1, alternate, line)
    call MPI_Ineighbor_alltoall(data, 5, MPI_INTEGER, section, 1, alternate, line, request)
    call finish('neighbours')
    call MPI_Comm_free(line)
  end subroutine

  subroutine persistent_collective
    integer, asynchronous :: operands(2, 6)
    integer :: turn
    call MPI_Allreduce_init(operands(1, :), section, 6, MPI_INTEGER, MPI_SUM, world, &
                            MPI_INFO_NULL, &
                            request)
    do turn = 1, 2
      call clear
      operands = turn
      plain(:6) = turn * ranks
      if (turn == 1) call MPI_Start(request)
      if (turn == 2) call c_start(request)
      call finish('persistent collective')
    end do
    store = 0
    call MPI_Wait(request, MPI_STATUS_IGNORE)
    call MPI_Request_free(request)
    call check(all(store == 0), 'an inactive request stores nothing')
  end subroutine

  subroutine ended_elsewhere
    logical :: done
    call clear
    call MPI_Allreduce(data, plain, 6, MPI_INTEGER, MPI_MAX, world)
    call MPI_Iallreduce(data, section, 6, MPI_INTEGER, MPI_MAX, world, request)
    call fill_the_rest
    call c_wait(request)
    call judge('completed in C')

    store = untouched
    call MPI_Iallreduce(data, section, 6, MPI_INTEGER, MPI_MAX, world, request)
    call fill_the_rest
    done = .false.
    do while (.not. done)
      call MPI_Request_get_status(request, done, MPI_STATUS_IGNORE)
    end do
    call judge('polled')
    store = 0
    call MPI_Wait(request, MPI_STATUS_IGNORE)
    call check(all(store == 0), 'stored once')
  end subroutine

  subroutine one_sided
    integer(MPI_ADDRESS_KIND), parameter :: start = 0, bytes = 4 * n
    type(MPI_Win) :: win
    call MPI_Win_create(data, bytes, 4, MPI_INFO_NULL, world, win)
    call clear
    plain(1:9:2) = [1, 2, 3, 4, 5]
    call MPI_Win_fence(0, win)
    call MPI_Get(section, 1, alternate, 0, start, 5, MPI_INTEGER, win)
    call fill_the_rest
    call MPI_Win_fence(MPI_MODE_NOSUCCEED, win)
    call judge('get')
    store = untouched
    call MPI_Win_lock_all(0, win)
    call MPI_Rget_accumulate(data, 0, MPI_INTEGER, section, 1, alternate, 0, start, 5, &
                             MPI_INTEGER, &
                             MPI_NO_OP, win, request)
    call finish('get and accumulate')
    call MPI_Win_unlock_all(win)
    call MPI_Win_free(win)
  end subroutine

  subroutine packing
    integer :: position
    call clear
    plain(1:9:2) = data(:5)
    call fill_the_rest
    position = 0
    call MPI_Unpack(data, 4 * n, position, section, 1, alternate, self)
    call judge('unpack')
    call clear
    plain(3:7) = data(1:9:2)
    call fill_the_rest
    position = 8
    call MPI_Pack(data, 1, alternate, section, 4 * n, position, self)
    call judge('pack')
  end subroutine

  ! The file ends inside the first item.
  subroutine files(representation)
    character(len=*), intent(in) :: representation
    integer(MPI_OFFSET_KIND), parameter :: start = 0
    type(MPI_File) :: file
    call MPI_File_open(self, 'numbers.' // achar(iachar('0') + rank), &
                       MPI_MODE_CREATE + MPI_MODE_RDWR + MPI_MODE_DELETE_ON_CLOSE, &
                       MPI_INFO_NULL, file)
    call MPI_File_set_errhandler(file, MPI_ERRORS_ARE_FATAL)
    call MPI_File_set_view(file, start, MPI_INTEGER, MPI_INTEGER, representation, MPI_INFO_NULL)
    call MPI_File_write_at(file, start, data, 4, MPI_INTEGER, MPI_STATUS_IGNORE)
    call clear
    plain(1:7:2) = data(:4)
    call MPI_File_iread_at(file, start, section, 2, alternate, request)
    call finish('short read')
    store = untouched
    call MPI_File_read_at_all_begin(file, start, section, 2, alternate)
    call fill_the_rest
    call MPI_File_read_at_all_end(file, section, MPI_STATUS_IGNORE)
    call judge('split read')
    call clear
    plain(:4) = data(:4)
    call MPI_File_iread_at(file, start, section, 2, MPI_2INTEGER, request)
    call finish('pairs')
    call MPI_File_close(file)
  end subroutine

end program
