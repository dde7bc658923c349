// The operations that combine data.
#pragma once

#include <tutti/team/exchanges.hpp>

namespace tutti::detail {

/// Reduced element by element. A string is not.
template <class T>
concept Elementwise = std::ranges::forward_range<T> && !Single<T> &&
                      !requires { typename std::remove_cvref_t<T>::traits_type; };

/// A std::array is one element to a callable that takes it, and does not take its items.
template <class Function, class Value>
concept TakesWholeArray = is_std_array<Value> && builtin_of<Function> == Builtin::custom &&
                          !Combines<Function, ItemOf<Value>> && Combines<Function, Value>;

/// Operands are combined in role order. A single value or a std::array comes back as one, and any
/// other range as a vector. A destination may be its own source.
template <class Form>
class Reductions : public Exchanges<Form> {
 public:
  /// Returns a std::optional, which has a value at the root.
  template <class Operand, class Function>
  auto reduce(Operand&& operand, Function function, int root) const {
    return returning<IfAny>({.kind = Kind::reduce, .name = "reduce", .root = root},
                            std::forward<Operand>(operand), std::move(function));
  }

  template <class Source, class Destination, class Function>
  auto reduce(Source&& source, Destination&& destination, Function function, int root) const {
    return writing({.kind = Kind::reduce, .name = "reduce", .root = root},
                   std::forward<Source>(source), std::forward<Destination>(destination),
                   std::move(function));
  }

  template <class Operand, class Function>
  auto allreduce(Operand&& operand, Function function) const {
    using Value = std::remove_cvref_t<Operand>;
    if constexpr (!Form::lasting &&
                  requires { requires Single<Value> && OperatorOn<Function, Value>; }) {
      return allreduce_one<Value>(operand, function);
    } else {
      return returning<std::type_identity_t>({.kind = Kind::allreduce, .name = "allreduce"},
                                             std::forward<Operand>(operand), std::move(function));
    }
  }

  template <class Source, class Destination, class Function>
  auto allreduce(Source&& source, Destination&& destination, Function function) const {
    return writing({.kind = Kind::allreduce, .name = "allreduce"}, std::forward<Source>(source),
                   std::forward<Destination>(destination), std::move(function));
  }

  /// Combines the operands of the roles up to this one.
  template <class Operand, class Function>
  auto scan(Operand&& operand, Function function) const {
    return returning<std::type_identity_t>({.kind = Kind::scan, .name = "scan"},
                                           std::forward<Operand>(operand), std::move(function));
  }

  template <class Source, class Destination, class Function>
  auto scan(Source&& source, Destination&& destination, Function function) const {
    return writing({.kind = Kind::scan, .name = "scan"}, std::forward<Source>(source),
                   std::forward<Destination>(destination), std::move(function));
  }

  /// Combines the operands of the roles before this one. Returns a std::optional, empty at role 0.
  template <class Operand, class Function>
  auto exscan(Operand&& operand, Function function) const {
    return returning<IfAny>({.kind = Kind::exscan, .name = "exscan"},
                            std::forward<Operand>(operand), std::move(function));
  }

  /// Leaves the destination of role 0 as it is.
  template <class Source, class Destination, class Function>
  auto exscan(Source&& source, Destination&& destination, Function function) const {
    return writing({.kind = Kind::exscan, .name = "exscan"}, std::forward<Source>(source),
                   std::forward<Destination>(destination), std::move(function));
  }

  /// Gives all roles the largest value as an Indexed. `index` is that of a single value, or of the
  /// first one in a range. The smallest index wins a tie, and a NaN loses to every number.
  template <class Values>
  auto index_of_max(const Values& values, std::int64_t index) const {
    return index_of<Builtin::index_of_max>(values, index);
  }

  template <class Values>
  auto index_of_min(const Values& values, std::int64_t index) const {
    return index_of<Builtin::index_of_min>(values, index);
  }

  /// With the role as the index.
  template <class Value>
    requires(!Elementwise<const Value&>)
  auto index_of_max(const Value& value) const {
    return index_of_max(value, this->seat_.role);
  }

  template <class Value>
    requires(!Elementwise<const Value&>)
  auto index_of_min(const Value& value) const {
    return index_of_min(value, this->seat_.role);
  }

 private:
  /// As cheap as the C call, where there is nothing to combine locally or to keep moving.
  template <class T, class Function>
  T allreduce_one(const T& value, Function& function) const {
    const MPI_Comm comm = this->seat_.unchecked;
    const MPI_Op op = operator_of<T>(function).handle;
    if (comm == MPI_COMM_NULL || op == MPI_OP_NULL ||
        this->seat_.checks->load(std::memory_order_relaxed) == Checks::all ||
        unfinished_operations.load(std::memory_order_relaxed) != 0) [[unlikely]] {
      return allreduce_one_slowly(value, function);
    }
    Storage<T> result;
    check(MPI_Allreduce(&value, result.bytes, 1, datatype_of<T>(), op, comm));
    return result.value();
  }

  template <class T, class Function>
  [[gnu::noinline]] T allreduce_one_slowly(const T& value, Function& function) const {
    return returning<std::type_identity_t>({.kind = Kind::allreduce, .name = "allreduce"}, value,
                                           std::move(function));
  }

  template <template <class> class Wrap, class Operand, class Function>
  auto returning(Call&& call, Operand&& operand, Function function) const {
    using Value = std::remove_cvref_t<Operand>;
    call.infallible = Plain<Value> && call.kind != Kind::reduce;
    if constexpr (Elementwise<Operand> && !TakesWholeArray<Function, Value>) {
      using T = ItemOf<Operand>;
      if constexpr (require_operator<T, Function>()) {
        using Sink = std::conditional_t<Plain<Value>, AsValue<Value>, AsVector<T>>;
        return reduce_with<T>(call, source_of<Form::lasting>(std::forward<Operand>(operand)),
                              Wrap<Sink>{}, function);
      }
    } else if constexpr (require_operator<Value, Function>()) {
      return reduce_with<Value>(call, source_of_one(operand), Wrap<AsValue<Value>>{}, function);
    }
  }

  template <class Source, class Destination, class Function>
  auto writing(Call&& call, Source&& source, Destination&& destination, Function function) const {
    if constexpr (require_buffers<Source, Destination>()) {
      if constexpr (require_operator<ItemOf<Source>, Function>()) {
        return reduce_with<ItemOf<Source>>(call,
                                           source_of<Form::lasting>(std::forward<Source>(source)),
                                           into(destination), function);
      }
    }
  }

  template <class T, class Source, class Sink, class Function>
  auto reduce_with(Call& call, Source source, Sink sink, Function& function) const {
    call.element = element_of<T>();
    return Form::perform(this->seat_, std::move(call), std::move(source), std::move(sink),
                         Using<T, Function>{std::move(function)});
  }

  template <Builtin which, class Values>
  auto index_of(const Values& values, std::int64_t index) const {
    if constexpr (!Elementwise<const Values&>) {
      if constexpr (require_operator<Values, Predefined<Builtin::max>>()) {
        return allreduce(Indexed<Values>{values, index}, IndexOf<which>{});
      }
    } else if constexpr (require_operator<ItemOf<Values>, Predefined<Builtin::max>>()) {
      using Candidate = Indexed<ItemOf<Values>>;
      Candidate best{{}, Candidate::none};
      for (const auto& value : values) best = IndexOf<which>{}(best, Candidate{value, index++});
      return allreduce(best, IndexOf<which>{});
    }
  }
};

}  // namespace tutti::detail
