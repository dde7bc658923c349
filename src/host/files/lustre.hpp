#pragma once

#include <fcntl.h>

#include <cstddef>
#include <cstdint>
#include <span>

#include "platform/files.hpp"

// The layouts of Lustre's files, by the formats of its lustre_user.h, so that neither its headers
// nor its library are needed.

namespace tutti::host::lustre {

/// The type that `statfs` gives.
inline constexpr long file_system = 0x0BD00BD0;
/// Flags of `open` that leave a new file without a layout (O_LOV_DELAY_CREATE).
inline constexpr int delay_layout = O_NOCTTY | O_ASYNC;

/// A layout with one stripe size (lov_user_md_v1), less the list of its objects.
struct PlainLayout {
  std::uint32_t magic;
  std::uint32_t pattern;
  std::uint64_t object_id;
  std::uint64_t object_sequence;
  std::uint32_t stripe_size;
  std::uint16_t stripe_count;
  std::uint16_t first_server;
};

/// The nearest to `wanted` that Lustre allows.
PlainLayout encode(const platform::Striping& wanted);
/// Reads the attribute "lustre.lov". For a composite layout, the unit is the least that is whole
/// stripes in every component, and the factor is the widest component's. What makes no sense gives
/// zeros.
platform::Striping decode(std::span<const std::byte> attribute);

/// False if the file has a layout already, or the file system refuses this one.
bool try_to_set_striping(int descriptor, const platform::Striping& wanted);
platform::Striping striping_of(int descriptor);

}  // namespace tutti::host::lustre
