#pragma once

#include <optional>

#include "fortran/copies.hpp"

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
  Sections(const Sections&) = delete;
  ~Sections();

  /// Whether C can take the buffer as it is. If not, one of the next two finds its address.
  bool is_direct(const Descriptor& buffer) const;

  /// `blocks` is what the call uses of the buffer, and all that it writes.
  void* copy(const Descriptor& buffer, bool written, const Blocks& blocks);

  /// For a buffer of `count` items of `datatype`. If it can, it points these two at one item of a
  /// datatype that has the section's layout, so that nothing is copied. `may_split` is as for
  /// `section_type`.
  void* describe(const Descriptor& buffer, bool written, bool may_split, int*& count,
                 int*& datatype);
  void* describe(const Descriptor& buffer, bool written, bool may_split, MPI_Count*& count,
                 int*& datatype);

  /// For an address that is used after the call.
  void* first_element(const Descriptor& buffer);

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
  enum class Fault : unsigned char { none, too_small, not_contiguous, temporary, unclear_elements };

  template <class Count>
  void* describe_items(const Descriptor& buffer, bool written, bool may_split, Count*& count,
                       int*& datatype);
  /// Empty after a fault.
  std::optional<Section> section_for(const Descriptor& buffer, const Footprint& used);
  /// Frees the datatypes, and stores the copies or leaves them with the request.
  void conclude();
  void* refuse(Fault fault);
  int error_code() const;

  Use use_;
  Fault fault_ = Fault::none;
  const int* request_;
  Copies* copies_ = nullptr;  ///< Owned. Most calls have none, and pay for no destructor.
  int datatypes_[2]{};
  int datatype_count_ = 0;
};

/// Whether the file's view takes data as it is in memory.
bool is_native(int file);

/// MPI_Sizeof. A string counts as an array of characters.
inline int size_of(const Descriptor& variable, int* size) {
  *size =
      variable.type == Descriptor::Type::character ? 1 : static_cast<int>(variable.element_size);
  return MPI_SUCCESS;
}

}  // namespace tutti::fortran
