! The module mpi_f08, apart from array sections. The functions named c_* are in from_c.c.
module callbacks
  use, intrinsic :: iso_c_binding
  use mpi_f08
  implicit none
  integer(MPI_ADDRESS_KIND) :: deleted = 0

contains

  subroutine multiply(invec, inoutvec, len, datatype)
    type(c_ptr), value :: invec, inoutvec
    integer(MPI_COUNT_KIND) :: len
    type(MPI_Datatype) :: datatype
    integer, pointer :: in(:), inout(:)
    call check(datatype == MPI_INTEGER .and. datatype /= MPI_REAL, 'datatype of operation')
    call c_f_pointer(invec, in, [len])
    call c_f_pointer(inoutvec, inout, [len])
    inout = inout * in
  end subroutine

  subroutine note_deletion(datatype, keyval, value, state, ierror)
    type(MPI_Datatype) :: datatype
    integer :: keyval, ierror
    integer(MPI_ADDRESS_KIND) :: value, state
    deleted = value + state
    ierror = MPI_SUCCESS
  end subroutine

  subroutine query(state, status, ierror)
    integer(MPI_ADDRESS_KIND) :: state
    type(MPI_Status) :: status
    integer :: ierror
    status%MPI_TAG = int(state)
    call MPI_Status_set_elements(status, MPI_BYTE, 2_MPI_COUNT_KIND**33, ierror)
  end subroutine

  subroutine release(state, ierror)
    integer(MPI_ADDRESS_KIND) :: state
    integer :: ierror
    state = 0
    ierror = MPI_SUCCESS
  end subroutine

  subroutine cancel(state, complete, ierror)
    integer(MPI_ADDRESS_KIND) :: state
    logical :: complete
    integer :: ierror
    if (.not. complete) state = state + 1
    ierror = MPI_SUCCESS
  end subroutine

  subroutine add_state(userbuf, datatype, count, filebuf, position, state, ierror)
    type(c_ptr), value :: userbuf, filebuf
    type(MPI_Datatype) :: datatype
    integer :: count, ierror
    integer(MPI_OFFSET_KIND) :: position
    integer(MPI_ADDRESS_KIND) :: state
    integer, pointer :: own(:), stored(:)
    call c_f_pointer(userbuf, own, [position + count])
    call c_f_pointer(filebuf, stored, [count])
    stored = own(position + 1:) + int(state)
    ierror = merge(MPI_SUCCESS, MPI_ERR_TYPE, datatype == MPI_INTEGER)
  end subroutine

  subroutine four_bytes(datatype, extent, state, ierror)
    type(MPI_Datatype) :: datatype
    integer(MPI_ADDRESS_KIND) :: extent, state
    integer :: ierror
    extent = 4
    ierror = MPI_SUCCESS
  end subroutine

end module

program use_mpi_f08
  use callbacks
  implicit none
  integer, external :: c_add_to_tag, c_barriers, c_narrow_attribute
  integer(MPI_ADDRESS_KIND), external :: c_wide_attribute, c_set_attribute
  type(MPI_Comm) :: parent

  call MPI_Init()
  call MPI_Comm_get_parent(parent)
  if (parent == MPI_COMM_NULL) then
    call MPI_Barrier(MPI_COMM_WORLD)
    call check(c_barriers() == 1, 'a C tool sees the call')
    call large_operation
    call attributes
    call generalized_request
    call representation
    call memory
    call measured_strings
    call spawning
  else
    call report_arguments
  end if
  call MPI_Finalize()

