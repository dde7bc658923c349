#pragma once

#include <cstddef>

namespace tutti::fortran {

inline constexpr int max_rank = 15;

/// What GNU Fortran 8 and later pass for an assumed-rank argument. The standard's specific
/// procedures are not BIND(C), so this is not the descriptor of ISO_Fortran_binding.h. That one
/// would spare some temporaries, but version 12 leaves its strides unset for an array that was
/// allocated by an assignment such as `a = matmul(b, c)`.
struct Descriptor {
  enum class Type : signed char { derived = 5, character = 6, polymorphic = 7, unlimited = 10 };

  struct Dimension {
    std::ptrdiff_t count() const { return upper - lower + 1; }

    std::ptrdiff_t stride;  ///< In spans.
    std::ptrdiff_t lower;
    std::ptrdiff_t upper;
  };

  bool is_contiguous() const;
  /// Whether the compiler has made the array for this call, and frees it afterwards.
  bool is_temporary() const;
  /// The bytes of an element of the type that the program has declared.
  std::ptrdiff_t declared_size() const;
  /// The bytes of a stride of 1. They are more for a component of an array, and for an array whose
  /// dynamic type extends the declared one.
  std::ptrdiff_t step() const { return span > declared_size() ? span : declared_size(); }

  char* first;
  std::ptrdiff_t offset;
  std::ptrdiff_t element_size;
  int version;
  signed char rank;
  Type type;
  short attribute;
  std::ptrdiff_t span;
  Dimension dimensions[max_rank];  ///< Only `rank` of them exist.
};

/// Where the bytes of an array section lie: runs of contiguous bytes, in nested strided loops.
/// An offset counts the section's own bytes, as if it were contiguous.
struct Section {
  struct Loop {
    std::ptrdiff_t count;
    std::ptrdiff_t stride;  ///< In bytes.
  };

  /// `count` times `bytes`, `stride` apart, from `place` bytes past `first`.
  struct Line {
    std::ptrdiff_t place;
    std::ptrdiff_t bytes;
    std::ptrdiff_t count;
    std::ptrdiff_t stride;
  };

  Section(const Descriptor& descriptor, std::ptrdiff_t element_size);

  bool is_contiguous() const { return depth == 0; }
  std::ptrdiff_t bytes() const;

  /// Calls `visit` with the lines that hold `length` bytes from `offset` on, in their order.
  template <class Visit>
  void for_each_line(std::ptrdiff_t offset, std::ptrdiff_t length, const Visit& visit) const {
    for (const std::ptrdiff_t end = offset + length; offset < end;) {
      const Line line = line_at(offset, end - offset);
      visit(line);
      offset += line.count * line.bytes;
    }
  }
  Line line_at(std::ptrdiff_t offset, std::ptrdiff_t most_bytes) const;

  char* first;
  std::ptrdiff_t run;
  int depth = 0;
  Loop loops[max_rank];  ///< The innermost is first.
};

}  // namespace tutti::fortran
