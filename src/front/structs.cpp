// MPI_Type_create_struct, and the markers MPI_LB and MPI_UB that older programs put in one.
//
// The datatype layer knows explicit bounds only in pairs. So a struct with markers is the struct of
// its other members, resized, and remembers which of its two bounds a marker has fixed.

#include <optional>
#include <vector>

#include "front/datatypes.hpp"

namespace tutti::front {
namespace {

using datatype::Combiner;
using datatype::Shape;

/// Which bounds are explicit, and so stick to the types that are made from this one.
struct Fixed {
  bool lower = false;
  bool upper = false;
};

class MarkedStruct final : public Datatype {
 public:
  MarkedStruct(const Datatype& resized, Fixed fixed)
      : Datatype(resized.shape(), resized.pattern(), {}, datatype::Contents(resized.contents())),
        fixed_(fixed) {}

  Fixed fixed() const { return fixed_; }

 private:
  Fixed fixed_;
};

Fixed fixed_bounds(const Datatype& type) {
  if (!type.shape().has_markers) return {};
  // Constructors before `structure` repeat one type, and the rest fix both bounds.
  const Datatype* source = &type;
  while (source->contents().combiner < Combiner::structure) {
    source = source->contents().types.front().get();
  }
  const auto* marked = dynamic_cast<const MarkedStruct*>(source);
  return marked != nullptr ? marked->fixed() : Fixed{true, true};
}

class Bounds {
 public:
  void add(Fixed fixed, Offset lower, Offset upper) {
    if (fixed.lower) lower_ = std::min(lower_.value_or(lower), lower);
    if (fixed.upper) upper_ = std::max(upper_.value_or(upper), upper);
    lowest_ = std::min(lowest_.value_or(lower), lower);
    highest_ = std::max(highest_.value_or(upper), upper);
  }

  void add_block(const Datatype& type, Count length, Offset displacement) {
    Shape block = type.shape();
    block.repeat(length, type.extent());
    block.shift(displacement);
    if (block.size > 0) add({}, block.true_lower, block.true_upper);
    if (!block.has_markers) return;
    const Fixed fixed = fixed_bounds(type);
    if (fixed.lower) add({.lower = true}, block.lower_marker, block.lower_marker);
    if (fixed.upper) add({.upper = true}, block.upper_marker, block.upper_marker);
  }

  Ref<Datatype> apply(const Ref<Datatype>& members, datatype::Flavour flavour) const {
    if (!lower_ && !upper_) return members;
    const Offset lower = lower_.value_or(lowest_.value_or(0));
    Offset extent = datatype::checked_difference(upper_.value_or(highest_.value_or(0)), lower);
    if (!upper_) {
      extent = datatype::checked_sum(extent, members->alignment() - 1) & -members->alignment();
    }
    return make_ref<MarkedStruct>(*datatype::make_resized(*members, lower, extent, flavour),
                                  Fixed{lower_.has_value(), upper_.has_value()});
  }

 private:
  std::optional<Offset> lower_;
  std::optional<Offset> upper_;
  std::optional<Offset> lowest_;  ///< Of all entries, data and markers alike.
  std::optional<Offset> highest_;
};

/// Markers are null in `members`.
Ref<Datatype> make_marked_struct(Call& call, Integers lengths, Integers displacements,
                                 const TypesArgument& types, Markers markers,
                                 std::span<const Datatype* const> members) {
  Bounds bounds;
  std::vector<Count> kept_lengths;
  std::vector<Offset> kept_displacements;
  std::vector<const Datatype*> kept_types;
  for (Count index = 0; const Datatype* type : members) {
    const Count length = checked_count(lengths, "array_of_blocklengths", index);
    const Offset at = displacements[index];
    const bool lower = types.decode(types.first.value, index++).bits == markers.lower;
    if (type == nullptr) {
      if (length > 0) bounds.add({lower, !lower}, at, at);
      continue;
    }
    bounds.add_block(*type, length, at);
    kept_lengths.push_back(length);
    kept_displacements.push_back(at);
    kept_types.push_back(type);
  }
  const datatype::Flavour flavour = flavour_of(call);
  return bounds.apply(datatype::make_struct(kept_lengths, kept_displacements, kept_types, flavour),
                      flavour);
}

}  // namespace

Ref<Datatype> create_struct(Call& call, Integers block_lengths, Integers displacements,
                            const TypesArgument& types, Markers markers) {
  if (displacements.size() > 0) require_address(types.first);
  std::vector<const Datatype*> members(static_cast<std::size_t>(displacements.size()));
  bool marked = false;
  for (Count index = 0; index < displacements.size(); ++index) {
    const std::uintptr_t bits = types.decode(types.first.value, index).bits;
    if (bits == markers.lower || bits == markers.upper) {
      marked = true;
      continue;
    }
    const Datatype& member = types.at(call, index);
    const Fixed fixed = fixed_bounds(member);
    marked |= fixed.lower != fixed.upper;
    members[static_cast<std::size_t>(index)] = &member;
  }
  if (marked)
    return make_marked_struct(call, block_lengths, displacements, types, markers, members);
  return datatype::make_struct(block_lengths, displacements, members, flavour_of(call));
}

}  // namespace tutti::front
