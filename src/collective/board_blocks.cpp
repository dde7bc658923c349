// Gathers, scatters and MPI_Alltoallv among ranks that share a board.

#include "collective/addressed_blocks.hpp"

namespace tutti::collective {
namespace {

/// A longer message travels in pieces, so that both ends copy at once.
constexpr Count longest_one_way_block = 8 * kibibyte;

class BoardGather : public AddressedBlocks {
 public:
  BoardGather(BoardUse& use, const std::optional<SendBuffer>& in, const ReceiveBlocks& out,
              int root)
      : AddressedBlocks(use, longest_one_way_block), in_(in), out_(out), root_(root) {
    if (!is_root()) plan_equal(1, in ? in->bytes : 0);
  }

  void begin() {
    if (is_root()) return copy_own_block(true);
    const auto block_at = [&](int /*index*/) { return Block{root_, in_.value_or(SendBuffer{})}; };
    post_blocks(1, block_at, Members::only(root_));
  }
  Members sources() const { return is_root() ? board_.others() : Members{}; }
  void read(const Post& post, int /*index*/) { take_block(post, 1, 0, out_[post.rank]); }
  bool end() {
    if (is_root()) copy_own_block(false);
    return false;
  }

 private:
  bool is_root() const { return peers_.rank() == root_; }
  void copy_own_block(bool if_short) const {
    if (in_ && is_short(in_->bytes) == if_short) peers_.copy(*in_, out_[root_]);
  }

  const std::optional<SendBuffer>& in_;
  const ReceiveBlocks& out_;
  int root_;
};

/// A rank's post has a block for every other, from the next one on.
class BlocksForAll : public AddressedBlocks {
 protected:
  BlocksForAll(BoardUse& use, Count longest_posted, const SendBlocks& in)
      : AddressedBlocks(use, longest_posted), in_(in) {}

  void plan_for_all() {
    if (in_.is_uniform() || others() == 1) return plan_equal(others(), block_at(0).data.bytes);
    plan_table(others(), [this](int index) { return block_at(index); });
  }
  void post_for_all() {
    const auto blocks = [this](int index) { return block_at(index); };
    post_blocks(others(), blocks, board_.others());
  }
  void take_from(const Post& post, const ReceiveBuffer& to) {
    take_block(post, others(), peers_.behind(post.rank) - 1, to);
  }
  void copy_own_block(const ReceiveBuffer& to, bool if_short) const {
    const SendBuffer own = in_[peers_.rank()];
    if (is_short(own.bytes) == if_short) peers_.copy(own, to);
  }

 private:
  int others() const { return peers_.size() - 1; }
  Block block_at(int index) const {
    return {peers_.ahead(index + 1), in_[peers_.ahead(index + 1)]};
  }

  const SendBlocks& in_;
};

class BoardScatter : public BlocksForAll {
 public:
  BoardScatter(BoardUse& use, const SendBlocks& in, const std::optional<ReceiveBuffer>& out,
               int root)
      : BlocksForAll(use, longest_one_way_block, in), out_(out), root_(root) {
    if (is_root()) plan_for_all();
  }

  void begin() {
    if (!is_root()) return;
    post_for_all();
    if (out_) copy_own_block(*out_, true);
  }
  Members sources() const { return is_root() ? Members{} : Members::only(root_); }
  void read(const Post& post, int /*index*/) { take_from(post, out_.value_or(ReceiveBuffer{})); }
  bool end() {
    if (is_root() && out_) copy_own_block(*out_, false);
    return false;
  }

 private:
  bool is_root() const { return peers_.rank() == root_; }

  const std::optional<ReceiveBuffer>& out_;
  int root_;
};

class BoardAlltoallv : public BlocksForAll {
 public:
  BoardAlltoallv(BoardUse& use, const SendBlocks& in, const ReceiveBlocks& out)
      : BlocksForAll(use, longest_exchanged_block, in), out_(out), sources_(board_.others()) {
    plan_for_all();
  }

  void begin() {
    post_for_all();
    copy_own_block(out_[peers_.rank()], true);
    if (peers_.size() > 2) skip_empty_blocks();
  }
  Members sources() const { return sources_; }
  void read(const Post& post, int /*index*/) { take_from(post, out_[post.rank]); }
  bool end() {
    copy_own_block(out_[peers_.rank()], false);
    return false;
  }

 private:
  /// So a sparse exchange waits only for the ranks that have something for this one.
  void skip_empty_blocks() {
    senders_ = Scratch(peers_.pool(), peers_.size() * Count{sizeof(int)});
    auto* const senders = reinterpret_cast<int*>(senders_.data());
    std::size_t count = 0;
    for (int distance = 1; distance < peers_.size(); ++distance) {
      if (out_[peers_.behind(distance)].bytes > 0) senders[count++] = peers_.behind(distance);
    }
    sources_ = Members::listed({senders, count});
  }

  const ReceiveBlocks& out_;
  Scratch senders_;
  Members sources_;
};

}  // namespace

Task board_gather(Peers peers, const std::optional<SendBuffer>& in, const ReceiveBlocks& out,
                  int root) {
  return on_board<BoardGather>(peers, in, out, root);
}

Task board_scatter(Peers peers, const SendBlocks& in, const std::optional<ReceiveBuffer>& out,
                   int root) {
  return on_board<BoardScatter>(peers, in, out, root);
}

Task board_alltoallv(Peers peers, const SendBlocks& in, const ReceiveBlocks& out) {
  return on_board<BoardAlltoallv>(peers, in, out);
}

}  // namespace tutti::collective
