#include "rma/update.hpp"

#include <algorithm>
#include <cstdlib>

#include "base/error.hpp"
#include "datatype/constructors.hpp"
#include "op/reducer.hpp"
#include "op/substitute_type.hpp"

namespace tutti::rma {
namespace {

using op::Builtin;

template <class Byte>
Byte* advanced(Byte* address, Count bytes) {
  return address == nullptr ? nullptr : address + bytes;
}

bool computes(Builtin builtin) { return builtin != Builtin::replace && builtin != Builtin::no_op; }

/// What to take the data for, if the standard does not allow the operation on it.
[[gnu::cold, gnu::noinline]] Basic unusual_element(const op::Operation& operation, Builtin builtin,
                                                   const Datatype& type, const char* type_name,
                                                   const Leniency& leniency) {
  if (type.basic())
    return op::substitute_for(type.shape().basic, operation, op::Use::accumulate, leniency);
  constexpr const char* refusal = "{} is {}, but all of its data must have one predefined type";
  if (computes(builtin)) fail(ErrorClass::type, refusal, type_name, type.description());
  leniency.tolerate(Habit::replacing_mixed_types, ErrorClass::type, refusal, type_name,
                    type.description());
  return Basic::byte;
}

}  // namespace

Recipe Recipe::of(const op::Operation& operation, const Datatype& type, const char* type_name,
                  const Leniency& leniency) {
  const std::optional<Builtin> builtin = operation.builtin();
  if (!builtin) {
    fail(ErrorClass::op, "op is a user operation, but one-sided calls take only predefined ones");
  }
  Recipe recipe{.operation = *builtin, .basic = type.shape().basic};
  if (type.size() == 0) return recipe;
  if (!type.basic() || (operation.kernel(recipe.basic) == nullptr && computes(*builtin))) {
    recipe.basic = unusual_element(operation, *builtin, type, type_name, leniency);
  }
  return recipe;
}

Recipe Recipe::of_comparison(const Datatype& type, const Leniency& leniency) {
  using enum datatype::Category;
  const datatype::Category category =
      type.predefined() && type.basic() ? datatype::info(type.shape().basic).category : other;
  if (category == floating || category == complex || category == pair || category == other) {
    constexpr const char* refusal =
        "datatype is {}, but must be a predefined integer, logical or byte type";
    if (!is_single_element(type) || type.size() != type.extent() ||
        type.size() > datatype::size_of(datatype::Format::int128)) {
      fail(ErrorClass::type, refusal, type.description());
    }
    const bool is_character = type.predefined() && type.basic() == Basic::character;
    leniency.tolerate(is_character ? Habit::operation_on_characters : Habit::atomic_on_any_element,
                      ErrorClass::type, refusal, type.description());
  }
  return {.basic = type.shape().basic, .compares = true};
}

Update::Update(const Recipe& recipe, const op::Operation* operation)
    : recipe_(recipe),
      operation_(operation),
      element_bytes_(datatype::info(recipe.basic).size),
      lock_free_(atomic_widths[static_cast<std::size_t>(recipe.basic)] != 0) {
  if (recipe.operation == Builtin::replace || recipe.only_reads()) return;
  if (element_bytes_ != datatype::extent_of(recipe.basic)) {
    pair_ = datatype::make_basic(recipe.basic);
  } else {
    kernel_ = operation->kernel(recipe.basic);
  }
}

void update_word(std::byte* element, const Recipe& recipe, op::Kernel kernel, const void* operand,
                 void* result) {
  const int width = atomic_widths[static_cast<std::size_t>(recipe.basic)];
  with_word(element, std::abs(width), [&]<class Word>(Word* address) {
    const std::atomic_ref<Word> word(*address);
    Word before = 0;
    if (recipe.only_reads()) {
      before = word.load();
    } else if (recipe.compares) {
      before = word_at<Word>(displaced(operand, sizeof(Word)));
      word.compare_exchange_strong(before, word_at<Word>(operand));
    } else if (kernel == nullptr) {
      before = word.exchange(word_at<Word>(operand));
    } else if (recipe.operation == Builtin::sum && width > 0) {
      before = word.fetch_add(word_at<Word>(operand));
    } else {
      before = word.load();
      Word after = 0;
      do {
        kernel(operand, &before, &after, 1);
      } while (!word.compare_exchange_weak(before, after));
    }
    if (result != nullptr) std::memcpy(result, &before, sizeof before);
  });
}

void Update::apply_guarded(const ReceiveBuffer& target, const std::byte* operand, std::byte* result,
                           Span zone, Pool& pool) const {
  if (lock_free_ && zone.lower < zone.upper) {
    for (Count done = 0; done < target.bytes;) {
      const std::span<std::byte> run = run_at(target, done);
      apply_near_zone(run, advanced(operand, done), advanced(result, done), zone);
      done += std::ssize(run);
    }
  } else if (target.contiguous()) {
    apply_plainly(target.address, target.bytes, operand, result);
  } else if (kernel_ == nullptr && !pair_ && !recipe_.compares) {
    if (result != nullptr) datatype::pack(target, result);
    if (!recipe_.only_reads()) datatype::unpack(operand, target);
  } else {
    const Scratch packed(pool, target.bytes);
    datatype::pack(target, packed.data());
    apply_plainly(packed.data(), target.bytes, operand, result);
    datatype::unpack(packed.data(), target);
  }
}

void Update::apply_near_zone(std::span<std::byte> run, const std::byte* operand, std::byte* result,
                             Span zone) const {
  const Count bytes = std::ssize(run);
  Count first = bytes;
  Count end = bytes;
  if (is_lock_free_at(run.data())) {
    const Offset start = address_of(run.data());
    first = std::clamp<Offset>(zone.lower - start, 0, bytes) & -element_bytes_;
    end = round_up(std::clamp<Offset>(zone.upper - start, first, bytes), element_bytes_);
  }
  apply_plainly(run.data(), first, operand, result);
  for (Count at = first; at < end; at += element_bytes_) {
    apply_atomically(run.data() + at, advanced(operand, at), advanced(result, at));
  }
  apply_plainly(run.data() + end, bytes - end, advanced(operand, end), advanced(result, end));
}

void Update::apply_plainly(std::byte* packed, Count bytes, const std::byte* operand,
                           std::byte* result) const {
  if (bytes == 0) return;
  const auto length = static_cast<std::size_t>(bytes);
  if (result != nullptr) std::memmove(result, packed, length);
  if (kernel_ != nullptr) {
    kernel_(operand, packed, packed, bytes / element_bytes_);
  } else if (pair_) {
    combine_pairs(packed, bytes, operand);
  } else if (!recipe_.only_reads() &&
             (!recipe_.compares || std::memcmp(packed, operand + length, length) == 0)) {
    std::memmove(packed, operand, length);
  }
}

void Update::combine_pairs(std::byte* packed, Count bytes, const std::byte* operand) const {
  using Stage = std::array<std::byte, 2 * kibibyte>;
  alignas(cache_line) Stage left;
  alignas(cache_line) Stage right;
  const op::Reducer reducer(*operation_, *pair_);
  const Count most = std::ssize(left) / pair_->extent();
  for (Count done = 0; done < bytes; done += most * element_bytes_) {
    const Count count = std::min(most, (bytes - done) / element_bytes_);
    const auto combined = ReceiveBuffer::of(right.data(), count, *pair_);
    datatype::unpack(operand + done, ReceiveBuffer::of(left.data(), count, *pair_));
    datatype::unpack(packed + done, combined);
    reducer.combine(left.data(), right.data(), right.data(), count);
    datatype::pack(combined, packed + done);
  }
}

}  // namespace tutti::rma
