#include "datatype/buffer.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "datatype/copy_kernels.hpp"
#include "datatype/layout.hpp"

namespace tutti::datatype {
namespace {

/// Moves bytes between user memory and their packed form. Beside a Node, `user` is the address of
/// its first byte; beside a Pattern, the address that its offset counts from.
template <class Direction>
class Mover {
  using User = typename Direction::User;
  using Packed = typename Direction::Packed;

 public:
  /// A buffer's window over elements of `type`.
  static void elements(const Datatype& type, User user, Packed packed, Count skipped, Count bytes) {
    const Pattern& pattern = type.pattern();
    // Most small messages are one whole element, and cutting it would cost more than copying it.
    if (skipped == 0 && bytes == pattern.bytes) return whole(pattern, user, packed);
    strided_window(pattern, type.extent(), user, packed, skipped, bytes);
  }

 private:
  /// Packed bytes [skipped, skipped + bytes) of copies of `body` that lie `stride` apart.
  static void strided_window(const Pattern& body, Offset stride, User user, Packed packed,
                             Count skipped, Count bytes) {
    split(
        body, packed, skipped, bytes, [=](Count index) { return displaced(user, index * stride); },
        [&](Count first, Count count, Packed to) {
          strided(body, displaced(user, first * stride), to, count, stride);
        });
  }

  // An array of small structs moves one member at a time, so that every loop has a fixed run
  // length; and a tile at a time, so that all members find their cache lines loaded.
  static constexpr Count most_columns = 16;
  static constexpr Count tile_bytes = 8 * kibibyte;
  static constexpr Count least_rows = 8;

  /// Cuts a window over copies of `body` into a partial copy, whole ones and another partial one.
  template <class Place, class WholeCopies>
  static void split(const Pattern& body, Packed packed, Count skipped, Count bytes, Place place,
                    WholeCopies whole_copies) {
    Count index = 0;
    if (skipped > 0) {
      index = skipped / body.bytes;
      if (const Count inside = skipped % body.bytes; inside > 0) {
        const Count length = std::min(bytes, body.bytes - inside);
        window(body, place(index++), packed, inside, length);
        packed += length;
        bytes -= length;
      }
    }
    const Count count = bytes / body.bytes;
    const Count rest = bytes % body.bytes;
    if (count > 0) whole_copies(index, count, packed);
    if (rest > 0) window(body, place(index + count), packed + (bytes - rest), 0, rest);
  }

  static void window(const Pattern& pattern, User user, Packed packed, Count skipped, Count bytes) {
    user = displaced(user, pattern.offset);
    if (pattern.node == nullptr) {
      copy_run<Direction>(user + skipped, packed, bytes);
      return;
    }
    const Node& node = *pattern.node;
    switch (node.kind) {
      case Node::Kind::strided:
        return strided_window(node.body, node.stride, user, packed, skipped, bytes);
      case Node::Kind::indexed: return indexed_window(node, user, packed, skipped, bytes);
      case Node::Kind::list: return list_window(node, user, packed, skipped, bytes);
    }
  }

  static void indexed_window(const Node& node, User user, Packed packed, Count skipped,
                             Count bytes) {
    const Offset* offsets = node.offsets.data();
    split(
        node.body, packed, skipped, bytes,
        [=](Count index) { return displaced(user, offsets[index]); },
        [&](Count first, Count count, Packed to) {
          indexed(node.body, user, to, offsets + first, count);
        });
  }

  static void list_window(const Node& node, User user, Packed packed, Count skipped, Count bytes) {
    const auto start = std::ranges::upper_bound(node.offsets, skipped) - 1;
    const Pattern* part = node.parts.data() + (start - node.offsets.begin());
    if (const Count inside = skipped - *start; inside > 0) {
      const Count length = std::min(bytes, part->bytes - inside);
      window(*part++, user, packed, inside, length);
      packed += length;
      bytes -= length;
    }
    for (; bytes > 0 && part->bytes <= bytes; ++part) {
      const Count length = part->bytes;
      whole(*part, user, packed);
      packed += length;
      bytes -= length;
    }
    if (bytes > 0) window(*part, user, packed, 0, bytes);
  }

  [[gnu::always_inline]] static void whole(const Pattern& pattern, User user, Packed packed) {
    user = displaced(user, pattern.offset);
    if (pattern.node == nullptr) return copy_run<Direction>(user, packed, pattern.bytes);
    whole(*pattern.node, user, packed);
  }

  static void whole(const Node& node, User user, Packed packed) {
    switch (node.kind) {
      case Node::Kind::strided: return strided(node.body, user, packed, node.count, node.stride);
      case Node::Kind::indexed:
        return indexed(node.body, user, packed, node.offsets.data(), node.count);
      case Node::Kind::list:
        for (const Pattern part : node.parts) {
          whole(part, user, packed);
          packed += part.bytes;
        }
    }
  }

  static void indexed(const Pattern& body, User user, Packed packed, const Offset* offsets,
                      Count count) {
    if (body.node == nullptr) {
      return copy_indexed<Direction>(user, packed, body.bytes, offsets, count);
    }
    for (Count index = 0; index < count; ++index) {
      whole(*body.node, displaced(user, offsets[index]), packed + index * body.bytes);
    }
  }

  static void strided(const Pattern& body, User user, Packed packed, Count count, Offset stride) {
    user = displaced(user, body.offset);
    if (body.node == nullptr) {
      return copy_strided<Direction>(user, packed, body.bytes, {count, stride, body.bytes});
    }
    if (count >= least_rows && body.node->runs <= most_columns) {
      return tiles(*body.node, user, packed, {count, stride, body.bytes});
    }
    for (Count index = 0; index < count; ++index) {
      whole(*body.node, displaced(user, index * stride), packed + index * body.bytes);
    }
  }

  static void tiles(const Node& row, User user, Packed packed, const Steps& rows) {
    const Count row_bytes = std::max(rows.packed_stride, std::abs(rows.user_stride));
    const Count tile = std::max(least_rows, tile_bytes / row_bytes);
    for (Count first = 0; first < rows.count; first += tile) {
      columns(row, displaced(user, first * rows.user_stride), packed + first * rows.packed_stride,
              {std::min(tile, rows.count - first), rows.user_stride, rows.packed_stride});
    }
  }

  static void columns(const Node& row, User user, Packed packed, const Steps& rows) {
    for (Count index = 0; index < row.count; ++index) {
      const Pattern part = row.part(index);
      const User first = displaced(user, part.offset);
      if (part.node == nullptr) {
        copy_strided<Direction>(first, packed, part.bytes, rows);
      } else {
        columns(*part.node, first, packed, rows);
      }
      packed += part.bytes;
    }
  }
};

}  // namespace

void pack_scattered(const SendBuffer& from, std::byte* to) {
  if (from.bytes == 0) return;
  Mover<Packing>::elements(*from.layout, from.address, to, from.skipped, from.bytes);
}

void unpack_scattered(const std::byte* from, const ReceiveBuffer& to) {
  if (to.bytes == 0) return;
  Mover<Unpacking>::elements(*to.layout, to.address, from, to.skipped, to.bytes);
}

void copy_scattered(const SendBuffer& from, const ReceiveBuffer& to) {
  constexpr Count stage_bytes = 4 * kibibyte;  // Stays in the first-level cache.
  alignas(cache_line) std::array<std::byte, stage_bytes> stage;
  for (Count done = 0; done < from.bytes; done += stage_bytes) {
    const Count length = std::min(stage_bytes, from.bytes - done);
    pack(from.window(done, length), stage.data());
    unpack(stage.data(), to.window(done, length));
  }
}

}  // namespace tutti::datatype
