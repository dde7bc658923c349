// What a reduction combines its operands with.
#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <limits>
#include <tutti/team/element.hpp>
#include <utility>

namespace tutti {

/// A value and where it is, as `index_of_max` and `index_of_min` find them.
template <class T>
struct Indexed {
  /// The index if there were no values at all.
  static constexpr std::int64_t none = std::numeric_limits<std::int64_t>::max();

  T value;
  std::int64_t index;

  friend bool operator==(const Indexed&, const Indexed&) = default;
};

namespace detail {

template <class T>
inline constexpr Family family_of<Indexed<T>> = family_of<T>;

template <Builtin which, class T>
constexpr bool is_defined_on() {
  constexpr bool boolean = std::is_same_v<T, bool>;
  switch (which) {
    case Builtin::sum: return !boolean && requires(const T& x) { T(x + x); };
    case Builtin::product: return !boolean && requires(const T& x) { T(x * x); };
    case Builtin::min:
    case Builtin::max: return requires(const T& x) { bool(x < x); };
    case Builtin::bit_and: return !boolean && requires(const T& x) { T(x & x); };
    case Builtin::bit_or: return !boolean && requires(const T& x) { T(x | x); };
    case Builtin::bit_xor: return !boolean && requires(const T& x) { T(x ^ x); };
    default: return std::is_integral_v<T>;
  }
}

template <Builtin which>
struct Predefined {
  template <class T>
    requires(is_defined_on<which, T>())
  constexpr T operator()(const T& left, const T& right) const {
    if constexpr (which == Builtin::sum) return T(left + right);
    if constexpr (which == Builtin::product) return T(left * right);
    if constexpr (which == Builtin::min) return right < left ? right : left;
    if constexpr (which == Builtin::max) return left < right ? right : left;
    if constexpr (which == Builtin::logical_and) return T(left && right);
    if constexpr (which == Builtin::logical_or) return T(left || right);
    if constexpr (which == Builtin::logical_xor) return T(!left != !right);
    if constexpr (which == Builtin::bit_and) return T(left & right);
    if constexpr (which == Builtin::bit_or) return T(left | right);
    if constexpr (which == Builtin::bit_xor) return T(left ^ right);
  }
};

template <class Function>
struct Commutative {
  template <class T>
  auto operator()(const T& left, const T& right)
      -> std::invoke_result_t<Function&, const T&, const T&> {
    return function(left, right);
  }

  [[no_unique_address]] Function function;
};

/// Picks the better of two candidates. A NaN loses to every number, and a tie goes by index.
template <Builtin which>
struct IndexOf {
  template <class T>
  Indexed<T> operator()(const Indexed<T>& left, const Indexed<T>& right) const {
    if (standing(left) != standing(right)) return standing(left) > standing(right) ? left : right;
    if (left.value < right.value) return which == Builtin::index_of_max ? right : left;
    if (right.value < left.value) return which == Builtin::index_of_max ? left : right;
    return right.index < left.index ? right : left;
  }

