#pragma once

#include <rapidcheck.h>

#include <functional>
#include <vector>

#include "datatype/constructors.hpp"
#include "unit/datatype/model.hpp"

// Random datatypes, each built twice: by the constructors and in the model.

namespace tutti::datatype {

using Counts = std::vector<Count>;

struct Sample {
  Ref<Datatype> type;
  Model model;
};

/// From `lowest` to `highest`, both included.
inline Count pick(Count lowest, Count highest) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(lowest, highest + 1));
}

inline Counts pick_many(Count count, Count lowest, Count highest) {
  Counts values;
  for (Count index = 0; index < count; ++index) values.push_back(pick(lowest, highest));
  return values;
}

/// Mostly small and seldom zero; large enough, where `old` is small, to reach every kernel.
inline Count pick_count(const Model& old) {
  if (old.entries.size() <= 8 && pick(0, 3) == 0) return pick(5, 48);
  return pick(0, 15) == 0 ? 0 : pick(1, 3);
}

inline Flavour pick_flavour() { return pick(0, 1) == 0 ? Flavour::ordinary : Flavour::large; }

inline Sample basic_sample() {
  const auto basic = static_cast<Basic>(pick(0, Count{basic_count} - 1));
  return {make_basic(basic), Model::of(basic)};
}

inline Sample vector_sample(const Sample& old) {
  const Count count = pick_count(old.model);
  const Count length = count > 3 ? pick(1, 3) : pick_count(old.model);
  const bool in_bytes = pick(0, 1) == 0;
  const Count stride = in_bytes ? pick(-100, 200) : length + pick(-6, 3);
  Sample sample{
      (in_bytes ? make_hvector : make_vector)(count, length, stride, *old.type, pick_flavour()),
      {}};
  const Offset unit = in_bytes ? 1 : old.model.extent();
  for (Count block = 0; block < count; ++block) {
    sample.model.add(old.model, length, block * stride * unit);
  }
  return sample;
}

inline Sample indexed_sample(const Sample& old) {
  const Count count = pick_count(old.model);
  const bool in_bytes = pick(0, 1) == 0;
  const bool one_length = pick(0, 1) == 0;
  const Count common_length = pick(0, 9) == 0 ? 0 : pick(1, 3);
  const Count gap_odds = pick(0, 20);
  const Offset extent = old.model.extent();
  Counts lengths;
  Counts displacements;
  Sample sample;
  for (Count block = 0, next = pick(-3, 3); block < count; ++block) {
    lengths.push_back(one_length ? common_length : pick(0, 3));
    displacements.push_back(next);
    sample.model.add(old.model, lengths.back(), in_bytes ? next : next * extent);
    next += lengths.back() * (in_bytes ? extent : 1) + (pick(0, gap_odds) == 0 ? pick(-9, 20) : 0);
  }
  if (one_length) {
    sample.type = (in_bytes ? make_hindexed_block : make_indexed_block)(
        common_length, displacements, *old.type, pick_flavour());
  } else {
    sample.type = (in_bytes ? make_hindexed : make_indexed)(lengths, displacements, *old.type,
                                                            pick_flavour());
  }
  return sample;
}

inline Sample struct_sample(const std::vector<Sample>& members) {
  Counts lengths;
  Counts displacements;
  std::vector<const Datatype*> types;
  Model model;
  Offset next = pick(-8, 8);
  for (const Sample& member : members) {
    lengths.push_back(pick_count(member.model));
    displacements.push_back(next);
    types.push_back(member.type.get());
    model.add(member.model, lengths.back(), next);
    next += lengths.back() * member.model.extent() + (pick(0, 1) == 0 ? 0 : pick(-30, 30));
  }
  return {make_struct(lengths, displacements, types, pick_flavour()), model};
}

inline Sample resized_sample(const Sample& old) {
  const Offset lower = pick(-16, 16);
  const Offset extent = pick(0, 2) == 0 ? old.type->size() : old.model.extent() + pick(-40, 40);
  Sample sample{make_resized(*old.type, lower, extent, pick_flavour()), old.model};
  sample.model.set_bounds(lower, extent);
  return sample;
}

