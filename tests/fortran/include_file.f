! mpif.h, in fixed form. Other libraries' compilers build this too, so
! it keeps to MPI 3.1.
      program include_file
      implicit none
      include 'mpif.h'
      character*(MPI_MAX_LIBRARY_VERSION_STRING) version
      integer ierror, length, provided, parent
      call MPI_Init_thread(MPI_THREAD_FUNNELED, provided, ierror)
      call check(provided .eq. MPI_THREAD_FUNNELED, 'thread level')
      call MPI_Get_library_version(version, length, ierror)
      call check(version(1:5) .eq. 'Tutti', 'library')
      call check(length .eq. len_trim(version), 'length of version')
      call check(MPI_Wtick() .gt. 0 .and. PMPI_Wtime() .ge. 0, 'clock')
      call MPI_Comm_get_parent(parent, ierror)
      call check(parent .eq. MPI_COMM_NULL, 'no parent')
      call messages
      call completion
      call reductions
      call exchanges
      call addresses
      call strings
      call attributes
      call handlers
      call graphs
      call MPI_Finalize(ierror)
      end

      subroutine messages
      implicit none
      include 'mpif.h'
      integer ierror, rank, size, got, count, status(MPI_STATUS_SIZE)
      integer before
      call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierror)
      call PMPI_Comm_size(MPI_COMM_WORLD, size, ierror)
      before = mod(rank + size - 1, size)
      call MPI_Sendrecv(rank, 1, MPI_INTEGER, mod(rank + 1, size), 7,
     &  got, 1, MPI_INTEGER, MPI_ANY_SOURCE, MPI_ANY_TAG,
     &  MPI_COMM_WORLD, status, ierror)
      call check(got .eq. before, 'message')
      call check(status(MPI_SOURCE) .eq. before, 'source')
      call check(status(MPI_TAG) .eq. 7, 'tag')
      call MPI_Get_count(status, MPI_BYTE, count, ierror)
      call check(count .eq. 4, 'count')
      call MPI_Sendrecv_replace(got, 1, MPI_INTEGER, 0, 7, 0, 7,
     &  MPI_COMM_SELF, MPI_STATUS_IGNORE, ierror)
      call check(MPI_STATUS_IGNORE(MPI_TAG) .eq. 0, 'ignored status')
      end

