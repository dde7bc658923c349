// Compiled once per instruction set, with HWY_BASELINE_TARGETS naming it and TUTTI_FIND_KERNEL the
// entry point. The compiler's flags stay those of the baseline. Only the functions between
// HWY_BEFORE_NAMESPACE and HWY_AFTER_NAMESPACE get the wider set: ours, which are private to this
// file, and Highway's, which have a namespace per set. So whichever copy of a shared inline
// function the linker keeps, it runs on every processor.

#include <hwy/highway.h>

#include <cstdint>

#include "op/arithmetic.hpp"
#include "op/selection.hpp"

HWY_BEFORE_NAMESPACE();
namespace tutti::op {
namespace {

// Highway has no SSE2 target, and its emulation is slower than plain loops.
#if HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128
#define TUTTI_HAS_VECTORS

namespace simd = hwy::HWY_NAMESPACE;

// Each `apply` mirrors that of its first argument's type.

template <class V>
HWY_INLINE V merged_nans(V left, V right) {
  return Or(IfThenElseZero(IsNaN(left), left), IfThenElseZero(IsNaN(right), right));
}

template <class V>
HWY_INLINE V settled(V result, V left, V right) {
  if constexpr (Real<simd::TFromV<V>>) {
    if (HWY_UNLIKELY(!AllFalse(simd::DFromV<V>(), IsNaN(result)))) {
      return Or(result, merged_nans(left, right));
    }
  }
  return result;
}

template <class V>
HWY_INLINE V apply(Sum /*sum*/, V left, V right) {
  return settled(Add(left, right), left, right);
}

template <class V>
HWY_INLINE V apply(Product /*product*/, V left, V right) {
  if constexpr (sizeof(simd::TFromV<V>) == 1) {
    // No instruction multiplies bytes, so the even and the odd ones go through 16-bit lanes.
    const simd::Repartition<std::uint16_t, simd::DFromV<V>> words;
    const auto low_bytes = Set(words, 0xff);
    const auto left_words = BitCast(words, left);
    const auto right_words = BitCast(words, right);
    const auto even = And(Mul(left_words, right_words), low_bytes);
    const auto odd = Mul(simd::ShiftRight<8>(left_words), AndNot(low_bytes, right_words));
    return BitCast(simd::DFromV<V>(), Or(even, odd));
  } else {
    return settled(Mul(left, right), left, right);
  }
}

template <bool Least, class V>
HWY_INLINE V apply(Extreme<Least> /*extreme*/, V left, V right) {
  const V result = Least ? Min(left, right) : Max(left, right);
  if constexpr (Real<simd::TFromV<V>>) {
    const V ordered =
        IfThenElse(Eq(left, right), Least ? Or(left, right) : And(left, right), result);
    const auto unordered = Or(IsNaN(left), IsNaN(right));
    if (HWY_LIKELY(AllFalse(simd::DFromV<V>(), unordered))) return ordered;
    return IfThenElse(unordered, merged_nans(left, right), ordered);
  }
  return result;
}

template <class V>
HWY_INLINE V apply(BitwiseAnd /*bitwise*/, V left, V right) {
  return And(left, right);
}

template <class V>
HWY_INLINE V apply(BitwiseOr /*bitwise*/, V left, V right) {
  return Or(left, right);
}

template <class V>
HWY_INLINE V apply(BitwiseXor /*bitwise*/, V left, V right) {
  return Xor(left, right);
}

template <class Bitwise, class V>
HWY_INLINE V apply(Logical<Bitwise> /*logical*/, V left, V right) {
  const simd::DFromV<V> lanes;
  const V one = Set(lanes, 1);
  return apply(Bitwise{}, IfThenZeroElse(Eq(left, Zero(lanes)), one),
               IfThenZeroElse(Eq(right, Zero(lanes)), one));
}

template <class V>
HWY_INLINE V apply(ComplexProduct /*product*/, V left, V right) {
  const simd::DFromV<V> lanes;
  const V by_real = Mul(DupEven(left), right);
  const V by_imaginary = Mul(DupOdd(left), Reverse2(lanes, right));
  const V result = OddEven(Add(by_real, by_imaginary), Sub(by_real, by_imaginary));
  const V nan = Set(lanes, ComplexProduct::default_nan<simd::TFromV<V>>());
  return IfThenElse(IsNaN(result), nan, result);
}

template <class Operator, class T>
HWY_INLINE void combine_vector(const void* left, const void* right, void* result, Count at) {
  const simd::ScalableTag<T> lanes;
  const auto left_lanes = LoadU(lanes, static_cast<const T*>(displaced(left, at)));
  const auto right_lanes = LoadU(lanes, static_cast<const T*>(displaced(right, at)));
  StoreU(apply(Operator{}, left_lanes, right_lanes), lanes, static_cast<T*>(displaced(result, at)));
}

#endif

struct VectorLoops {
  template <class Operator, class T, int Parts>
  static void run(const void* left, const void* right, void* result, Count count) {
    const Count end = count * Count{Parts * sizeof(T)};
    Count at = 0;
#ifdef TUTTI_HAS_VECTORS
    const auto step = static_cast<Count>(Lanes(simd::ScalableTag<std::uint8_t>()));
    for (; at + 2 * step <= end; at += 2 * step) {
      combine_vector<Operator, T>(left, right, result, at);
      combine_vector<Operator, T>(left, right, result, at + step);
    }
    if (at + step <= end) {
      combine_vector<Operator, T>(left, right, result, at);
      at += step;
    }
#endif
    combine_numbers<Operator, T>(left, right, result, at, end);
  }
};

}  // namespace
}  // namespace tutti::op
HWY_AFTER_NAMESPACE();

namespace tutti::op {

Kernel TUTTI_FIND_KERNEL(Builtin builtin, datatype::Basic basic) {
  using enum datatype::Format;
  using Loops = VectorLoops;
  const datatype::BasicInfo& type = datatype::info(basic);
  if (type.category == datatype::Category::pair) return nullptr;
  switch (type.format) {
    case int8: return select_integer_kernel<Loops, std::int8_t, std::uint8_t>(builtin);
    case int16: return select_integer_kernel<Loops, std::int16_t, std::uint16_t>(builtin);
    case int32: return select_integer_kernel<Loops, std::int32_t, std::uint32_t>(builtin);
    case int64: return select_integer_kernel<Loops, std::int64_t, std::uint64_t>(builtin);
    case uint8: return select_integer_kernel<Loops, std::uint8_t>(builtin);
    case uint16: return select_integer_kernel<Loops, std::uint16_t>(builtin);
    case uint32: return select_integer_kernel<Loops, std::uint32_t>(builtin);
    case uint64: return select_integer_kernel<Loops, std::uint64_t>(builtin);
    case float32: return select_real_kernel<Loops, float>(builtin, type.category);
    case float64: return select_real_kernel<Loops, double>(builtin, type.category);
    default: return nullptr;
  }
}

}  // namespace tutti::op
