#pragma once

#include <algorithm>

#include "collective/board_algorithms.hpp"
#include "collective/board_rounds.hpp"

namespace tutti::collective {

/// Rounds in which a post holds a block for each of some ranks, who may not know the others' sizes.
/// A block that is long, or does not fit, goes by message, and the post says so.
///
/// If the post's total is not negative, all blocks have that size, or all go by message. Otherwise
/// it starts with a table.
class AddressedBlocks : public Rounds {
 public:
  Count post_bytes() const { return post_bytes_; }
  Batch* messages() { return messages_ ? &*messages_ : nullptr; }

 protected:
  /// Where both ends of a block are busy with copies anyway, a message has less to gain.
  static constexpr Count longest_exchanged_block = 32 * kibibyte;

  struct Block {
    int rank;
    SendBuffer data;
  };

  AddressedBlocks(BoardUse& use, Count longest_posted) : Rounds(use), longest_(longest_posted) {}

  // In these, `block_at(index)` gives each of `count` Blocks. Planning precedes the round.

  void plan_equal(int count, Count bytes) {
    total_ = bytes;
    post_bytes_ = are_posted(count, bytes) ? bytes_of_blocks(count, bytes) : 0;
  }

  template <class BlockAt>
  void plan_table(int count, BlockAt block_at) {
    // With no room for the table, the blocks are all treated as long ones.
    if (count * Count{sizeof(Entry)} > shm::Board::max_payload)
      return plan_equal(count, longest_ + 1);
    table_ = Scratch(peers_.pool(), count * Count{sizeof(Entry)});
    post_bytes_ = table_.size();
    SendBuffer previous;
    for (int index = 0; index < count; ++index) {
      const auto [rank, data] = block_at(index);
      Entry entry{rank, by_message, static_cast<int>(std::min(data.bytes, longest_))};
      const Count start = data.bytes > cache_line ? round_up(post_bytes_, cache_line) : post_bytes_;
      if (index > 0 && is_same(data, previous)) {
        entry.offset = entries()[index - 1].offset;
      } else if (data.bytes == 0) {
        entry.offset = 0;
      } else if (data.bytes <= longest_ &&
                 start + stride_for(data.bytes) <= shm::Board::max_payload) {
        entry.offset = static_cast<int>(start);
        post_bytes_ = start + stride_for(data.bytes);
      }
      entries()[index] = entry;
      previous = data;
    }
    total_ = ~(Count{count} << 32 | post_bytes_);
  }

  template <class BlockAt>
  void post_blocks(int count, BlockAt block_at, Members readers) {
    std::byte* const start = board_.claim(post_bytes_);
    if (total_ >= 0) {
      const bool is_posted = are_posted(count, total_);
      for (int index = 0; is_posted && index < count; ++index) {
        board_.write(start + index * stride_for(total_), block_at(index).data);
      }
      board_.publish(total_, readers);
      for (int index = 0; !is_posted && index < count; ++index) send(block_at(index));
      return;
    }
    int written = 0;
    bool sends = false;
    for (int index = 0; index < count; ++index) {
      const int offset = entries()[index].offset;
      sends = sends || offset == by_message;
      if (offset > written) board_.write(start + (written = offset), block_at(index).data);
    }
    datatype::pack(SendBuffer::raw(table_.data(), table_.size()), start);
    board_.publish(total_, readers);
    for (int index = 0; sends && index < count; ++index) {
      if (entries()[index].offset == by_message) send(block_at(index));
    }
  }

  /// Takes the block at `index` from a post of `count`.
  void take_block(const Post& post, int count, int index, const ReceiveBuffer& to) {
    const Count bytes = post.total_bytes();
    if (bytes < 0) return take_entry(post, table_of(post), index, to);
    if (!are_posted(count, bytes)) return receive(post.rank, to);
    deliver(post.rank,
            board_.payload(post, bytes_of_blocks(count, bytes)) + index * stride_for(bytes), bytes,
            to);
  }

  /// Takes this rank's blocks in their order, from a table that is sorted by rank.
  template <class BufferAt>
  void take_own_blocks(const Post& post, int count, BufferAt buffer_at) {
    if (post.total_bytes() >= 0) [[unlikely]] {
      for (int taken = 0; taken < count; ++taken) receive(post.rank, buffer_at(taken));
      return;
    }
    const std::span<const Entry> table = table_of(post);
    auto index = std::ranges::lower_bound(table, peers_.rank(), {}, &Entry::rank) - table.begin();
    for (int taken = 0; taken < count; ++taken, ++index) {
      if (index == std::ssize(table) || table.data()[index].rank != peers_.rank()) {
        return note_missing_block(post.rank);
      }
      take_entry(post, table, static_cast<int>(index), buffer_at(taken));
    }
  }

  /// A rank copies a short block for itself while the posts are under way, and a long one while
  /// the messages are.
  bool is_short(Count bytes) const { return bytes <= longest_; }

 private:
  static constexpr int by_message = -1;

  struct Entry {
    int rank;
    int offset;  ///< In the post.
    int bytes;
  };

  static bool is_same(const SendBuffer& one, const SendBuffer& other) {
    return one.address == other.address && one.bytes == other.bytes && one.layout == other.layout &&
           one.skipped == other.skipped;
  }
  Entry* entries() const { return reinterpret_cast<Entry*>(table_.data()); }
  bool are_posted(int count, Count bytes) const {
    return bytes <= longest_ && count * stride_for(bytes) <= shm::Board::max_payload;
  }

  std::span<const Entry> table_of(const Post& post) const {
    const Count shape = ~post.total_bytes();
    const Count bytes = shape & 0xffff'ffff;
    const std::byte* start = board_.payload(post, bytes);
    // In a short post, the miss on the block then overlaps that on its entry.
    if (bytes <= 8 * cache_line) shm::prefetch_for_reading(start, bytes);
    return {reinterpret_cast<const Entry*>(start), static_cast<std::size_t>(shape >> 32)};
  }
  void take_entry(const Post& post, std::span<const Entry> table, int index,
                  const ReceiveBuffer& to) {
    const Entry& entry = table[static_cast<std::size_t>(index)];
    if (entry.offset == by_message) return receive(post.rank, to);
    deliver(post.rank, reinterpret_cast<const std::byte*>(table.data()) + entry.offset, entry.bytes,
            to);
  }
  void deliver(int sender, const std::byte* from, Count bytes, const ReceiveBuffer& to) const {
    if (bytes != to.bytes && (bytes > to.bytes || peers_.sizes() == Sizes::exact)) [[unlikely]] {
      peers_.note_wrong_size(sender, bytes, to.bytes);
    }
    BoardUse::read(from, to.window(0, std::min(bytes, to.bytes)));
  }

  Batch& batch() { return messages_ ? *messages_ : messages_.emplace(peers_, peers_.sizes()); }
  [[gnu::noinline]] void send(const Block& block) { batch().send(block.rank, block.data); }
  [[gnu::noinline]] void receive(int sender, const ReceiveBuffer& to) {
    batch().receive(sender, to);
  }
  [[gnu::cold, gnu::noinline]] void note_missing_block(int sender) const {
    peers_.execution().note_error(
        ErrorClass::topology,
        fmt::format("rank {} has fewer edges to this rank than this rank has from it", sender));
  }

  Count longest_;
  Count post_bytes_ = BoardUse::no_post;
  Count total_ = 0;
  Scratch table_;
  std::optional<Batch> messages_;
};

}  // namespace tutti::collective