/// The cells of an array for which `selects(axis, index)` holds on every axis, in memory order.
inline Model array_model(const Model& old, const Counts& sizes, bool c_order,
                         const std::function<bool(std::size_t, Count)>& selects) {
  Count cells = 1;
  for (const Count size : sizes) cells *= size;
  Model model;
  for (Count cell = 0; cell < cells; ++cell) {
    bool selected = true;
    Count rest = cell;
    for (std::size_t step = 0; step < sizes.size(); ++step) {
      const std::size_t axis = c_order ? sizes.size() - 1 - step : step;
      selected = selected && selects(axis, rest % sizes[axis]);
      rest /= sizes[axis];
    }
    if (selected) model.add(old, 1, cell * old.extent());
  }
  model.set_bounds(0, cells * old.extent());
  return model;
}

inline Counts pick_array_sizes(const Model& old) {
  return pick_many(pick(1, 3), 1, old.entries.size() <= 2 ? 11 : 3);
}

inline Sample subarray_sample(const Sample& old) {
  const Counts sizes = pick_array_sizes(old.model);
  Counts lengths;
  Counts starts;
  for (const Count size : sizes) {
    lengths.push_back(pick(0, 2) == 0 ? size : pick(0, size));
    starts.push_back(pick(0, size - lengths.back()));
  }
  const ArrayConstants constants;
  const bool c_order = pick(0, 1) == 0;
  const int order = c_order ? constants.order_c : constants.order_fortran;
  return {make_subarray(sizes, lengths, starts, order, *old.type, pick_flavour()),
          array_model(old.model, sizes, c_order, [&](std::size_t axis, Count index) {
            return index >= starts[axis] && index < starts[axis] + lengths[axis];
          })};
}

inline Sample darray_sample(const Sample& old) {
  const ArrayConstants constants;
  const Counts sizes = pick_array_sizes(old.model);
  Counts distributions;
  Counts arguments;
  Counts grid;
  Counts positions;
  Counts block_lengths;
  Count processes = 1;
  Count rank = 0;
  for (const Count size : sizes) {
    distributions.push_back(pick(constants.distribute_none, constants.distribute_cyclic));
    grid.push_back(distributions.back() == constants.distribute_none ? 1 : pick(1, 4));
    positions.push_back(pick(0, grid.back() - 1));
    const bool cyclic = distributions.back() == constants.distribute_cyclic;
    const Count extra = pick(-1, 3);
    block_lengths.push_back((cyclic ? 1 : divide_up(size, grid.back())) +
                            std::max<Count>(extra, 0));
    arguments.push_back(extra < 0 ? constants.default_argument : block_lengths.back());
    processes *= grid.back();
    rank = rank * grid.back() + positions.back();
  }
  const bool c_order = pick(0, 1) == 0;
  return {make_darray(static_cast<int>(processes), static_cast<int>(rank), sizes, distributions,
                      arguments, grid, c_order ? constants.order_c : constants.order_fortran,
                      *old.type, pick_flavour()),
          array_model(old.model, sizes, c_order, [&](std::size_t axis, Count index) {
            return index / block_lengths[axis] % grid[axis] == positions[axis];
          })};
}

inline Sample any_sample(Count depth) {
  if (depth == 0) return basic_sample();
  Sample old = any_sample(depth - 1);
  if (old.model.entries.size() + old.model.lower_markers.size() > 150) return old;
  switch (pick(0, 9)) {
    case 0: return {make_dup(*old.type), old.model};
    case 1: {
      const Count count = pick_count(old.model);
      return {make_contiguous(count, *old.type, pick_flavour()), old.model.repeated(count)};
    }
    case 2:
    case 3: return vector_sample(old);
    case 4: return indexed_sample(old);
    case 5: return resized_sample(old);
    case 6: return subarray_sample(old);
    case 7: return darray_sample(old);
    default: {
      std::vector<Sample> members;
      for (Count index = pick(0, 4); index > 0; --index) {
        members.push_back(pick(0, 1) == 0 ? old : any_sample(pick(0, depth - 1)));
      }
      return struct_sample(members);
    }
  }
}

}  // namespace tutti::datatype
