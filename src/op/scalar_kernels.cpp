// The kernels that no vector instruction serves. There is one copy for all processors.

#include <cstdint>
#include <type_traits>

#include "op/arithmetic.hpp"
#include "op/selection.hpp"

namespace tutti::op {
namespace {

using datatype::Basic;
using datatype::Format;

struct ScalarLoops {
  template <class Operator, class T, int Parts>
  static void run(const void* left, const void* right, void* result, Count count) {
    combine_numbers<Operator, T>(left, right, result, 0, count * Count{Parts * sizeof(T)});
  }
};

enum class Winner { left, right, neither };

/// Writes the extreme of two values, and tells whose index goes with it.
template <class Extreme, class Value>
Winner combine_values(const std::byte* left, const std::byte* right, std::byte* result) {
  const auto left_value = load<Value>(left);
  const auto right_value = load<Value>(right);
  store(result, Extreme::apply(left_value, right_value));
  if (Extreme::beats(left_value, right_value)) return Winner::left;
  return Extreme::beats(right_value, left_value) ? Winner::right : Winner::neither;
}

template <class Index>
void combine_indices(Winner winner, const std::byte* left, const std::byte* right,
                     std::byte* result) {
  const auto left_index = load<Index>(left);
  const auto right_index = load<Index>(right);
  const Index winning = winner == Winner::left ? left_index : right_index;
  store(result, winner == Winner::neither ? Minimum::apply(left_index, right_index) : winning);
}

template <class Values, class Indices>
void combine_pairs(const void* left, const void* right, void* result, Count count,
                   Offset index_offset, Offset extent, Values values, Indices indices) {
  const auto* left_pair = static_cast<const std::byte*>(left);
  const auto* right_pair = static_cast<const std::byte*>(right);
  auto* result_pair = static_cast<std::byte*>(result);
  for (Count at = 0; at < count * extent; at += extent) {
    const Winner winner = values(left_pair + at, right_pair + at, result_pair + at);
    const Offset index = at + index_offset;
    indices(winner, left_pair + index, right_pair + index, result_pair + index);
  }
}

template <class Extreme, class Value, class Index>
[[gnu::flatten]] void combine_named_pairs(const void* left, const void* right, void* result,
                                          Count count) {
  struct Pair {
    Value value;
    Index index;
  };
  combine_pairs(
      left, right, result, count, offsetof(Pair, index), sizeof(Pair),
      [](auto... arguments) { return combine_values<Extreme, Value>(arguments...); },
      [](auto... arguments) { combine_indices<Index>(arguments...); });
}

template <class Extreme>
Kernel select_pair_kernel(Basic pair) {
  switch (pair) {
    case Basic::float_int: return combine_named_pairs<Extreme, float, int>;
    case Basic::double_int: return combine_named_pairs<Extreme, double, int>;
    case Basic::long_int: return combine_named_pairs<Extreme, long, int>;
    case Basic::short_int: return combine_named_pairs<Extreme, short, int>;
    case Basic::long_double_int: return combine_named_pairs<Extreme, long double, int>;
    case Basic::two_real: return combine_named_pairs<Extreme, float, float>;
    case Basic::two_double_precision: return combine_named_pairs<Extreme, double, double>;
    default: return combine_named_pairs<Extreme, int, int>;
  }
}

/// Calls `choose` with a number of the given format.
template <class Choose>
auto with_format(Format format, Choose choose) {
  switch (format) {
    case Format::int8: return choose(std::int8_t{});
    case Format::int16: return choose(std::int16_t{});
    case Format::int32: return choose(std::int32_t{});
    case Format::int64: return choose(std::int64_t{});
    case Format::int128: return choose(datatype::Int128{});
    case Format::uint8: return choose(std::uint8_t{});
    case Format::uint16: return choose(std::uint16_t{});
    case Format::uint32: return choose(std::uint32_t{});
    case Format::uint64: return choose(std::uint64_t{});
    case Format::float16: return choose(datatype::Float16{});
    case Format::float32: return choose(0.0F);
    case Format::float64: return choose(0.0);
    case Format::long_double: return choose(0.0L);
    default: return choose(datatype::Float128{});
  }
}

}  // namespace

Kernel find_scalar_kernel(Builtin builtin, Basic basic) {
  if (builtin == Builtin::minloc) return select_pair_kernel<Minimum>(basic);
  if (builtin == Builtin::maxloc) return select_pair_kernel<Maximum>(basic);
  const datatype::BasicInfo& type = datatype::info(basic);
  switch (type.format) {
    case Format::int128:
      return select_integer_kernel<ScalarLoops, datatype::Int128, datatype::Uint128>(builtin);
    case Format::float16:
      return select_real_kernel<ScalarLoops, datatype::Float16>(builtin, type.category);
    case Format::long_double:
      return select_real_kernel<ScalarLoops, long double>(builtin, type.category);
    case Format::float128:
      return select_real_kernel<ScalarLoops, datatype::Float128>(builtin, type.category);
    default: return nullptr;
  }
}

// Two calls for each pair, where a kernel for each combination would take hundreds of them.
void combine_value_index(Builtin builtin, const datatype::Datatype& pair, const void* left,
                         const void* right, void* result, Count count) {
  const datatype::BasicInfo& value = datatype::info(pair.contents().types[0]->shape().basic);
  const datatype::BasicInfo& index = datatype::info(pair.contents().types[1]->shape().basic);
  const auto values = with_format(value.format, [builtin]<class Value>(Value) {
    return builtin == Builtin::minloc ? &combine_values<Minimum, Value>
                                      : &combine_values<Maximum, Value>;
  });
  const auto indices =
      with_format(index.format, []<class Index>(Index) { return &combine_indices<Index>; });
  combine_pairs(left, right, result, count, pair.true_extent() - index.size, pair.extent(), values,
                indices);
}

}  // namespace tutti::op
