#include "op/kernel.hpp"

namespace tutti::op {

InstructionSet best_instruction_set() {
#if defined(__x86_64__)
  __builtin_cpu_init();  // The program may call MPI from a constructor that runs before libgcc's.
  if (!__builtin_cpu_supports("avx2")) return InstructionSet::baseline;
  const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
                      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw");
  return avx512 ? InstructionSet::avx512 : InstructionSet::avx2;
#else
  return InstructionSet::baseline;
#endif
}

}  // namespace tutti::op
