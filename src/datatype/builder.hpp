#pragma once

#include <utility>
#include <vector>

#include "datatype/constructors.hpp"
#include "datatype/datatype.hpp"

namespace tutti::datatype {

/// A type map under construction.
struct TypeMap {
  Shape shape;
  Pattern pattern;

  static TypeMap of(const Datatype& type) { return {type.shape(), type.pattern()}; }

  void shift(Offset distance) {
    shape.shift(distance);
    if (pattern.bytes > 0) pattern.offset += distance;
  }
};

/// Type maps that follow each other in the packed order.
class Sequence {
 public:
  explicit Sequence(Count length) { patterns_.reserve(static_cast<std::size_t>(length)); }

  void append(TypeMap map, Offset displacement) {
    map.shift(displacement);
    shape_.append(map.shape);
    if (map.pattern.bytes > 0) patterns_.push_back(map.pattern);
  }

 private:
  friend class Builder;

  Shape shape_;
  std::vector<Pattern> patterns_;
};

/// What the constructors share: it records their arguments, and composes their type maps.
class Builder {
 public:
  /// `numbers` is how many will be recorded.
  explicit Builder(Combiner combiner, Flavour flavour = Flavour::ordinary, Count numbers = 0) {
    contents_.combiner = combiner;
    contents_.flavour = flavour;
    contents_.numbers.reserve(static_cast<std::size_t>(numbers));
  }

  /// Records arguments that are `int` in both flavours. They come before all addresses and large
  /// counts.
  template <class... Arguments>
  void record_integers(const Arguments&... arguments) {
    TUTTI_ASSERT(contents_.integer_count == contents_.numbers.size());
    (record(arguments), ...);
    contents_.integer_count = contents_.numbers.size();
  }

  /// Records arguments that are `int` in the ordinary flavour only.
  template <class... Arguments>
  void record_counts(const Arguments&... arguments) {
    (record(arguments), ...);
    if (contents_.flavour == Flavour::ordinary) contents_.integer_count = contents_.numbers.size();
  }

  template <class... Arguments>
  void record_addresses(const Arguments&... arguments) {
    (record(arguments), ...);
  }

  void record_types(std::span<const Datatype* const> types) {
    contents_.types.assign(types.begin(), types.end());
  }

  TypeMap repeat(TypeMap map, Count count, Offset stride) {
    if (count == 1) return map;
    map.shape.repeat(count, stride);
    map.pattern = layout_.repeat(map.pattern, count, stride);
    return map;
  }

  /// `length` elements of `type`, as in an array.
  TypeMap block(const Datatype& type, Count length) {
    return repeat(TypeMap::of(type), length, type.extent());
  }

  TypeMap concatenate(Sequence&& sequence) {
    (void)sequence.shape_.true_extent();  // The layout takes differences of offsets unchecked.
    return {sequence.shape_, layout_.concatenate(std::move(sequence.patterns_))};
  }

  Ref<Datatype> finish(const TypeMap& map) {
    (void)map.shape.true_extent();  // So does Datatype.
    return make_ref<Datatype>(map.shape, map.pattern, std::move(layout_), std::move(contents_));
  }

  Ref<Datatype> finish(const TypeMap& map, const Datatype& old) {
    contents_.types.emplace_back(&old);
    return finish(map);
  }

 private:
  void record(Count number) { contents_.numbers.push_back(number); }
  void record(const Integers& numbers) {
    for (Count index = 0; index < numbers.size(); ++index) record(numbers[index]);
  }

  Layout layout_;
  Contents contents_;
};

}  // namespace tutti::datatype
