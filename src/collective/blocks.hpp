#pragma once

#include <optional>
#include <vector>

#include "datatype/buffer.hpp"

namespace tutti::collective {

using datatype::ReceiveBuffer;
using datatype::SendBuffer;

/// A buffer for each rank or neighbour. Cheap to copy.
template <class Byte>
class Blocks {
 public:
  using Buffer = datatype::BasicBuffer<Byte>;

  /// No blocks: stands for an argument that is not significant, or for MPI_IN_PLACE.
  Blocks() = default;

  /// Blocks of `count` elements, one after another. Does not keep `type` alive.
  static Blocks uniform(typename Buffer::Void* origin, Count count,
                        const datatype::Datatype& type) {
    return {Buffer::of(origin, count, type), count * type.extent()};
  }
  /// Blocks like `first`, `stride` bytes apart. A stride of zero repeats one buffer.
  static Blocks strided(const Buffer& first, Offset stride) { return {first, stride}; }
  /// Blocks of `bytes` plain bytes, one after another.
  static Blocks raw(typename Buffer::Void* first, Count bytes) {
    return {Buffer::raw(first, bytes), bytes};
  }
  /// Blocks anywhere, for the v and w forms. Keeps their layouts alive.
  static Blocks listed(std::vector<Buffer> buffers) {
    Blocks blocks;
    blocks.owner_ = make_ref<List>(std::move(buffers));
    blocks.list_ = blocks.owner_->buffers.data();
    return blocks;
  }
  /// The same from a list that outlives the operation, as their layouts do.
  static Blocks borrowed(const Buffer* buffers) {
    Blocks blocks;
    blocks.list_ = buffers;
    return blocks;
  }

  bool is_uniform() const { return list_ == nullptr; }

  /// The first `count` blocks as one run of memory, if that is what they are.
  std::optional<Buffer> joined(int count) const {
    if (!is_uniform() || !first_.contiguous() || stride_ != first_.bytes) return {};
    return Buffer::raw(first_.address, count * stride_);
  }

  Count total_bytes(int count) const {
    if (is_uniform()) return count * first_.bytes;
    Count total = 0;
    for (int index = 0; index < count; ++index) total += (*this)[index].bytes;
    return total;
  }

  Buffer operator[](int index) const {
    if (!is_uniform()) return list_[index];
    Buffer block = first_;
    block.address = displaced(block.address, index * stride_);
    return block;
  }

 private:
  struct List final : Object {
    explicit List(std::vector<Buffer> all) : buffers(std::move(all)) {
      for (const Buffer& buffer : buffers) {
        if (!buffer.contiguous()) layouts.emplace_back(buffer.layout);
      }
    }
    std::vector<Buffer> buffers;
    std::vector<Ref<const datatype::Datatype>> layouts;
  };

  Blocks(const Buffer& first, Offset stride) : first_(first), stride_(stride) {}

  Buffer first_;
  Offset stride_ = 0;
  const Buffer* list_ = nullptr;
  Ref<List> owner_;
};

using SendBlocks = Blocks<const std::byte>;
using ReceiveBlocks = Blocks<std::byte>;

}  // namespace tutti::collective