! More requests than fit the converter's own room.
      subroutine completion
      implicit none
      include 'mpif.h'
      integer n
      parameter (n = 200)
      integer ierror, i, index, count, got(n), requests(n), indices(n)
      integer statuses(MPI_STATUS_SIZE, n)
      logical flag
      do i = 1, n
        call MPI_Irecv(got(i), 1, MPI_INTEGER, 0, i, MPI_COMM_SELF,
     &    requests(i), ierror)
      end do
      call MPI_Testany(n, requests, index, flag, MPI_STATUS_IGNORE,
     &  ierror)
      call check(.not. flag .and. index .eq. MPI_UNDEFINED, 'testany')
      call MPI_Send(1, 1, MPI_INTEGER, 0, 1, MPI_COMM_SELF, ierror)
      call MPI_Waitany(n, requests, index, MPI_STATUS_IGNORE, ierror)
      call check(index .eq. 1, 'index from 1')
      call check(requests(1) .eq. MPI_REQUEST_NULL, 'null request')
      call MPI_Send(n, 1, MPI_INTEGER, 0, n, MPI_COMM_SELF, ierror)
      call MPI_Waitsome(n, requests, count, indices, statuses, ierror)
      call check(count .eq. 1 .and. indices(1) .eq. n, 'indices')
      do i = 2, n - 1
        call MPI_Send(i, 1, MPI_INTEGER, 0, i, MPI_COMM_SELF, ierror)
      end do
      call MPI_Waitall(n, requests, statuses, ierror)
      call check(statuses(MPI_TAG, 9) .eq. 9, 'statuses')
      call check(got(9) .eq. 9, 'data')
      call MPI_Waitsome(n, requests, count, indices,
     &  MPI_STATUSES_IGNORE, ierror)
      call check(count .eq. MPI_UNDEFINED, 'none left')
      end

      subroutine add_pairs(in, inout, length, datatype)
      implicit none
      include 'mpif.h'
      integer length, datatype, in(2 * length), inout(2 * length)
      call check(datatype .eq. MPI_2INTEGER, 'datatype of operation')
      inout = inout + in
      end

      subroutine reductions
      implicit none
      include 'mpif.h'
      external add_pairs
      integer ierror, size, op, pair(2)
      logical commutes
      call MPI_Comm_size(MPI_COMM_WORLD, size, ierror)
      call MPI_Op_create(add_pairs, .false., op, ierror)
      call MPI_Op_commutative(op, commutes, ierror)
      call check(.not. commutes, 'logical')
      pair = (/ 1, 2 /)
      call MPI_Allreduce(MPI_IN_PLACE, pair, 1, MPI_2INTEGER, op,
     &  MPI_COMM_WORLD, ierror)
      call check(all(pair .eq. (/ size, 2 * size /)), 'in place')
      call MPI_Op_free(op, ierror)
      call check(op .eq. MPI_OP_NULL, 'null operation')
      end

      subroutine exchanges
      implicit none
      include 'mpif.h'
      integer ierror, rank, size, i
      integer values(64), counts(64), places(64), types(64)
      call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierror)
      call MPI_Comm_size(MPI_COMM_WORLD, size, ierror)
      values = rank
      counts = 1
      places = (/ (4 * i, i = 0, 63) /)
      types = MPI_INTEGER
      call MPI_Alltoallw(MPI_IN_PLACE, 0, 0, 0, values, counts, places,
     &  types, MPI_COMM_WORLD, ierror)
      call check(all(4 * values(:size) .eq. places(:size)), 'alltoallw')
      end

      subroutine addresses
      implicit none
      include 'mpif.h'
      integer ierror, datatype, got, value, types(1), integers(2)
      integer(kind=MPI_ADDRESS_KIND) address(1), stored(1)
      volatile value
      value = 42
      call MPI_Get_address(value, address(1), ierror)
      call MPI_Type_create_struct(1, (/ 1 /), address,
     &  (/ MPI_INTEGER /), datatype, ierror)
      call MPI_Type_commit(datatype, ierror)
      call MPI_Sendrecv(MPI_BOTTOM, 1, datatype, 0, 0, got, 1,
     &  MPI_INTEGER, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE, ierror)
      call check(got .eq. 42, 'bottom')
      call MPI_Type_get_contents(datatype, 2, 1, 1, integers, stored,
     &  types, ierror)
      call check(types(1) .eq. MPI_INTEGER, 'contents')
      call MPI_Type_free(datatype, ierror)
      call MPI_Type_hindexed(2, (/ 1, 1 /), (/ -8, 8 /), MPI_INTEGER,
     &  datatype, ierror)
      call MPI_Type_extent(datatype, integers(1), ierror)
      call MPI_Type_lb(datatype, integers(2), ierror)
      call check(all(integers .eq. (/ 20, -8 /)), 'narrow addresses')
      call MPI_Type_free(datatype, ierror)
      end

      subroutine strings
      implicit none
      include 'mpif.h'
      character*(MPI_MAX_OBJECT_NAME) text
      integer ierror, info, length
      logical found
      call MPI_Comm_set_name(MPI_COMM_SELF, ' own  ', ierror)
      call MPI_Comm_get_name(MPI_COMM_SELF, text, length, ierror)
      call check(text .eq. ' own' .and. length .eq. 4, 'name')
      call MPI_Type_get_name(MPI_UB, text, length, ierror)
      call check(text .eq. 'MPI_UB', 'name of a marker')
      call MPI_Info_create(info, ierror)
      call MPI_Info_set(info, '  key ', ' a value ', ierror)
      call MPI_Info_get_nthkey(info, 0, text, ierror)
      call check(text .eq. 'key', 'key')
      call MPI_Info_get(info, 'key', 3, text, found, ierror)
      call check(found .and. text .eq. 'a v', 'cut value')
      call MPI_Info_get(info, 'other', 3, text, found, ierror)
      call check(.not. found .and. text .eq. 'a v', 'missing value')
      call MPI_Info_free(info, ierror)
      end

      subroutine add_state(comm, key, state, in, out, flag, ierror)
      implicit none
      include 'mpif.h'
      integer comm, key, ierror
      integer(kind=MPI_ADDRESS_KIND) state, in, out
      logical flag
      call check(comm .eq. MPI_COMM_WORLD, 'owner of attribute')
      out = in + state
      flag = key .ne. MPI_KEYVAL_INVALID
      ierror = MPI_SUCCESS
      end

      subroutine attributes
      implicit none
      include 'mpif.h'
      external add_state
      integer ierror, key, old_key, copy, narrow
      integer(kind=MPI_ADDRESS_KIND) value
      logical found
      call MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, value, found,
     &  ierror)
      call check(found .and. value .ge. 32767 .and. value .le. huge(0),
     &  'predefined attribute')
      value = 5
      call MPI_Comm_create_keyval(add_state, MPI_COMM_NULL_DELETE_FN,
     &  key, value, ierror)
      value = 2_8**40
      call MPI_Comm_set_attr(MPI_COMM_WORLD, key, value, ierror)
      call MPI_Keyval_create(MPI_DUP_FN, MPI_NULL_DELETE_FN, old_key, 0,
     &  ierror)
      call MPI_Attr_put(MPI_COMM_WORLD, old_key, -3, ierror)
      call MPI_Comm_dup(MPI_COMM_WORLD, copy, ierror)
      call MPI_Comm_get_attr(copy, key, value, found, ierror)
      call check(found .and. value .eq. 2_8**40 + 5, 'copied attribute')
      call MPI_Attr_get(copy, old_key, narrow, found, ierror)
      call MPI_Comm_get_attr(copy, old_key, value, found, ierror)
      call check(narrow .eq. -3 .and. value .eq. -3, 'narrow attribute')
      call MPI_Comm_free(copy, ierror)
      end

      subroutine note_error(comm, code)
      implicit none
      integer comm, code, noted(2)
      common /errors/ noted
      noted = (/ comm, code /)
      end

      subroutine handlers
      implicit none
      include 'mpif.h'
      external note_error
      integer ierror, code, class, comm, handler, noted(2)
      common /errors/ noted
      call MPI_Comm_dup(MPI_COMM_SELF, comm, ierror)
      call MPI_Comm_create_errhandler(note_error, handler, ierror)
      call MPI_Comm_set_errhandler(comm, handler, ierror)
      call MPI_Send(0, 1, MPI_INTEGER, 9, 0, comm, code)
      call check(all(noted .eq. (/ comm, code /)), 'error handler')
      call MPI_Error_class(code, class, ierror)
      call check(class .eq. MPI_ERR_RANK, 'error class')
      call MPI_Comm_free(comm, ierror)
      end

      subroutine graphs
      implicit none
      include 'mpif.h'
      integer ierror, comm, ins, outs, got
      integer(kind=MPI_ADDRESS_KIND) place
      logical weighted
      call MPI_Dist_graph_create_adjacent(MPI_COMM_SELF, 1, 0,
     &  MPI_UNWEIGHTED, 1, 0, MPI_UNWEIGHTED, MPI_INFO_NULL, .false.,
     &  comm, ierror)
      call MPI_Dist_graph_neighbors_count(comm, ins, outs, weighted,
     &  ierror)
      call check(ins .eq. 1 .and. .not. weighted, 'unweighted')
      place = 0
      call MPI_Neighbor_alltoallw(8, 1, place, MPI_INTEGER, got, 1,
     &  place, MPI_INTEGER, comm, ierror)
      call check(got .eq. 8, 'neighbours')
      call MPI_Comm_free(comm, ierror)
      end
