#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/object.hpp"
#include "base/types.hpp"
#include "datatype/contents.hpp"
#include "datatype/layout.hpp"
#include "datatype/shape.hpp"

namespace tutti::datatype {

/// A type map. Made by `make_basic` and the functions of constructors.hpp; after that only its name
/// and its committed flag change. It keeps the types that it was made from alive.
class Datatype : public Object {
 public:
  /// How deep constructors may be nested. Packing and freeing recurse, and must fit a small stack.
  static constexpr int max_depth = 2048;

  Datatype(const Shape& shape, const Pattern& pattern, Layout&& layout, Contents&& contents);

  Count size() const { return shape_.size; }
  Offset extent() const { return element_.extent; }
  Offset lower_bound() const { return shape_.lower_bound(); }
  Offset true_lower_bound() const { return shape_.true_lower; }
  Offset true_extent() const { return shape_.true_upper - shape_.true_lower; }
  Count alignment() const { return shape_.alignment; }

  /// Whether `count` elements pack to one ascending run from the true lower bound, or to nothing.
  bool is_contiguous(Count count) const { return count <= contiguous_limit_; }

  /// `count * size()`. Fails with ErrorClass::count if that is negative or leaves 64 bits.
  Count packed_size(Count count) const {
    Count bytes = 0;
    if (count < 0 || __builtin_mul_overflow(count, size(), &bytes)) refuse_count(count);
    return bytes;
  }

  bool committed() const { return committed_; }
  /// Costs nothing: each constructor normalises its own level, as outer types need that anyway.
  void commit() { committed_ = true; }

  /// True of the named types, and of the Fortran 90 kinds, which the user may not free either.
  bool predefined() const { return predefined_; }

  std::string_view name() const { return name_; }
  void set_name(std::string_view name) { name_ = name; }
  /// For messages: the name, or else the constructor.
  std::string description() const;

  /// The one named type that all the data has, if there is one. A pair type counts as one.
  std::optional<Basic> basic() const {
    return shape_.homogeneous ? std::optional(shape_.basic) : std::nullopt;
  }
  /// If any number of elements form one C array of `basic()` from the true lower bound, how many of
  /// them each element holds. Otherwise 0.
  Count array_length() const { return array_length_; }

  const Contents& contents() const { return contents_; }
  const Shape& shape() const { return shape_; }
  const Pattern& pattern() const { return element_.pattern; }
  const ElementLayout& element() const { return element_; }

 private:
  [[noreturn, gnu::cold]] void refuse_count(Count count) const;

  // What a small message reads comes first, to share a cache line.
  Count contiguous_limit_ = 0;
  bool committed_ = false;
  bool predefined_ = false;
  int depth_ = 0;
  Shape shape_;
  Count array_length_ = 0;
  ElementLayout element_;
  Layout layout_;
  Contents contents_;
  std::string name_;
};

}  // namespace tutti::datatype
