#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>

namespace tutti {

/// A number of elements or bytes.
using Count = std::int64_t;
/// A signed distance in bytes.
using Offset = std::int64_t;

inline constexpr Count kibibyte = 1024;
inline constexpr Count mebibyte = 1024 * kibibyte;
inline constexpr Count cache_line = 64;

/// The core's own sentinels. Each ABI's front end translates to and from them.
inline constexpr int any_source = -1;
inline constexpr int any_tag = -2;
inline constexpr int no_process = -3;    ///< MPI_PROC_NULL
inline constexpr int root_is_here = -4;  ///< MPI_ROOT
inline constexpr int undefined = -32766;

/// Drawn at random for each job, so that jobs that connect can tell their processes apart.
using JobId = std::uint32_t;

/// A process: its job, and its rank in that job's MPI_COMM_WORLD.
struct ProcessId {
  JobId job = 0;
  int rank = 0;

  friend auto operator<=>(const ProcessId&, const ProcessId&) = default;
};

/// Moves an address that may be MPI_BOTTOM or lie outside any object, where `+` is undefined.
template <class Byte>
Byte* displaced(Byte* address, Offset bytes) {
  const auto moved = reinterpret_cast<std::uintptr_t>(address) + static_cast<std::uintptr_t>(bytes);
  return reinterpret_cast<Byte*>(moved);  // NOLINT(performance-no-int-to-ptr)
}

constexpr Count divide_up(Count value, Count divisor) { return (value + divisor - 1) / divisor; }
constexpr Count round_up(Count value, Count step) { return divide_up(value, step) * step; }

}  // namespace tutti
