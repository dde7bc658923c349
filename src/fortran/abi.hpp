#pragma once

#include <mpi.h>

#include <array>
#include <bitset>
#include <cstddef>
#include <cstdint>

// What differs between the ABIs, beyond mpi.h. Each defines these in its file in abi/.

namespace tutti::fortran {

/// Any Fortran procedure.
using Procedure = void();

/// Has a bit for each value of `slot_of` that some copy of a sentinel has. Most arguments miss it,
/// and are compared with nothing.
extern std::bitset<4096> sentinel_slots;
inline std::size_t slot_of(const void* address) {
  return reinterpret_cast<std::uintptr_t>(address) / sizeof(int) % sentinel_slots.size();
}
inline bool may_be_sentinel(const void* address) { return sentinel_slots[slot_of(address)]; }

/// A variable whose address stands for one of C's special arguments. A process has a copy for each
/// spelling of its common block; see sentinels.cpp.
struct Sentinel {
  /// `variable` is this library's copy, `offset` bytes into the block of that lower-case name.
  constexpr Sentinel(void* variable, const char* block_name, std::size_t offset = 0)
      : copies{variable}, block(block_name), offset_in_block(offset) {}

  bool operator==(const void* other) const {
    for (std::size_t index = 0; index < count; ++index) {
      if (copies[index] == other) return true;
    }
    return false;
  }
  /// The program's copy, if it has one.
  void* address() const { return copies[count > 1 ? 1 : 0]; }

  /// Each of the four spellings may have an exported copy, and one that the program hides.
  std::array<void*, 1 + 2 * 4> copies;
  std::size_t count = 1;
  const char* block;
  std::size_t offset_in_block;
};

struct Sentinels {
  Sentinel bottom;
  Sentinel in_place;
  Sentinel buffer_automatic;
  Sentinel unweighted;
  Sentinel weights_empty;
  Sentinel errcodes_ignore;
  Sentinel argv_null;
  Sentinel argvs_null;
  Sentinel status_ignore;
  Sentinel statuses_ignore;
};
extern Sentinels sentinels;

/// A predefined attribute key's value in Fortran, less its value in C.
extern const int predefined_key_shift;

/// Functions that C can call in place of a user's operation or error handler, whose handle
/// argument is an integer. `integer_at` gives that integer from the address of a C handle.
Procedure* adapt_operation(Procedure* operation);
Procedure* adapt_handler(Procedure* handler, int (*integer_at)(const void*));

}  // namespace tutti::fortran
