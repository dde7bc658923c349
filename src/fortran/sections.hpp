#pragma once

#include "fortran/requests.hpp"

namespace tutti::fortran {

/// How long a call uses its buffers.
enum class Use : unsigned char {
  until_return,
  until_completion,
  at_each_start,
  indefinitely,  ///< Past its return, with no request to tell when it has finished.
};

/// Gives C an address for each buffer of one call of mpi_f08. The standard has an array section
/// act as if it were copied to contiguous memory.
class Sections {
 public:
  /// `request` is where the call will store its request.
  explicit Sections(Use use, const int* request = nullptr) : use_(use), request_(request) {}
  ~Sections();

  /// Copies the section, unless it is contiguous.
  void* copy(const Descriptor& buffer, bool written);

  /// For a buffer of `count` items of `datatype`. If it can, it points these two at one item of a
  /// datatype that has the section's layout, so that nothing is copied.
  void* describe(const Descriptor& buffer, bool written, int*& count, int*& datatype);
  void* describe(const Descriptor& buffer, bool written, MPI_Count*& count, int*& datatype);

  bool failed() const { return fault_ != Fault::none; }

  /// Calls the error handler in place of the C function, and returns the code.
  template <class Owner>
  int raise(int owner) const {
    const int code = error_code();
    Owner::call_errhandler(Owner::to_c(owner), code);
    return code;
  }
  int raise() const { return raise<Comm>(Comm::to_fortran(MPI_COMM_SELF)); }

 private:
  enum class Fault : unsigned char { none, too_small, not_contiguous };

  template <class Count>
  void* describe_items(const Descriptor& buffer, bool written, Count*& count, int*& datatype);
  int error_code() const;

  Use use_;
  Fault fault_ = Fault::none;
  const int* request_;
  Copies copies_;
  int datatypes_[2]{};
  int datatype_count_ = 0;
};

/// MPI_Sizeof
inline int size_of(const Descriptor& variable, int* size) {
  *size = static_cast<int>(variable.element_size);
  return MPI_SUCCESS;
}

}  // namespace tutti::fortran
