#pragma once

#include <algorithm>
#include <optional>
#include <string_view>
#include <utility>

#include "comm/constructors.hpp"
#include "front/arguments.hpp"

namespace tutti::front {

/// The conversions of Entry that need no rank: numbers, named constants and strings.
template <class Abi>
struct Scalars {
  // What needs no conversion

  template <class T>
  static T read_plain(Named<T> argument) {
    return argument.value;
  }
  template <class T>
  static std::span<T> read_plain_array(Named<T*> array, Count length) {
    return array_of(array, length);
  }
  template <class T>
  static Named<T*> read_plain_array(Named<T*> array) {
    return array;
  }
  template <class T>
  static T& read_variable(Named<T*> variable) {
    require_address(variable);
    return *variable.value;
  }
  template <class T>
  static T* read_memory(Named<T*> memory) {
    require_address(memory);
    return memory.value;
  }
  template <class T, class Value>
  static void write_plain(T* target, Value value) {
    *target = static_cast<T>(value);
  }
  /// An output that has no value is left as it is.
  template <class T, class Value>
  static void write_plain(T* target, std::optional<Value> value) {
    if (value) write_plain(target, *value);
  }
  static void write_pointer(void* target, std::optional<void*> value) {
    write_plain(static_cast<void**>(target), value);
  }

  // Numbers

  static int read_length(Named<int> length) { return not_negative(length, ErrorClass::arg); }
  static void write_length(int* target, int length) { *target = length; }
  static int read_dimensions(Named<int> count) { return not_negative(count, ErrorClass::dims); }

  template <class T>
  static Count read_count(Named<T> count) {
    return not_negative(count, ErrorClass::count);
  }
  template <class T>
  static Named<Count> defer_count(Named<T> count) {
    return {count.value, count.name};
  }
  /// The datatype constructors check the elements.
  template <class T>
  static std::span<T> read_count_array(Named<T*> counts, Count length) {
    return array_of(counts, length);
  }
  /// MPI_UNDEFINED stands for no count, and for one that does not fit.
  template <class T>
  static void write_count(T* target, std::optional<Count> count) {
    *target = count && std::in_range<T>(*count) ? static_cast<T>(*count) : Abi::undefined;
  }

  static int read_amount(Named<int> amount) {
    return amount.value == Abi::undefined ? undefined : amount.value;
  }
  static void write_amount(int* target, int amount) {
    *target = amount == undefined ? Abi::undefined : amount;
  }
  /// For the indices of requests, which are never undefined.
  static std::span<int> read_amount_array(Named<int*> array, Count length) {
    return array_of(array, length);
  }

  static int read_tag(Named<int> tag) { return not_negative(tag, ErrorClass::tag); }
  static int read_wanted_tag(Named<int> tag) {
    if (tag.value < 0 && tag.value != Abi::any_tag) {
      refuse_number(ErrorClass::tag, tag.name, tag.value, "be MPI_ANY_TAG or not negative");
    }
    return tag.value == Abi::any_tag ? any_tag : tag.value;
  }

  /// The elements are still in the ABI's terms.
  template <class Int>
  static std::span<Int> read_rank_array(Named<Int*> ranks, Count length) {
    return array_of(ranks, length);
  }
  static void write_rank(int* target, int rank) { *target = Abi::to_rank(rank); }

  // Named constants

  static runtime::ErrorCode read_error_code(Named<int> code) { return Abi::from_error(code.value); }
  static void write_error_code(int* target, runtime::ErrorCode code) {
    *target = Abi::to_error(code);
  }

  static Order read_order(Named<int> order) { return {order.value, Abi::array_constants}; }

  static comm::SplitType read_split_type(Named<int> type) {
    return one_of<comm::SplitType>(Abi::split_types, type, "be MPI_UNDEFINED or an MPI_COMM_TYPE");
  }
  static datatype::TypeClass read_typeclass(Named<int> type_class) {
    return one_of<datatype::TypeClass>(Abi::type_classes, type_class, "be an MPI_TYPECLASS");
  }
  static runtime::ThreadLevel read_thread_level(Named<int> level) {
    return one_of<runtime::ThreadLevel>(Abi::thread_levels, level, "be an MPI_THREAD level");
  }
  static void write_thread_level(int* target, runtime::ThreadLevel level) {
    *target = Abi::thread_levels[static_cast<std::size_t>(level)];
  }
  static void write_combiner(int* target, datatype::Combiner combiner) {
    *target = Abi::combiners[static_cast<std::size_t>(combiner)];
  }
  static void write_comparison(int* target, group::Comparison comparison) {
    *target = Abi::comparisons[static_cast<std::size_t>(comparison)];
  }
  static void write_topology(int* target, std::optional<comm::Topology::Kind> kind) {
    *target = kind ? Abi::topologies[static_cast<std::size_t>(*kind)] : Abi::undefined;
  }

  // Strings. The limits on keys and error strings leave room for the terminating zero, as those
  // come back in buffers of just that size.

  static std::string_view read_string(Named<const char*> text) {
    require_address(text);
    return text.value;
  }
  static std::string_view read_info_key(Named<const char*> key) {
    return checked_text(key, ErrorClass::info_key, 1, Abi::max_info_key - 1);
  }
  static std::string_view read_info_value(Named<const char*> value) {
    return checked_text(value, ErrorClass::info_value, 0, Abi::max_info_value);
  }
  static std::string_view read_error_text(Named<const char*> text) {
    return checked_text(text, ErrorClass::arg, 0, Abi::max_error_string - 1);
  }

 private:
  /// `values` are the ABI's constants, in the order of the enumeration.
  template <class Enumeration>
  static Enumeration one_of(std::span<const int> values, Named<int> given,
                            const char* requirement) {
    const auto found = std::find(values.begin(), values.end(), given.value);
    if (found == values.end()) refuse_number(ErrorClass::arg, given.name, given.value, requirement);
    return static_cast<Enumeration>(found - values.begin());
  }
};

}  // namespace tutti::front
