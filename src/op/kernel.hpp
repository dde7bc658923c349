#pragma once

#include <cstdint>

#include "base/types.hpp"

namespace tutti::op {

/// The predefined operations, in the order of the standard ABI.
// clang-format off
enum class Builtin : std::uint8_t {
  sum, min, max, prod, band, bor, bxor, land, lor, lxor, minloc, maxloc, replace, no_op,
};
// clang-format on

/// result[i] = left[i] op right[i] for arrays of one basic type, at any alignment. `result` may be
/// either operand, and otherwise overlaps neither.
using Kernel = void (*)(const void* left, const void* right, void* result, Count count);

/// What the kernels are compiled for. Each includes those before it, and all give the same bits.
enum class InstructionSet : std::uint8_t { baseline, avx2, avx512 };

/// The widest that this processor runs.
InstructionSet best_instruction_set();

}  // namespace tutti::op
