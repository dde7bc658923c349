// The kernels that no vector instruction serves. There is one copy for all processors.

#include <cstddef>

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

template <class Extreme, class Value, class Index>
void combine_pairs(const void* left, const void* right, void* result, Count count) {
  struct Pair {
    Value value;
    Index index;
  };
  constexpr Count extent = sizeof(Pair);
  for (Count at = 0; at < count * extent; at += extent) {
    const std::byte* left_pair = static_cast<const std::byte*>(left) + at;
    const std::byte* right_pair = static_cast<const std::byte*>(right) + at;
    std::byte* result_pair = static_cast<std::byte*>(result) + at;
    const auto left_value = load<Value>(left_pair);
    const auto right_value = load<Value>(right_pair);
    const auto left_index = load<Index>(left_pair + offsetof(Pair, index));
    const auto right_index = load<Index>(right_pair + offsetof(Pair, index));
    Index index = Minimum::apply(left_index, right_index);
    if (Extreme::beats(left_value, right_value)) {
      index = left_index;
    } else if (Extreme::beats(right_value, left_value)) {
      index = right_index;
    }
    store(result_pair, Extreme::apply(left_value, right_value));
    store(result_pair + offsetof(Pair, index), index);
  }
}

template <class Extreme>
Kernel select_pair_kernel(Basic pair) {
  switch (pair) {
    case Basic::float_int: return combine_pairs<Extreme, float, int>;
    case Basic::double_int: return combine_pairs<Extreme, double, int>;
    case Basic::long_int: return combine_pairs<Extreme, long, int>;
    case Basic::short_int: return combine_pairs<Extreme, short, int>;
    case Basic::long_double_int: return combine_pairs<Extreme, long double, int>;
    case Basic::two_real: return combine_pairs<Extreme, float, float>;
    case Basic::two_double_precision: return combine_pairs<Extreme, double, double>;
    default: return combine_pairs<Extreme, int, int>;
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

}  // namespace tutti::op
