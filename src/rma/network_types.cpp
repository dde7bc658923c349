#include "rma/network_types.hpp"

#include <algorithm>

namespace tutti::rma {
namespace {

std::optional<NetworkTypes::Type> network_type_of(Basic basic) {
  using datatype::Format;
  using enum NetworkTypes::Type;
  const datatype::BasicInfo& type = datatype::info(basic);
  if (type.size != datatype::size_of(type.format)) return {};  // A pair, or a complex number.
  switch (type.format) {
    case Format::int8: return int8;
    case Format::uint8: return uint8;
    case Format::int16: return int16;
    case Format::uint16: return uint16;
    case Format::int32: return int32;
    case Format::uint32: return uint32;
    case Format::int64: return int64;
    case Format::uint64: return uint64;
    case Format::float32: return float32;
    case Format::float64: return float64;
    default: return {};
  }
}

NetworkTypes::Operation network_operation_of(const Recipe& recipe) {
  using op::Builtin;
  using enum NetworkTypes::Operation;
  if (recipe.compares) return compare_and_swap;
  switch (recipe.operation) {
    case Builtin::sum: return sum;
    case Builtin::min: return min;
    case Builtin::max: return max;
    case Builtin::prod: return product;
    case Builtin::band: return bitwise_and;
    case Builtin::bor: return bitwise_or;
    case Builtin::bxor: return bitwise_xor;
    case Builtin::land: return logical_and;
    case Builtin::lor: return logical_or;
    case Builtin::lxor: return logical_xor;
    case Builtin::replace: return replace;
    default: TUTTI_ASSERT(recipe.only_reads()); return read;
  }
}

/// A comparison is one of bits.
NetworkTypes::Type compared_as(NetworkTypes::Type type) {
  using enum NetworkTypes::Type;
  return type == float32 ? uint32 : type == float64 ? uint64 : type;
}

}  // namespace

NetworkTypes::NetworkTypes(const platform::RemoteMemory& network)
    : network_(network),
      has_locks_(
          has(Type::uint64, {Operation::sum, Operation::replace, Operation::compare_and_swap})) {
  using enum Type;
  using enum Operation;
  const auto has_numbers = [&](Type type) {
    return has(type, {read, replace, sum, product, min, max}) &&
           has(compared_as(type), {compare_and_swap});
  };
  const auto has_integers = [&](Type type) {
    return has_numbers(type) &&
           has(type, {logical_and, logical_or, logical_xor, bitwise_and, bitwise_or, bitwise_xor});
  };
  for (const auto& [with_sign, without] :
       {std::pair(int8, uint8), {int16, uint16}, {int32, uint32}, {int64, uint64}}) {
    is_taken_[static_cast<std::size_t>(with_sign)] = is_taken_[static_cast<std::size_t>(without)] =
        has_integers(with_sign) && has_integers(without);
  }
  for (const Type type : {float32, float64}) {
    is_taken_[static_cast<std::size_t>(type)] = has_numbers(type);
  }
}

bool NetworkTypes::has(Type type, std::initializer_list<Operation> operations) const {
  return std::ranges::all_of(operations, [&](Operation operation) {
    return network_.longest_update(type, operation) > 0;
  });
}

std::optional<NetworkTypes::Form> NetworkTypes::form_of(const Recipe& recipe) const {
  const std::optional<Type> own = network_type_of(recipe.basic);
  if (!own || !is_taken_[static_cast<std::size_t>(*own)]) return {};
  const Type type = recipe.compares ? compared_as(*own) : *own;
  const Operation operation = network_operation_of(recipe);
  return Form{type, operation, network_.longest_update(type, operation)};
}

Count NetworkTypes::summary() const {
  Count bits = has_locks_ ? 1 : 0;
  for (const bool is_taken : is_taken_) bits = 2 * bits + (is_taken ? 1 : 0);
  return bits;
}

}  // namespace tutti::rma
