#pragma once

#include "fortran/descriptor.hpp"
#include "fortran/handles.hpp"

namespace tutti::fortran {

/// The contiguous copies that stand in for the array sections of one call.
class Copies {
 public:
  Copies() = default;
  Copies(const Copies&) = delete;
  ~Copies() {
    for (int index = 0; index < count_; ++index) delete copies_[index];
  }

  bool empty() const { return count_ == 0; }
  /// Returns the copy's address. An output is copied in too, as the call may fill only a part.
  void* add(const Section& section, bool written);
  void copy_in() const;
  void copy_out() const;

  /// Leaves the copies with the request. The calls below then act on them.
  void entrust_to(int request, bool active);

 private:
  struct Copy {
    Section section;
    bool written;
    char* packed;
    ~Copy() { delete[] packed; }
  };

  Copy* copies_[2]{};
  int count_ = 0;
};

/// The requests of a call that starts, completes or frees them.
class Requests : public Handles<Request> {
 public:
  using Handles::Handles;
  /// Copies out for those that are complete.
  ~Requests();

  /// Copies in.
  MPI_Request* started();
  /// Lets the copies go, unless the operation is still using them.
  MPI_Request* given_up();

 private:
  bool completing_ = true;
};

}  // namespace tutti::fortran
