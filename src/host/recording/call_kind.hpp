#pragma once

#include <cstdint>
#include <string_view>

namespace tutti::host::recording {

/// What a report tells apart by colour. The page has the same order.
enum class CallKind : std::uint8_t { point_to_point, collective, one_sided, file, other };
inline constexpr int call_kinds = 5;

/// Of a name such as "MPI_Bcast_init_c". MPI_Wait and MPI_Test count as point-to-point, whatever
/// they complete.
CallKind kind_of(std::string_view call);

/// Whether programs call it in a loop until something happens.
bool is_poll(std::string_view call);

}  // namespace tutti::host::recording