contains

  subroutine large_operation
    type(MPI_Op) :: op
    integer :: values(2)
    values = [2, 3]
    call MPI_Op_create_c(multiply, .true., op)
    call MPI_Reduce_local([5, 7], values, 2_MPI_COUNT_KIND, MPI_INTEGER, op)
    call check(all(values == [10, 21]), 'large operation')
    call MPI_Op_free(op)
  end subroutine

  subroutine attributes
    type(MPI_Datatype) :: copy
    type(MPI_Comm) :: comm
    integer(MPI_ADDRESS_KIND) :: value, address
    integer :: key, ierror
    logical :: found
    call MPI_Type_create_keyval(MPI_TYPE_DUP_FN, note_deletion, key, 100_MPI_ADDRESS_KIND)
    call MPI_Type_set_attr(MPI_REAL, key, 7_MPI_ADDRESS_KIND)
    call MPI_Type_dup(MPI_REAL, copy)
    call MPI_Type_free(copy)
    call check(deleted == 107, 'deleted attribute')

    call MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, key, deleted)
    call MPI_Comm_set_attr(MPI_COMM_SELF, key, -2_MPI_ADDRESS_KIND**40)
    call check(c_wide_attribute(MPI_COMM_SELF, key) == -2_MPI_ADDRESS_KIND**40, 'wide in C')
    call MPI_Attr_put(MPI_COMM_SELF, key, -9, ierror)
    call check(c_narrow_attribute(MPI_COMM_SELF, key) == -9, 'narrow in C')
    address = c_set_attribute(MPI_COMM_SELF, key)
    call MPI_Comm_dup(MPI_COMM_SELF, comm)
    call MPI_Comm_get_attr(comm, key, value, found)
    call check(found .and. value == address, 'an address from C')
    call check(c_narrow_attribute(comm, key) == 33, 'a copied pointer in C')
    call MPI_Comm_free(comm)
  end subroutine

  subroutine generalized_request
    integer(MPI_ADDRESS_KIND), volatile :: state
    integer(MPI_COUNT_KIND) :: bytes
    type(MPI_Request) :: request
    type(MPI_Status) :: status
    integer :: fields(MPI_STATUS_SIZE)
    state = 4
    call MPI_Grequest_start(query, release, cancel, state, request)
    call MPI_Cancel(request)
    call MPI_Grequest_complete(request)
    call MPI_Wait(request, status)
    call MPI_Get_count(status, MPI_BYTE, bytes)
    call check(bytes == 2_MPI_COUNT_KIND**33 .and. state == 0, 'generalised request')
    call check(c_add_to_tag(status, MPI_STATUS_IGNORE) == 1, 'the sentinel in C')
    call MPI_Status_f082f(status, fields)
    call check(fields(MPI_TAG) == 115, 'status as integers')
  end subroutine

  subroutine representation
    type(MPI_File) :: file
    integer :: values(2)
    integer(MPI_OFFSET_KIND), parameter :: start = 0
    call MPI_Register_datarep('shifted ', MPI_CONVERSION_FN_NULL, add_state, four_bytes, &
                              10_MPI_ADDRESS_KIND)
    call MPI_File_open(MPI_COMM_WORLD, 'use_mpi_f08.data  ', MPI_MODE_CREATE + MPI_MODE_RDWR &
                       + MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, file)
    call MPI_File_set_view(file, start, MPI_INTEGER, MPI_INTEGER, 'shifted', MPI_INFO_NULL)
    call MPI_File_write_at(file, start, [1, 2], 2, MPI_INTEGER, MPI_STATUS_IGNORE)
    call MPI_File_read_at(file, start, values, 2, MPI_INTEGER, MPI_STATUS_IGNORE)
    call MPI_File_close(file)
    call check(all(values == [11, 12]) .and. file == MPI_FILE_NULL, 'data representation')
  end subroutine

  subroutine memory
    type(c_ptr) :: address, detached
    character, pointer :: space(:)
    integer :: bytes
    call MPI_Alloc_mem(1000_MPI_ADDRESS_KIND, MPI_INFO_NULL, address)
    call c_f_pointer(address, space, [1000])
    call MPI_Buffer_attach(space, 1000)
    call MPI_Buffer_detach(detached, bytes)
    call check(c_associated(address, detached) .and. bytes == 1000, 'detached buffer')
    call MPI_F_sync_reg(space)
    call MPI_Free_mem(space)
    call MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0)
    call MPI_Bsend(1, 1, MPI_INTEGER, 0, 0, MPI_COMM_SELF)
    call MPI_Recv(bytes, 1, MPI_INTEGER, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE)
    call check(bytes == 1, 'automatic buffer')
  end subroutine

  subroutine measured_strings
    type(MPI_Info) :: info
    character(len=8) :: text
    integer :: length
    logical :: found
    call MPI_Info_create(info)
    call MPI_Info_set(info, 'key', 'abcde')
    text = 'kept'
    length = 0
    call MPI_Info_get_string(info, 'key', length, text, found)
    call check(found .and. length == 5 .and. text == 'kept', 'only the length')
    length = 2
    call MPI_Info_get_string(info, 'key', length, text, found)
    call check(length == 5 .and. text == 'ab', 'a cut string')
    call MPI_Info_free(info)
  end subroutine

  subroutine spawning
    character(len=4096) :: command
    character(len=4) :: lines(2, 3)
    character(len=8) :: heard
    type(MPI_Comm) :: children
    call get_command_argument(0, command)
    lines(1, :) = [' a  ', 'b c ', '    ']
    lines(2, :) = ['d   ', '    ', 'e   ']
    call MPI_Comm_spawn_multiple(2, [command, command], lines, [1, 1], &
                                 [MPI_INFO_NULL, MPI_INFO_NULL], 0, MPI_COMM_SELF, children, &
                                 MPI_ERRCODES_IGNORE)
    call MPI_Recv(heard, 8, MPI_CHARACTER, 0, 0, children, MPI_STATUS_IGNORE)
    call check(heard == 'a/b c', 'first arguments')
    call MPI_Recv(heard, 8, MPI_CHARACTER, 1, 0, children, MPI_STATUS_IGNORE)
    call check(heard == 'd/', 'second arguments')
    call MPI_Comm_disconnect(children)
    call MPI_Comm_spawn(command, MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_SELF, children, &
                        MPI_ERRCODES_IGNORE)
    call MPI_Recv(heard, 8, MPI_CHARACTER, 0, 0, children, MPI_STATUS_IGNORE)
    call check(heard == '/', 'no arguments')
    call MPI_Comm_disconnect(children)
  end subroutine

  subroutine report_arguments
    character(len=8) :: first, second, both
    call get_command_argument(1, first)
    call get_command_argument(2, second)
    both = trim(first) // '/' // second(:3)
    call MPI_Send(both, 8, MPI_CHARACTER, 0, 0, parent)
    call MPI_Comm_disconnect(parent)
  end subroutine

end program
