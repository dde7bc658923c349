#include "datatype/buffer.hpp"

#include <algorithm>
#include <array>

#include "datatype/copy_kernels.hpp"
#include "datatype/layout.hpp"
#include "datatype/node_kernels.hpp"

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
  [[gnu::always_inline]] static void elements(User user, Packed packed, const Datatype& type,
                                              Count skipped, Count bytes) {
    const Pattern& pattern = type.pattern();
    // Most small messages are whole elements, and cutting them would cost more than copying them.
    if (skipped != 0) return any_window(user, packed, type, skipped, bytes);
    if (pattern.node == nullptr) {
      return with_run_copier(
          pattern.bytes, [&]<class Run>(Run) __attribute__((always_inline)) {
            first_runs<Run>(user, packed, type, bytes);
          });
    }
    if (bytes != pattern.bytes) return first_nodes(user, packed, type, bytes);
    pattern.node->plan.move_one<Direction>(displaced(user, pattern.offset), packed);
  }

 private:
  /// The first `bytes` of elements that are one run each.
  template <class Run>
  [[gnu::noinline]] static void first_runs(User user, Packed packed, const Datatype& type,
                                           Count bytes) {
    const Count length = Run::length(type.pattern().bytes);
    if (bytes % length != 0) return any_window(user, packed, type, 0, bytes);
    copy_runs<Run>(displaced(user, type.pattern().offset), packed, length, bytes / length,
                   type.extent(), length);
  }

  [[gnu::noinline]] static void first_nodes(User user, Packed packed, const Datatype& type,
                                            Count bytes) {
    const Pattern& pattern = type.pattern();
    if (bytes == 0 || bytes % pattern.bytes != 0) return any_window(user, packed, type, 0, bytes);
    pattern.node->plan.move<Direction>(displaced(user, pattern.offset), packed,
                                       bytes / pattern.bytes, type.extent(), pattern.bytes);
  }

  [[gnu::noinline]] static void any_window(User user, Packed packed, const Datatype& type,
                                           Count skipped, Count bytes) {
    if (bytes > 0) strided_window(type.pattern(), type.extent(), user, packed, skipped, bytes);
  }

  /// Packed bytes [skipped, skipped + bytes) of copies of `body` that lie `stride` apart.
  static void strided_window(const Pattern& body, Offset stride, User user, Packed packed,
                             Count skipped, Count bytes) {
    split(
        body, packed, skipped, bytes, [=](Count index) { return displaced(user, index * stride); },
        [&](Count first, Count count, Packed to) {
          strided(body, displaced(user, first * stride), to, count, stride);
        });
  }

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
          node.body_plan.move<Direction>(user, to, count, offsets + first, node.body.bytes);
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
      move_whole<Direction>(*part, user, packed);
      packed += length;
      bytes -= length;
    }
    if (bytes > 0) window(*part, user, packed, 0, bytes);
  }

  static void strided(const Pattern& body, User user, Packed packed, Count count, Offset stride) {
    user = displaced(user, body.offset);
    if (body.node != nullptr) {
      return body.node->plan.move<Direction>(user, packed, count, stride, body.bytes);
    }
    const Count bytes = body.bytes;
    with_run_copier(
        bytes, [&]<class Run>(Run) { copy_runs<Run>(user, packed, bytes, count, stride, bytes); });
  }
};

}  // namespace

void pack_elements(const std::byte* origin, std::byte* to, const Datatype& type, Count skipped,
                   Count bytes) {
  Mover<Packing>::elements(origin, to, type, skipped, bytes);
}

void unpack_elements(std::byte* origin, const std::byte* from, const Datatype& type, Count skipped,
                     Count bytes) {
  Mover<Unpacking>::elements(origin, from, type, skipped, bytes);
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
