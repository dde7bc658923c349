#pragma once

#include <cstddef>

#include "fortran/abi.hpp"
#include "fortran/handles.hpp"

// Fortran's arguments as C takes them. The classes live as temporaries in the expression of one
// call, and their destructors store its outputs.

namespace tutti::fortran {

/// `ierror` is null if it was left out.
inline void report(int* ierror, int code) {
  if (ierror != nullptr) *ierror = code;
}

// Sentinels

inline bool is_in_place(const void* buffer) { return buffer == sentinels.in_place; }
void* to_address(void* buffer);
int* to_weights(int* weights);
int* to_error_codes(int* codes);
/// One status or several. They have the same layout in both languages.
MPI_Status* to_status(int* status);

/// The address of a buffer for buffered sends. `target` may be null.
class DetachedSpace {
 public:
  explicit DetachedSpace(void* target) : target_(static_cast<void**>(target)) {}
  ~DetachedSpace();
  operator void*() { return &address_; }

 private:
  void** target_;
  void* address_ = nullptr;
};

// Numbers

/// Positions in an array of requests, which Fortran counts from 1. With no `count` there is one.
class Indices {
 public:
  explicit Indices(int* indices, int* count = nullptr);
  ~Indices();
  operator int*() const { return indices_; }

 private:
  int* indices_;
  int* count_;
};

/// Default integers where C has MPI_Aint. An output that does not fit becomes MPI_UNDEFINED.
class Widened {
 public:
  Widened(int* integers, int count, bool written);
  ~Widened();
  operator MPI_Aint*() { return wide_.data(); }

 private:
  int* target_;
  Scratch<MPI_Aint> wide_;
};

// The lengths of arrays of datatypes. They are zero for a communicator that the call will refuse.

int peer_count(int comm);
struct NeighbourCounts {
  int sources = 0;
  int destinations = 0;
};
NeighbourCounts neighbour_counts(int comm);

// Strings

/// A Fortran string, or the first of an array of them.
struct Characters {
  char* first;
  std::size_t length;

  Characters element(std::size_t index) const { return {first + index * length, length}; }
  /// Without the blanks at its end.
  Characters trimmed() const;
  /// Without those at either end.
  Characters stripped() const;
  /// Cuts `text` to fit, or pads it with blanks.
  void assign(const char* text) const;
};

/// An input, without its trailing blanks.
class String {
 public:
  explicit String(Characters characters);
  operator const char*() { return text_.data(); }

 private:
  Scratch<char> text_;
};

/// An output for which C needs `room` characters.
class Text {
 public:
  Text(Characters target, int room);
  ~Text();
  operator char*() { return text_.data(); }

 private:
  Characters target_;
  Scratch<char> text_;
};

}  // namespace tutti::fortran
