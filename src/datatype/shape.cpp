#include "datatype/shape.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "datatype/basic.hpp"

namespace tutti::datatype {
namespace {

/// Widens [lower, upper) to cover a copy of itself `distance` away.
void stretch(Offset& lower, Offset& upper, Offset distance) {
  Offset& moved = distance < 0 ? lower : upper;
  moved = checked_sum(moved, distance);
}

/// Whether something `distance` after the start of `shape` continues its array.
bool continues_array(const Shape& shape, Offset distance) {
  Offset end = 0;
  return shape.array_length > 0 &&
         !__builtin_mul_overflow(shape.array_length, extent_of(shape.basic), &end) &&
         distance == end;
}

/// Whether a copy of `shape` at `distance` is off its alignment. Explicit bounds have no padding.
bool misaligns(const Shape& shape, Offset distance) {
  return (distance & (shape.alignment - 1)) != 0 && !shape.has_markers;
}

Offset own_padding(const Shape& shape) { return shape.extent() - shape.true_extent(); }

/// The padding that is left of copies at 0, `stride`, ..., `last`.
Offset padding_of_copies(const Shape& shape, Offset stride, Offset last) {
  if (!misaligns(shape, stride)) return shape.kept_padding;
  if (stride > 0 && misaligns(shape, last)) return own_padding(shape);
  // The highest copy is aligned, so the one below it is not.
  return std::max(shape.kept_padding, own_padding(shape) + (stride > 0 ? -stride : stride));
}

void append_data(Shape& shape, const Shape& next) {
  if (shape.size == 0) {
    shape.true_lower = next.true_lower;
    shape.true_upper = next.true_upper;
    shape.kept_padding = next.kept_padding;
    shape.homogeneous = next.homogeneous;
    shape.basic = next.basic;
    shape.array_length = next.array_length;
  } else {
    shape.homogeneous = shape.homogeneous && next.homogeneous && shape.basic == next.basic;
    const bool is_array =
        shape.homogeneous && next.array_length > 0 &&
        continues_array(shape, checked_difference(next.true_lower, shape.true_lower));
    shape.array_length = is_array ? checked_sum(shape.array_length, next.array_length) : 0;
    shape.true_lower = std::min(shape.true_lower, next.true_lower);
    const Offset padded_upper = std::max(checked_sum(shape.true_upper, shape.kept_padding),
                                         checked_sum(next.true_upper, next.kept_padding));
    shape.true_upper = std::max(shape.true_upper, next.true_upper);
    shape.kept_padding = padded_upper - shape.true_upper;
  }
  shape.size = checked_sum(shape.size, next.size);
  // Neither of these exceeds the size.
  shape.elements += next.elements;
  shape.external_size += next.external_size;
  shape.alignment = std::max(shape.alignment, next.alignment);
}

}  // namespace

void refuse_overflow(Count left, char operation, Count right) {
  fail(ErrorClass::value_too_large,
       "the datatype is too large: its size or bounds need {} {} {}, which does not fit 64 bits",
       left, operation, right);
}

Shape Shape::of(Basic basic) {
  const BasicInfo& row = info(basic);
  Shape shape{.size = row.size,
              .true_upper = row.size,
              .elements = 1,
              .external_size = row.external_size,
              .array_length = 1,
              .alignment = static_cast<std::uint8_t>(row.alignment),
              .homogeneous = true,
              .basic = basic};
  if (row.category == Category::pair) {
    const BasicInfo& index = info(members(basic).index);
    shape.true_upper = round_up(size_of(row.format), index.alignment) + index.size;
    shape.elements = 2;
  }
  return shape;
}

void Shape::shift(Offset distance) {
  if (size > 0) {
    if (misaligns(*this, distance)) kept_padding = own_padding(*this);
    true_lower = checked_sum(true_lower, distance);
    true_upper = checked_sum(true_upper, distance);
  }
  if (has_markers) {
    lower_marker = checked_sum(lower_marker, distance);
    upper_marker = checked_sum(upper_marker, distance);
  }
}

void Shape::repeat(Count count, Offset stride) {
  if (count == 0) *this = {};
  if (count == 1 || (size == 0 && !has_markers)) return;
  const Offset last = checked_product(count - 1, stride);
  if (has_markers) stretch(lower_marker, upper_marker, last);
  if (size == 0) return;
  kept_padding = padding_of_copies(*this, stride, last);
  stretch(true_lower, true_upper, last);
  size = checked_product(size, count);
  elements *= count;
  external_size *= count;
  array_length = continues_array(*this, stride) ? array_length * count : 0;
}

void Shape::append(const Shape& next) {
  if (next.size > 0) append_data(*this, next);
  if (!next.has_markers) return;
  lower_marker = has_markers ? std::min(lower_marker, next.lower_marker) : next.lower_marker;
  upper_marker = has_markers ? std::max(upper_marker, next.upper_marker) : next.upper_marker;
  has_markers = true;
}

void Shape::set_bounds(Offset lower_bound, Offset extent) {
  lower_marker = lower_bound;
  upper_marker = checked_sum(lower_bound, extent);
  has_markers = true;
}

Offset Shape::extent() const {
  if (has_markers) return checked_difference(upper_marker, lower_marker);
  return checked_sum(true_extent(), kept_padding + alignment - 1) & -Offset{alignment};
}

Offset Shape::true_extent() const { return checked_difference(true_upper, true_lower); }

}  // namespace tutti::datatype
