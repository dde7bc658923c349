// The constructors that select part of a multidimensional array.

#include <algorithm>
#include <utility>
#include <vector>

#include "base/error.hpp"
#include "datatype/builder.hpp"
#include "datatype/constructors.hpp"

namespace tutti::datatype {
namespace {

/// The indices taken along one axis: `blocks` blocks of `length`, `step` apart from `first`, and
/// then one shorter block of `remainder`.
struct Selection {
  Count axis_size = 0;
  Count first = 0;
  Count length = 0;
  Count blocks = 1;
  Count step = 0;
  Count remainder = 0;
};

/// Applies a selection to an axis whose neighbouring slices are `stride` apart.
TypeMap select(Builder& builder, const TypeMap& slice, Offset stride, const Selection& selection) {
  // Every product below is within the axis, whose extent has been checked.
  Sequence parts(2);
  if (selection.blocks > 0) {
    const Offset step = selection.blocks > 1 ? selection.step * stride : 0;
    const TypeMap block = builder.repeat(slice, selection.length, stride);
    parts.append(builder.repeat(block, selection.blocks, step), selection.first * stride);
  }
  if (selection.remainder > 0) {
    parts.append(builder.repeat(slice, selection.remainder, stride),
                 (selection.first + selection.blocks * selection.step) * stride);
  }
  return builder.concatenate(std::move(parts));
}

Ref<Datatype> finish_array(Builder& builder, std::vector<Selection> axes, int order,
                           const ArrayConstants& constants, const Datatype& old) {
  if (order != constants.order_c && order != constants.order_fortran) {
    fail(ErrorClass::arg, "order is {}, but must be MPI_ORDER_C or MPI_ORDER_FORTRAN", order);
  }
  if (order == constants.order_c) std::ranges::reverse(axes);
  TypeMap map = TypeMap::of(old);
  Offset stride = old.extent();
  for (const Selection& axis : axes) {
    const Offset axis_extent = checked_product(stride, axis.axis_size);
    map = select(builder, map, stride, axis);
    stride = axis_extent;
  }
  map.shape.set_bounds(0, stride);
  return builder.finish(map, old);
}

void check_dimensions(Count dimensions) {
  if (dimensions < 1) fail(ErrorClass::arg, "ndims is {}, but must be positive", dimensions);
}

Count positive_entry(const char* name, const Integers& array, Count index) {
  if (array[index] < 1) {
    fail(ErrorClass::arg, "{}[{}] is {}, but must be positive", name, index, array[index]);
  }
  return array[index];
}

Count size_entry(const char* name, const Integers& array, Count index, const Leniency& leniency) {
  if (array[index] != 0) return positive_entry(name, array, index);
  leniency.tolerate(Habit::empty_array, ErrorClass::arg, "{}[{}] is 0, but must be positive", name,
                    index);
  return 0;
}

Count entry_up_to(Count limit, const char* name, const Integers& array, Count index) {
  if (array[index] < 0 || array[index] > limit) {
    fail(ErrorClass::arg, "{}[{}] is {}, but must be from 0 to {}", name, index, array[index],
         limit);
  }
  return array[index];
}

void check_grid(int size, int rank, const Integers& grid_sizes) {
  if (size < 1) fail(ErrorClass::arg, "size is {}, but must be positive", size);
  if (rank < 0 || rank >= size) {
    fail(ErrorClass::rank, "rank is {}, but must be from 0 to {}", rank, size - 1);
  }
  Count processes = 1;
  for (Count axis = 0; axis < grid_sizes.size() && processes <= size; ++axis) {
    processes *= positive_entry("array_of_psizes", grid_sizes, axis);
  }
  if (processes != size) {
    fail(ErrorClass::arg, "size is {}, which is not the product of array_of_psizes", size);
  }
}

/// Every distribution is a cyclic one. This is the length of its blocks.
Count cycle_length(Count axis, Count axis_size, Count processes, Count distribution,
                   const Integers& arguments, const ArrayConstants& constants) {
  if (distribution == constants.distribute_none) return axis_size;
  if (distribution != constants.distribute_block && distribution != constants.distribute_cyclic) {
    fail(ErrorClass::arg, "array_of_distribs[{}] is {}, which is no MPI_DISTRIBUTE_ constant", axis,
         distribution);
  }
  const Count shortest =
      distribution == constants.distribute_block ? (axis_size - 1) / processes + 1 : 1;
  if (arguments[axis] == constants.default_argument) return shortest;
  if (arguments[axis] < shortest) {
    fail(ErrorClass::arg, "array_of_dargs[{}] is {}, but must be at least {}", axis,
         arguments[axis], shortest);
  }
  return arguments[axis];
}

/// What the process at `position` gets when blocks of `length` are dealt out in turn.
Selection deal(Count axis_size, Count length, Count processes, Count position) {
  const Count whole_blocks = axis_size / length;
  if (position > whole_blocks) return {.axis_size = axis_size, .blocks = 0};
  return {.axis_size = axis_size,
          .first = position * length,
          .length = length,
          .blocks = whole_blocks / processes + (position < whole_blocks % processes ? 1 : 0),
          .step = processes <= whole_blocks ? processes * length : 0,
          .remainder = position == whole_blocks % processes ? axis_size % length : 0};
}

}  // namespace

Ref<Datatype> make_subarray(Integers sizes, Integers subsizes, Integers starts, int order,
                            const Datatype& old, Flavour flavour, const ArrayConstants& constants,
                            const Leniency& leniency) {
  const Count dimensions = sizes.size();
  check_dimensions(dimensions);
  std::vector<Selection> axes;
  for (Count axis = 0; axis < dimensions; ++axis) {
    const Count size = size_entry("array_of_sizes", sizes, axis, leniency);
    const Count length = entry_up_to(size, "array_of_subsizes", subsizes, axis);
    const bool is_past_end = length == 0 && starts[axis] > size;
    if (is_past_end) {
      leniency.tolerate(Habit::empty_array, ErrorClass::arg,
                        "array_of_starts[{}] is {}, but must be from 0 to {}", axis, starts[axis],
                        size);
    }
    const Count start =
        is_past_end ? 0 : entry_up_to(size - length, "array_of_starts", starts, axis);
    axes.push_back({.axis_size = size, .first = start, .length = length});
  }
  Builder builder(Combiner::subarray, flavour, 2 + 3 * dimensions);
  if (flavour == Flavour::large) {
    builder.record_integers(dimensions, order);
    builder.record_counts(sizes, subsizes, starts);
  } else {
    builder.record_integers(dimensions, sizes, subsizes, starts, order);
  }
  return finish_array(builder, std::move(axes), order, constants, old);
}

Ref<Datatype> make_darray(int size, int rank, Integers global_sizes, Integers distributions,
                          Integers arguments, Integers grid_sizes, int order, const Datatype& old,
                          Flavour flavour, const ArrayConstants& constants,
                          const Leniency& leniency) {
  const Count dimensions = global_sizes.size();
  check_dimensions(dimensions);
  check_grid(size, rank, grid_sizes);
  std::vector<Selection> axes;
  Count ranks_per_step = size;  // The grid is in row-major order, whatever the array's.
  for (Count axis = 0; axis < dimensions; ++axis) {
    const Count axis_size = size_entry("array_of_gsizes", global_sizes, axis, leniency);
    const Count processes = grid_sizes[axis];
    const Count length = cycle_length(axis, std::max(axis_size, Count{1}), processes,
                                      distributions[axis], arguments, constants);
    ranks_per_step /= processes;
    axes.push_back(deal(axis_size, length, processes, rank / ranks_per_step % processes));
  }
  Builder builder(Combiner::darray, flavour, 4 + 4 * dimensions);
  builder.record_integers(size, rank, dimensions);
  if (flavour == Flavour::large) {
    builder.record_integers(distributions, arguments, grid_sizes, order);
    builder.record_counts(global_sizes);
  } else {
    builder.record_integers(global_sizes, distributions, arguments, grid_sizes, order);
  }
  return finish_array(builder, std::move(axes), order, constants, old);
}

}  // namespace tutti::datatype
