#pragma once

#include <memory>

#include "fortran/descriptor.hpp"
#include "fortran/type_map.hpp"

namespace tutti::fortran {

/// The contiguous copies that stand in for the array sections of one call.
class Copies {
 public:
  /// Returns the copy's address. `received` is all that is ever stored back: the rest of the
  /// section belongs to the program, and to its other operations.
  void* add(const Section& section, Pieces received);
  void load() const;
  void store() const;

  /// Leaves them to the C library, which loads and stores them whoever starts and completes the
  /// request.
  static void entrust(std::unique_ptr<Copies> copies, MPI_Request request);

 private:
  struct Copy {
    Section section;
    Pieces received;
    std::unique_ptr<char[]> bytes;
  };

  std::vector<Copy> copies_;
};

}  // namespace tutti::fortran
