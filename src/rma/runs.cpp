#include "rma/runs.hpp"

#include <algorithm>
#include <bit>

#include "shm/prefetch.hpp"

namespace tutti::rma {
namespace {

/// Blocks of a constant length become vector instructions.
void narrow_offsets(const Offset* offsets, Count count, std::int32_t* to) {
  constexpr Count block = 16;
  const Offset base = offsets[0];
  const auto narrow = [&](Count at) { to[at] = static_cast<std::int32_t>(offsets[at] - base); };
  Count first = 0;
  for (; first + block <= count; first += block) {
#pragma GCC unroll 16
    for (Count index = 0; index < block; ++index) narrow(first + index);
  }
  for (; first < count; ++first) narrow(first);
}

class RunLister {
  using Pattern = datatype::Pattern;
  using Kind = datatype::Node::Kind;

 public:
  /// `is_narrow` means that the distance between any two runs of an element fits 32 bits.
  RunLister(Runs* list, Count room, Count copies, bool is_narrow)
      : list_(list), room_(room), copies_(copies), is_narrow_(is_narrow) {}

  const ListedRuns& listed() const { return listed_; }

  /// The packed bytes [first, first + length) of copies of `body` that lie `stride` apart.
  bool repeat(Offset origin, const Pattern& body, Offset stride, Count first, Count length) {
    origin += first / body.bytes * stride;
    first %= body.bytes;
    while (length > 0) {
      const Count whole = body.node == nullptr && first == 0 ? length / body.bytes : 0;
      const Count bytes = whole > 0 ? whole * body.bytes : std::min(length, body.bytes - first);
      if (whole > 0 ? !add(origin + body.offset, body.bytes, whole, stride)
                    : !walk(origin, body, first, bytes)) {
        return false;
      }
      origin += std::max<Count>(whole, 1) * stride;
      length -= bytes;
      first = 0;
    }
    return true;
  }

 private:
  bool walk(Offset origin, const Pattern& pattern, Count first, Count length) {
    origin += pattern.offset;
    if (pattern.node == nullptr) return add(origin + first, length, 1, 0);
    const datatype::Node& node = *pattern.node;
    if (node.kind == Kind::strided) return repeat(origin, node.part(0), node.stride, first, length);
    Count index = 0;
    if (node.kind == Kind::list) {
      index = std::ranges::upper_bound(node.offsets, first) - node.offsets.begin() - 1;
      first -= node.offsets[static_cast<std::size_t>(index)];
    } else {
      index = first / node.body.bytes;
      first %= node.body.bytes;
    }
    const bool has_equal_runs = node.kind == Kind::indexed && node.body.node == nullptr;
    for (; length > 0; ++index, first = 0) {
      if (has_equal_runs && first == 0) {
        const Count added = add_indexed(origin, node, index, length / node.body.bytes);
        index += added;
        length -= added * node.body.bytes;
        if (length == 0) break;
      }
      const Pattern part = node.part(index);
      const Count bytes = std::min(length, part.bytes - first);
      if (part.node == nullptr ? !add(origin + part.offset + first, bytes, 1, 0)
                               : !walk(origin, part, first, bytes)) {
        return false;
      }
      length -= bytes;
    }
    return true;
  }

  /// Returns for how many of `count` runs there was room.
  Count add_indexed(Offset origin, const datatype::Node& node, Count first, Count count) {
    const Count bytes = node.body.bytes;
    const Count room = room_ - 2 * Count{sizeof(Runs)};
    constexpr Count fewest = 3;
    const Count width = is_narrow_ ? sizeof(std::int32_t) : sizeof(Offset);
    count = std::min(count, room / (width + bytes * copies_));
    if (count < fewest) return 0;
    Runs& entry = list_[listed_.entries];
    entry = {origin, Runs::indexed, static_cast<std::uint32_t>(bytes),
             static_cast<std::uint32_t>(count)};
    const Offset* offsets = node.offsets.data() + first;
    if (is_narrow_) {
      shm::prefetch_for_writing(&entry, count * width);
      entry.address += offsets[0];
      entry.stride = Runs::narrowly_indexed;
      narrow_offsets(offsets, count, reinterpret_cast<std::int32_t*>(&entry + 1));
    } else {
      std::memcpy(static_cast<void*>(&entry + 1), offsets, static_cast<std::size_t>(count * width));
    }
    listed_.entries += entry.length();
    listed_.bytes += count * bytes;
    room_ -= entry.length() * Count{sizeof(Runs)} + count * bytes * copies_;
    return count;
  }

  /// False if there was no room for all of it.
  bool add(Offset address, Count bytes, Count count, Offset stride) {
    room_ -= Count{sizeof(Runs)};
    const bool fits = count * bytes * copies_ <= room_;
    if (!fits) {
      const Count most = room_ / copies_;
      if (most <= 0) return false;
      bytes = std::min(bytes, most);
      count = most / bytes;
    }
    list_[listed_.entries++] = {address, stride, static_cast<std::uint32_t>(bytes),
                                static_cast<std::uint32_t>(count)};
    listed_.bytes += count * bytes;
    room_ -= count * bytes * copies_;
    return fits;
  }

  Runs* list_;
  Count room_;
  Count copies_;
  bool is_narrow_;
  ListedRuns listed_;
};

/// Calls `copy(run, packed, bytes)` for each run, with a constant for the usual lengths.
template <class Byte, class Copy>
void copy_listed_runs(std::span<const Runs> list, Byte* packed, Copy copy) {
  for_each_entry(list, [&](const Runs& runs) {
    const auto copy_all = [&](auto bytes) {
      Byte* next = packed;
      runs.for_each_address([&](Offset address) {
        copy(std::bit_cast<std::byte*>(address), next, bytes);
        next += bytes;
      });
      packed = next;
    };
    switch (runs.bytes) {
      case 4: copy_all(std::integral_constant<std::size_t, 4>()); break;
      case 8: copy_all(std::integral_constant<std::size_t, 8>()); break;
      case 16: copy_all(std::integral_constant<std::size_t, 16>()); break;
      default: copy_all(std::size_t{runs.bytes});
    }
  });
}

}  // namespace

ListedRuns list_runs(const ReceiveBuffer& buffer, Runs* list, Count room, Count copies) {
  const bool is_narrow = buffer.layout->true_extent() <= std::numeric_limits<std::int32_t>::max();
  RunLister lister(list, room, copies, is_narrow);
  lister.repeat(std::bit_cast<Offset>(buffer.address), buffer.layout->pattern(),
                buffer.layout->extent(), buffer.skipped, buffer.bytes);
  return lister.listed();
}

Span span_of(std::span<const Runs> list) {
  Span span{std::numeric_limits<Offset>::max(), std::numeric_limits<Offset>::min()};
  for_each_entry(list, [&](const Runs& runs) {
    const auto include = [&](Offset address) {
      span = {std::min(span.lower, address), std::max(span.upper, address + runs.bytes)};
    };
    if (runs.is_indexed()) return runs.for_each_address(include);
    include(runs.address);
    include(runs.address + (runs.count - 1) * runs.stride);
  });
  return span;
}

void gather_runs(std::span<const Runs> list, std::byte* packed) {
  copy_listed_runs(list, packed,
                   [](std::byte* run, std::byte* to, auto bytes) { std::memcpy(to, run, bytes); });
}

void scatter_runs(const std::byte* packed, std::span<const Runs> list) {
  copy_listed_runs(list, packed, [](std::byte* run, const std::byte* from, auto bytes) {
    std::memcpy(run, from, bytes);
  });
}

}  // namespace tutti::rma
