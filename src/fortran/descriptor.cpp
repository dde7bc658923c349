#include "fortran/descriptor.hpp"

#include <algorithm>

namespace tutti::fortran {

std::ptrdiff_t Descriptor::declared_size() const {
  // CLASS(*) declares none, and its `element_size` is that of a pointer.
  const bool is_open = type == Type::unlimited || type == Type::polymorphic;
  return is_open && rank > 0 ? span : element_size;
}

bool Descriptor::is_contiguous() const {
  std::ptrdiff_t stride = 1;
  for (int axis = 0; axis < rank; ++axis) {
    const std::ptrdiff_t count = dimensions[axis].count();
    // Empty, or of assumed size.
    if (count <= 0) return true;
    if (count > 1 && dimensions[axis].stride != stride) return false;
    stride *= count;
  }
  return stride == 1 || span <= declared_size();
}

// From version 12 on, a variable's lower bounds arrive as 1, and only a temporary's start at 0.
bool Descriptor::is_temporary() const {
  if (TUTTI_GFORTRAN_VERSION < 12 || rank == 0) return false;
  for (int axis = 0; axis < rank; ++axis) {
    if (dimensions[axis].lower != 0 || dimensions[axis].upper < 0) return false;
  }
  return is_contiguous();
}

Section::Section(const Descriptor& descriptor, std::ptrdiff_t element_size)
    : first(descriptor.first), run(element_size) {
  for (int axis = 0; axis < descriptor.rank; ++axis) {
    const Descriptor::Dimension& dimension = descriptor.dimensions[axis];
    const Loop loop{dimension.count(), dimension.stride * descriptor.step()};
    if (loop.count <= 0) {
      run = depth = 0;
      return;
    }
    if (depth == 0 && loop.stride == run) {
      run *= loop.count;
    } else if (loop.count > 1) {
      loops[depth++] = loop;
    }
  }
}

std::ptrdiff_t Section::bytes() const {
  std::ptrdiff_t total = run;
  for (int level = 0; level < depth; ++level) total *= loops[level].count;
  return total;
}

Section::Line Section::line_at(std::ptrdiff_t offset, std::ptrdiff_t most_bytes) const {
  const std::ptrdiff_t run_number = offset / run;
  const std::ptrdiff_t skipped = offset % run;
  std::ptrdiff_t place = skipped;
  std::ptrdiff_t rest = run_number;
  for (int level = 0; level < depth; ++level) {
    place += rest % loops[level].count * loops[level].stride;
    rest /= loops[level].count;
  }
  if (depth == 0 || skipped > 0 || most_bytes < run) {
    return {place, std::min(most_bytes, run - skipped), 1, 0};
  }
  const std::ptrdiff_t left_in_loop = loops[0].count - run_number % loops[0].count;
  return {place, run, std::min(most_bytes / run, left_in_loop), loops[0].stride};
}

}  // namespace tutti::fortran
