#pragma once

#include <mpi.h>

#include <cstddef>

namespace tutti::fortran {

/// One kind of handle. C's types do not tell the kinds apart, as MPICH's are all `int`.
template <class Value, Value (*from_integer)(MPI_Fint), MPI_Fint (*to_integer)(Value)>
struct HandleKind {
  using C = Value;
  static C to_c(int handle) { return from_integer(handle); }
  static int to_fortran(C handle) { return to_integer(handle); }
  static int integer_at(const void* handle) { return to_integer(*static_cast<const C*>(handle)); }
};

struct Comm : HandleKind<MPI_Comm, PMPI_Comm_f2c, PMPI_Comm_c2f> {
  static C null() { return MPI_COMM_NULL; }
  static constexpr auto call_errhandler = PMPI_Comm_call_errhandler;
};
struct Datatype : HandleKind<MPI_Datatype, PMPI_Type_f2c, PMPI_Type_c2f> {
  static C null() { return MPI_DATATYPE_NULL; }
};
struct Errhandler : HandleKind<MPI_Errhandler, PMPI_Errhandler_f2c, PMPI_Errhandler_c2f> {
  static C null() { return MPI_ERRHANDLER_NULL; }
};
struct File : HandleKind<MPI_File, PMPI_File_f2c, PMPI_File_c2f> {
  static C null() { return MPI_FILE_NULL; }
  static constexpr auto call_errhandler = PMPI_File_call_errhandler;
};
struct Group : HandleKind<MPI_Group, PMPI_Group_f2c, PMPI_Group_c2f> {
  static C null() { return MPI_GROUP_NULL; }
};
struct Info : HandleKind<MPI_Info, PMPI_Info_f2c, PMPI_Info_c2f> {
  static C null() { return MPI_INFO_NULL; }
};
struct Message : HandleKind<MPI_Message, PMPI_Message_f2c, PMPI_Message_c2f> {
  static C null() { return MPI_MESSAGE_NULL; }
};
struct Op : HandleKind<MPI_Op, PMPI_Op_f2c, PMPI_Op_c2f> {
  static C null() { return MPI_OP_NULL; }
};
struct Request : HandleKind<MPI_Request, PMPI_Request_f2c, PMPI_Request_c2f> {
  static C null() { return MPI_REQUEST_NULL; }
};
struct Session : HandleKind<MPI_Session, PMPI_Session_f2c, PMPI_Session_c2f> {
  static C null() { return MPI_SESSION_NULL; }
  static constexpr auto call_errhandler = PMPI_Session_call_errhandler;
};
struct Win : HandleKind<MPI_Win, PMPI_Win_f2c, PMPI_Win_c2f> {
  static C null() { return MPI_WIN_NULL; }
  static constexpr auto call_errhandler = PMPI_Win_call_errhandler;
};

/// An array for the length of one call, on the stack if it is short. A negative size counts as
/// zero: it is for the C function to refuse.
template <class T>
class Scratch {
 public:
  explicit Scratch(MPI_Count size)
      : size_(size < 0 ? 0 : static_cast<std::size_t>(size)),
        items_(size_ <= room ? own_ : new T[size_]) {}
  Scratch(const Scratch&) = delete;
  ~Scratch() {
    if (items_ != own_) delete[] items_;
  }

  std::size_t size() const { return size_; }
  T* data() { return items_; }
  T& operator[](std::size_t index) { return items_[index]; }

 private:
  static constexpr std::size_t room = 512 / sizeof(T);
  std::size_t size_;
  T* items_;
  T own_[room];
};

/// An output. It is null if the call does not set it.
template <class Kind>
class NewHandle {
 public:
  explicit NewHandle(int* target) : target_(target) {}
  NewHandle(const NewHandle&) = delete;
  ~NewHandle() { *target_ = Kind::to_fortran(handle_); }

  operator typename Kind::C *() { return &handle_; }

 private:
  int* target_;
  typename Kind::C handle_ = Kind::null();
};

/// Handles that are passed by address. Only those that the call changes are stored, as the others
/// may be constants.
template <class Kind>
class Handles {
 public:
  using C = typename Kind::C;

  [[gnu::noinline]] Handles(int* integers, MPI_Count count)
      : integers_(integers), handles_(count), originals_(count) {
    for (std::size_t index = 0; index < handles_.size(); ++index) {
      handles_[index] = originals_[index] = Kind::to_c(integers[index]);
    }
  }
  [[gnu::noinline]] ~Handles() {
    for (std::size_t index = 0; index < handles_.size(); ++index) {
      if (handles_[index] != originals_[index]) {
        integers_[index] = Kind::to_fortran(handles_[index]);
      }
    }
  }

  operator C*() { return handles_.data(); }

 protected:
  int* integers_;
  Scratch<C> handles_;
  Scratch<C> originals_;
};

}  // namespace tutti::fortran
