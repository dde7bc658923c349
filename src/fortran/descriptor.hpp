#pragma once

#include <cstddef>

namespace tutti::fortran {

inline constexpr int max_rank = 15;

/// What GNU Fortran 8 and later pass for an assumed-rank argument. The standard's specific
/// procedures are not BIND(C), so this is not the descriptor of ISO_Fortran_binding.h.
struct Descriptor {
  struct Dimension {
    std::ptrdiff_t stride;  ///< In elements.
    std::ptrdiff_t lower;
    std::ptrdiff_t upper;
  };

  char* first;
  std::ptrdiff_t offset;
  std::ptrdiff_t element_size;
  int version;
  signed char rank;
  signed char type;
  short attribute;
  std::ptrdiff_t span;
  Dimension dimensions[max_rank];  ///< Only `rank` of them exist.
};

/// Where the bytes of an array section lie: runs of contiguous bytes, in nested strided loops.
struct Section {
  struct Loop {
    std::ptrdiff_t count;
    std::ptrdiff_t stride;  ///< In bytes.
  };

  explicit Section(const Descriptor& descriptor);

  bool is_contiguous() const { return depth == 0; }
  std::ptrdiff_t bytes() const;
  /// Copy its bytes to and from contiguous memory.
  void gather(char* packed) const;
  void scatter(char* packed) const;

  char* first;
  std::ptrdiff_t run;
  int depth = 0;
  Loop loops[max_rank];  ///< The innermost is first.
};

}  // namespace tutti::fortran
