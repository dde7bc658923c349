#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

#include "base/leniency.hpp"
#include "base/pool.hpp"
#include "op/operation.hpp"
#include "rma/layouts.hpp"

namespace tutti::rma {

inline Offset address_of(const std::byte* byte) { return reinterpret_cast<std::intptr_t>(byte); }

using datatype::Basic;

/// Whether a type, which may be a derived one, is just one element of a named type.
inline bool is_single_element(const Datatype& type) {
  return type.array_length() == 1 && type.true_lower_bound() == 0;
}

/// What an accumulate does to each element, in a form that can be sent.
struct Recipe {
  op::Builtin operation = op::Builtin::replace;
  Basic basic{};
  /// MPI_Compare_and_swap, whose operand is the new value and then the expected one.
  bool compares = false;

  /// Fails unless `operation` is predefined, and `type` is made of one type that it accepts.
  static Recipe of(const op::Operation& operation, const Datatype& type, const char* type_name,
                   const Leniency& leniency = {});
  /// Fails unless `type` is one that can be compared.
  static Recipe of_comparison(const Datatype& type, const Leniency& leniency = {});

  bool only_reads() const { return operation == op::Builtin::no_op; }
  /// For so many bytes at the target.
  Count operand_bytes(Count bytes) const { return only_reads() ? 0 : compares ? 2 * bytes : bytes; }
};

/// The size of each named type that the processor can update in one step, or else 0. It is negated
/// for those that are not added and compared as integers.
inline constexpr auto atomic_widths = [] {
  std::array<std::int8_t, datatype::basic_count> widths{};
  for (std::size_t row = 0; row < widths.size(); ++row) {
    using enum datatype::Category;
    const datatype::BasicInfo& type = datatype::basic_table[row];
    if (type.size > 8 || !std::has_single_bit(static_cast<unsigned>(type.size))) continue;
    const bool integer = type.category == c_integer || type.category == fortran_integer ||
                         type.category == multi_language;
    widths[row] = static_cast<std::int8_t>(integer ? type.size : -type.size);
  }
  return widths;
}();

inline bool is_aligned(const std::byte* address, Count width) {
  return (reinterpret_cast<std::uintptr_t>(address) & static_cast<std::uintptr_t>(width - 1)) == 0;
}

/// Calls `action` with `address` as a pointer to an unsigned number of 1, 2, 4 or 8 bytes.
template <class Action>
[[gnu::always_inline]] inline void with_word(std::byte* address, Count width, Action action) {
  if (width == 8) [[likely]] {
    action(reinterpret_cast<std::uint64_t*>(address));
  } else if (width == 4) {
    action(reinterpret_cast<std::uint32_t*>(address));
  } else if (width == 2) {
    action(reinterpret_cast<std::uint16_t*>(address));
  } else {
    action(reinterpret_cast<std::uint8_t*>(address));
  }
}

/// The user's buffers may have any alignment.
template <class Word>
Word word_at(const void* address) {
  Word word = 0;
  std::memcpy(&word, address, sizeof word);
  return word;
}

/// Updates one aligned element of a type that has an atomic width, with an atomic instruction.
/// `kernel` is null for MPI_REPLACE and MPI_NO_OP.
void update_word(std::byte* element, const Recipe& recipe, op::Kernel kernel, const void* operand,
                 void* result);

/// A Recipe that is ready to run. Operands and results are packed, and `result` may be null.
class Update {
 public:
  /// `operation` is that of the recipe, and outlives this.
  Update(const Recipe& recipe, const op::Operation* operation);

  const Recipe& recipe() const { return recipe_; }
  Count element_bytes() const { return element_bytes_; }
  /// Calls `action(first, bytes)` for the pieces in which packed bytes are updated: whole elements,
  /// that fit one eager message.
  template <class Action>
  void for_each_piece(Span part, Action action) const {
    constexpr Count longest = 64 * kibibyte;
    for (Count first = part.lower; first < part.upper;) {
      const Count rest = part.upper - first;
      const Count bytes = rest <= longest ? rest : longest / element_bytes_ * element_bytes_;
      action(first, bytes);
      first += bytes;
    }
  }

  /// Depends on nothing but the type and the place, so all who update one element agree.
  bool is_lock_free_at(const std::byte* element) const {
    return lock_free_ && is_aligned(element, element_bytes_);
  }
  /// One element that `is_lock_free_at`.
  void apply_atomically(std::byte* element, const std::byte* operand, std::byte* result) const {
    update_word(element, recipe_, kernel_, operand, result);
  }

  /// For the holder of the UpdateGuard. `zone` is the AtomicZone, as addresses.
  void apply_guarded(const ReceiveBuffer& target, const std::byte* operand, std::byte* result,
                     Span zone, Pool& pool) const;
  /// The same for a packed target and an empty zone.
  void apply_plainly(std::byte* packed, Count bytes, const std::byte* operand,
                     std::byte* result) const;

 private:
  void apply_near_zone(std::span<std::byte> run, const std::byte* operand, std::byte* result,
                       Span zone) const;
  void combine_pairs(std::byte* packed, Count bytes, const std::byte* operand) const;

  Recipe recipe_;
  const op::Operation* operation_;
  op::Kernel kernel_ = nullptr;
  Ref<const Datatype> pair_;  ///< Set for a pair that kernels cannot take in its packed form.
  Count element_bytes_;
  bool lock_free_;
};

/// The predefined operations, for a target that is sent recipes. Each is made on first use.
class Operations {
 public:
  const op::Operation& operator[](op::Builtin builtin) {
    Ref<const op::Operation>& known = known_[static_cast<std::size_t>(builtin)];
    if (!known) known = op::make_builtin(builtin);
    return *known;
  }

 private:
  std::array<Ref<const op::Operation>, static_cast<std::size_t>(op::Builtin::no_op) + 1> known_;
};

/// Calls `action(operand, result)` with the packed forms that an Update takes.
template <class Action>
void with_packed(Pool& pool, const SendBuffer& operand, const ReceiveBuffer& result,
                 Action action) {
  const Scratch packed_operand(pool, operand.contiguous() ? 0 : operand.bytes);
  const Scratch packed_result(pool, result.contiguous() ? 0 : result.bytes);
  if (!operand.contiguous()) datatype::pack(operand, packed_operand.data());
  action(operand.contiguous() ? operand.address : packed_operand.data(),
         result.contiguous() ? result.address : packed_result.data());
  if (!result.contiguous()) datatype::unpack(packed_result.data(), result);
}

}  // namespace tutti::rma
