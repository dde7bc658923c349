#include "fortran/descriptor.hpp"

#include <cstring>

namespace tutti::fortran {
namespace {

/// Copies the runs inside `depth` loops, and returns where the packed bytes continue.
template <bool packing>
char* copy_runs(const Section& section, int depth, char* place, char* packed) {
  if (depth == 0) {
    std::memcpy(packing ? packed : place, packing ? place : packed,
                static_cast<std::size_t>(section.run));
    return packed + section.run;
  }
  const Section::Loop& loop = section.loops[depth - 1];
  for (std::ptrdiff_t index = 0; index < loop.count; ++index) {
    packed = copy_runs<packing>(section, depth - 1, place + index * loop.stride, packed);
  }
  return packed;
}

}  // namespace

Section::Section(const Descriptor& descriptor)
    : first(descriptor.first), run(descriptor.element_size) {
  for (int axis = 0; axis < descriptor.rank; ++axis) {
    const Descriptor::Dimension& dimension = descriptor.dimensions[axis];
    const Loop loop{dimension.upper - dimension.lower + 1,
                    dimension.stride * descriptor.element_size};
    // Empty, or of assumed size and so contiguous.
    if (loop.count <= 0) {
      depth = 0;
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

void Section::gather(char* packed) const { copy_runs<true>(*this, depth, first, packed); }
void Section::scatter(char* packed) const { copy_runs<false>(*this, depth, first, packed); }

}  // namespace tutti::fortran