  template <class T>
  static int standing(const Indexed<T>& candidate) {
    if (candidate.index == Indexed<T>::none) return 0;
    if constexpr (std::is_floating_point_v<T>) {
      if (__builtin_isnan(candidate.value)) return 1;
    }
    return 2;
  }
};

template <class Function>
inline constexpr Builtin builtin_of = Builtin::custom;
template <Builtin which>
inline constexpr Builtin builtin_of<Predefined<which>> = which;
template <Builtin which>
inline constexpr Builtin builtin_of<IndexOf<which>> = which;

template <class Function>
inline constexpr bool is_commutative = false;
template <class Function>
inline constexpr bool is_commutative<Commutative<Function>> = true;
template <Builtin which>
inline constexpr bool is_commutative<IndexOf<which>> = true;

inline MPI_Op handle_of(Builtin builtin) {
  switch (builtin) {
    case Builtin::sum: return MPI_SUM;
    case Builtin::product: return MPI_PROD;
    case Builtin::min: return MPI_MIN;
    case Builtin::max: return MPI_MAX;
    case Builtin::logical_and: return MPI_LAND;
    case Builtin::logical_or: return MPI_LOR;
    case Builtin::logical_xor: return MPI_LXOR;
    case Builtin::bit_and: return MPI_BAND;
    case Builtin::bit_or: return MPI_BOR;
    case Builtin::bit_xor: return MPI_BXOR;
    default: return MPI_OP_NULL;
  }
}

/// An exception ends the job, as the other roles could get no right result.
template <class T, class Function>
void combine(void* callable, const void* left, void* right, Count count) noexcept {
  Function& function = *static_cast<Function*>(callable);
  for (std::size_t offset = 0; count-- > 0; offset += sizeof(T)) {
    const T first = load<T>(static_cast<const std::byte*>(left) + offset);
    const T second = load<T>(static_cast<std::byte*>(right) + offset);
    const T result = static_cast<T>(function(first, second));
    std::memcpy(static_cast<std::byte*>(right) + offset, static_cast<const void*>(&result),
                sizeof(T));
  }
}

template <class T, class Function>
void combine_stateless(void* left, void* right, MPI_Count* count, MPI_Datatype* /*type*/) {
  Function function{};
  combine<T, Function>(&function, left, right, *count);
}

/// The result may refer to `function`.
template <class T, class Function>
Operator operator_of(Function& function) {
  constexpr Builtin builtin = builtin_of<Function>;
  constexpr bool commutative = is_commutative<Function>;
  constexpr const std::type_info* functor =
      builtin == Builtin::custom ? identity_of<Function>() : nullptr;
  constexpr bool orders_booleans =
      std::is_same_v<T, bool> && (builtin == Builtin::min || builtin == Builtin::max);
  if constexpr (builtin != Builtin::custom && Number<T> && !orders_booleans) {
    return {builtin, true, handle_of(builtin)};
  } else if constexpr (std::is_empty_v<Function> && std::is_default_constructible_v<Function>) {
    static const MPI_Op handle = make_operation(combine_stateless<T, Function>, commutative);
    return {.builtin = builtin, .commutative = commutative, .handle = handle, .functor = functor};
  } else {
    return {builtin, commutative, MPI_OP_NULL, combine<T, Function>, &function, functor};
  }
}

template <class Function, class T>
concept Combines = std::is_invocable_r_v<T, Function&, const T&, const T&>;

/// Whether a Parameter holds all of a T.
template <class Parameter, class T>
concept Holds = std::is_same_v<Parameter, T> ||
                (std::is_scalar_v<Parameter> && requires(const T& value) { Parameter{value}; });

template <class T, class Result, class Left, class Right>
auto takes_whole(const std::function<Result(Left, Right)>&)
    -> std::bool_constant<Holds<std::remove_cvref_t<Left>, T> &&
                          Holds<std::remove_cvref_t<Right>, T>>;

/// Not known of a generic or overloaded callable.
template <class Function, class T>
inline constexpr bool narrows_operands = requires(Function& function) {
  requires !decltype(takes_whole<T>(std::function(function)))::value;
};
template <class Function, class T>
inline constexpr bool narrows_operands<Commutative<Function>, T> = narrows_operands<Function, T>;

/// Whether a result that converts to a T is one in effect. Arithmetic on small integers gives int.
template <class Result, class T>
constexpr bool stands_for() {
  if constexpr (std::is_arithmetic_v<T> && std::is_arithmetic_v<Result>) {
    return (Holds<Result, T> && Holds<T, Result>) || std::is_same_v<Result, decltype(+T())>;
  }
  return !std::is_same_v<Result, bool>;
}

/// Combines elements of type T, and loses nothing by a conversion.
template <class Function, class T>
concept OperatorOn =
    Plain<T> && Combines<Function, T> && !narrows_operands<Function, T> &&
    stands_for<std::remove_cvref_t<std::invoke_result_t<Function&, const T&, const T&>>, T>();

/// False, after a message from the compiler, if a Function cannot reduce elements of type T.
template <class T, class Function>
constexpr bool require_operator() {
  constexpr bool fits = Combines<Function, T>;
  constexpr bool predefined = builtin_of<Function> != Builtin::custom;
  static_assert(Plain<T>,
                "tutti::Team reduces only elements of a fixed size: numbers and trivially copyable "
                "structs. Gather strings and nested vectors instead");
  static_assert(!Plain<T> || fits || !predefined,
                "this tutti operator is not defined on this element type. Bitwise ones need "
                "integers, logical ones bool or integers, and a struct needs its own +, * or <");
  static_assert(!Plain<T> || fits || predefined,
                "a tutti::Team operator must take two elements and return one: "
                "T(const T&, const T&)");
  static_assert(!Plain<T> || !fits || OperatorOn<Function, T>,
                "a tutti::Team operator must take and return the element type itself. This one "
                "would convert its operands or its result");
  return OperatorOn<Function, T>;
}

}  // namespace detail

// On numbers these are MPI's own. On other types they use the type's operators, in role order.
inline constexpr detail::Predefined<detail::Builtin::sum> sum;
inline constexpr detail::Predefined<detail::Builtin::product> product;
inline constexpr detail::Predefined<detail::Builtin::min> min;
inline constexpr detail::Predefined<detail::Builtin::max> max;
inline constexpr detail::Predefined<detail::Builtin::logical_and> logical_and;
inline constexpr detail::Predefined<detail::Builtin::logical_or> logical_or;
inline constexpr detail::Predefined<detail::Builtin::logical_xor> logical_xor;
inline constexpr detail::Predefined<detail::Builtin::bit_and> bit_and;
inline constexpr detail::Predefined<detail::Builtin::bit_or> bit_or;
inline constexpr detail::Predefined<detail::Builtin::bit_xor> bit_xor;

/// Allows a reduction to apply `function` to the operands in any order.
template <class Function>
constexpr detail::Commutative<Function> commutative(Function function) {
  return {std::move(function)};
}

}  // namespace tutti
