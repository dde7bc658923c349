#include "host/files/lustre.hpp"

#include <sys/ioctl.h>
#include <sys/xattr.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>
#include <optional>
#include <vector>

#include "host/files/errors.hpp"

namespace tutti::host::lustre {
namespace {

using platform::Striping;

constexpr std::uint32_t plain_magic = 0x0BD10BD0;
/// These add a pool or a list of servers, after the same first fields.
constexpr std::uint32_t pool_magic = 0x0BD30BD0;
constexpr std::uint32_t specific_magic = 0x0BD50BD0;
constexpr std::uint32_t composite_magic = 0x0BD60BD0;

constexpr std::uint32_t round_robin_pattern = 0x001;
constexpr std::uint32_t metadata_server_pattern = 0x100;

constexpr Count smallest_stripe = 64 * kibibyte;
constexpr Count largest_stripe = 4096 * mebibyte - smallest_stripe;
constexpr Count most_stripes = 2000;
constexpr std::uint16_t on_all_servers = 0xffff;
constexpr std::uint16_t any_server = 0xffff;

/// The start of a progressive or mirrored layout (lov_comp_md_v1). Its Components follow.
struct CompositeLayout {
  std::uint32_t magic;
  std::uint32_t size;
  std::uint32_t generation;
  std::uint16_t flags;
  std::uint16_t component_count;
  std::array<std::byte, 16> unused;
};

/// lov_comp_md_entry_v1
struct Component {
  /// A stale mirror, room for a component to grow, and parity. None takes the program's data.
  static constexpr std::uint32_t without_data = 0x01 | 0x40 | 0x80;

  std::uint32_t id;
  std::uint32_t flags;
  std::uint64_t start;
  std::uint64_t end;
  std::uint32_t layout_offset;  ///< Of its PlainLayout, in the attribute.
  std::array<std::byte, 20> unused;
};

static_assert(sizeof(PlainLayout) == 32 && sizeof(CompositeLayout) == 32 &&
              sizeof(Component) == 48);

template <class Record>
std::optional<Record> record_at(std::span<const std::byte> attribute, std::size_t offset) {
  if (offset + sizeof(Record) > attribute.size()) return std::nullopt;
  Record record{};
  std::memcpy(&record, attribute.data() + offset, sizeof record);
  return record;
}

Striping decode_plain(std::span<const std::byte> attribute, std::size_t offset) {
  const auto layout = record_at<PlainLayout>(attribute, offset);
  if (!layout || (layout->pattern & metadata_server_pattern) != 0) return {};
  if (layout->magic != plain_magic && layout->magic != pool_magic &&
      layout->magic != specific_magic) {
    return {};
  }
  // Until a component is first written, its count may be a code, such as that for all servers.
  return {layout->stripe_size, layout->stripe_count <= most_stripes ? layout->stripe_count : 0};
}

}  // namespace

PlainLayout encode(const Striping& wanted) {
  PlainLayout layout{};
  layout.magic = plain_magic;
  layout.pattern = round_robin_pattern;
  layout.stripe_size =
      static_cast<std::uint32_t>(round_up(std::min(wanted.unit, largest_stripe), smallest_stripe));
  layout.stripe_count = wanted.factor == Striping::all_servers
                            ? on_all_servers
                            : static_cast<std::uint16_t>(std::min(wanted.factor, most_stripes));
  layout.first_server = any_server;
  return layout;
}

// In every component, stripes start at multiples of their size from the start of the file.
Striping decode(std::span<const std::byte> attribute) {
  const auto composite = record_at<CompositeLayout>(attribute, 0);
  if (!composite || composite->magic != composite_magic) return decode_plain(attribute, 0);
  Striping all;
  for (std::size_t index = 0; index < composite->component_count; ++index) {
    const auto component =
        record_at<Component>(attribute, sizeof(CompositeLayout) + index * sizeof(Component));
    if (!component) return {};
    if ((component->flags & Component::without_data) != 0) continue;
    const Striping part = decode_plain(attribute, component->layout_offset);
    if (part.unit == 0) continue;
    const auto common = std::lcm(static_cast<std::uint64_t>(std::max<Count>(all.unit, 1)),
                                 static_cast<std::uint64_t>(part.unit));
    // If the sizes have too little in common, the later component has more of a large file.
    all.unit = common <= largest_stripe ? static_cast<Count>(common) : part.unit;
    all.factor = std::max(all.factor, part.factor);
  }
  return all;
}

bool try_to_set_striping(int descriptor, const Striping& wanted) {
  constexpr auto set_stripe = _IOW('f', 154, long);
  PlainLayout layout = encode(wanted);  // The kernel writes to it too.
  return posix::persistently([&] { return ioctl(descriptor, set_stripe, &layout); }) == 0;
}

Striping striping_of(int descriptor) {
  std::vector<std::byte> attribute(64 * kibibyte);  // No attribute is larger.
  const ssize_t bytes = posix::persistently(
      [&] { return fgetxattr(descriptor, "lustre.lov", attribute.data(), attribute.size()); });
  return bytes < 0 ? Striping{} : decode({attribute.data(), static_cast<std::size_t>(bytes)});
}

}  // namespace tutti::host::lustre
