#include "datatype/datatype.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "base/error.hpp"
#include "datatype/basic.hpp"

namespace tutti::datatype {
namespace {

constexpr std::array<std::string_view, 16> combiner_names{
    "predefined", "dup",           "contiguous",     "vector", "hvector",  "indexed",
    "hindexed",   "indexed_block", "hindexed_block", "struct", "subarray", "darray",
    "f90_real",   "f90_complex",   "f90_integer",    "resized"};

bool is_predefined(Combiner combiner) {
  return combiner == Combiner::named || combiner == Combiner::f90_real ||
         combiner == Combiner::f90_complex || combiner == Combiner::f90_integer;
}

}  // namespace

Datatype::Datatype(const Shape& shape, const Pattern& pattern, Layout&& layout, Contents&& contents)
    : committed_(is_predefined(contents.combiner)),
      predefined_(committed_),
      shape_(shape),
      element_{shape.extent(), pattern},
      layout_(std::move(layout)),
      contents_(std::move(contents)) {
  TUTTI_ASSERT(pattern.bytes == shape.size);
  for (const Ref<const Datatype>& old : contents_.types) depth_ = std::max(depth_, old->depth_ + 1);
  if (depth_ > max_depth) {
    fail(ErrorClass::type, "the old type is nested {} constructors deep, which is the limit",
         max_depth);
  }
  if (pattern.node == nullptr) {
    contiguous_limit_ = size() == 0 || size() == extent() ? std::numeric_limits<Count>::max() : 1;
  }
  Offset array_extent = 0;
  if (shape.array_length > 0 &&
      !__builtin_mul_overflow(shape.array_length, extent_of(shape.basic), &array_extent) &&
      array_extent == extent()) {
    array_length_ = shape.array_length;
  }
}

std::string Datatype::description() const {
  if (!name_.empty()) return name_;
  return fmt::format("an unnamed {} type",
                     combiner_names[static_cast<std::size_t>(contents_.combiner)]);
}

void Datatype::refuse_count(Count count) const {
  if (count < 0) fail(ErrorClass::count, "count is {}, but must not be negative", count);
  fail(ErrorClass::count, "count is {}, and so many elements of {} bytes do not fit 64 bits", count,
       size());
}

}  // namespace tutti::datatype
