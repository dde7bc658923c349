// The predefined types: named ones and Fortran 90 kinds.

#include <array>
#include <limits>
#include <utility>

#include "base/error.hpp"
#include "datatype/basic.hpp"
#include "datatype/builder.hpp"
#include "datatype/constructors.hpp"

namespace tutti::datatype {
namespace {

/// What gfortran's selected_real_kind chooses from, in decimal digits and powers of ten.
struct RealKind {
  int precision;
  int range;
  Basic real;
  Basic complex;
};

constexpr std::array<RealKind, 4> real_kinds{{
    {6, 37, Basic::real4, Basic::complex8},
    {15, 307, Basic::real8, Basic::complex16},
    {std::numeric_limits<long double>::digits10, 4931, Basic::long_double,
     Basic::c_long_double_complex},
    {33, 4931, Basic::real16, Basic::complex32},
}};

constexpr std::array<std::pair<int, Basic>, 5> integer_kinds{{
    {2, Basic::integer1},
    {4, Basic::integer2},
    {9, Basic::integer4},
    {18, Basic::integer8},
    {38, Basic::integer16},
}};

const RealKind& select_real_kind(int precision, int range) {
  if (precision == undefined && range == undefined) {
    fail(ErrorClass::arg, "p and r are both MPI_UNDEFINED; give at least one");
  }
  for (const RealKind& kind : real_kinds) {
    if (precision <= kind.precision && range <= kind.range) return kind;
  }
  fail(ErrorClass::arg, "p is {} and r is {}, but no real kind has more than {} and {}", precision,
       range, real_kinds.back().precision, real_kinds.back().range);
}

TypeMap number_map(Basic basic) { return {Shape::of(basic), {0, info(basic).size}}; }

TypeMap pair_map(Builder& builder, Basic value, Basic index) {
  Sequence parts(2);
  parts.append(number_map(value), 0);
  parts.append(number_map(index), round_up(info(value).size, info(index).alignment));
  return builder.concatenate(std::move(parts));
}

Ref<Datatype> make_real_kind(Combiner combiner, Basic basic, int precision, int range) {
  Builder builder(combiner);
  builder.record_integers(precision, range);
  return builder.finish(number_map(basic));
}

std::optional<Basic> predefined_basic(const Datatype& type) {
  return type.predefined() ? type.basic() : std::nullopt;
}

}  // namespace

Ref<Datatype> make_basic(Basic basic) {
  Builder builder(Combiner::named);
  TypeMap map = number_map(basic);
  if (info(basic).category == Category::pair) {
    map.pattern = pair_map(builder, members(basic).value, members(basic).index).pattern;
  }
  Ref<Datatype> type = builder.finish(map);
  type->set_name(info(basic).name);
  return type;
}

Ref<Datatype> make_f90_real(int precision, int range) {
  const Basic basic = select_real_kind(precision, range).real;
  return make_real_kind(Combiner::f90_real, basic, precision, range);
}

Ref<Datatype> make_f90_complex(int precision, int range) {
  const Basic basic = select_real_kind(precision, range).complex;
  return make_real_kind(Combiner::f90_complex, basic, precision, range);
}

Ref<Datatype> make_f90_integer(int range) {
  for (const auto& [largest_range, basic] : integer_kinds) {
    if (range > largest_range) continue;
    Builder builder(Combiner::f90_integer);
    builder.record_integers(range);
    return builder.finish(number_map(basic));
  }
  fail(ErrorClass::arg, "r is {}, but no integer kind has more than {}", range,
       integer_kinds.back().first);
}

std::optional<Basic> named_pair(const Datatype& value, const Datatype& index) {
  for (auto row = static_cast<std::size_t>(Basic::float_int); row < basic_count; ++row) {
    const auto pair = static_cast<Basic>(row);
    if (predefined_basic(value) == members(pair).value &&
        predefined_basic(index) == members(pair).index) {
      return pair;
    }
  }
  return std::nullopt;
}

Basic match_size(TypeClass type_class, Count size) {
  // The first and last sized type of each class.
  constexpr std::array<std::pair<Basic, Basic>, 4> sized{{
      {Basic::integer1, Basic::integer16},
      {Basic::real2, Basic::real16},
      {Basic::complex4, Basic::complex32},
      {Basic::logical1, Basic::logical16},
  }};
  const auto [first, last] = sized[static_cast<std::size_t>(type_class)];
  for (auto row = static_cast<std::size_t>(first); row <= static_cast<std::size_t>(last); ++row) {
    if (basic_table[row].size == size) return static_cast<Basic>(row);
  }
  fail(ErrorClass::arg, "size is {}, but must be a power of two from {} to {} for this typeclass",
       size, info(first).size, info(last).size);
}

}  // namespace tutti::datatype
