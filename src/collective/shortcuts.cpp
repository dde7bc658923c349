#include "collective/shortcuts.hpp"

#include "collective/board_algorithms.hpp"
#include "collective/board_use.hpp"
#include "collective/reduce_parts.hpp"

namespace tutti::collective::shortcut {
namespace {

/// Longer posts may bypass the cache.
constexpr Count longest_post = shm::Copier::smallest_streamed - 1;
/// Partial results of this size lie on the stack.
constexpr Count longest_partial = 4 * cache_line;

void copy_bytes(std::byte* to, const void* from, Count bytes) {
  if (bytes <= cache_line) {
    shm::copy_tiny(to, static_cast<const std::byte*>(from), bytes);
  } else {
    std::memcpy(to, from, static_cast<std::size_t>(bytes));
  }
}

[[gnu::noinline]] void wait_for_notice(Channel& channel, shm::Board& board,
                                       const shm::Notice& notice, const void* likely_payload,
                                       int rank, int following) {
  message::Progress& progress = channel.endpoint().progress();
  progress.expect(&board.presence(rank));
  progress.wait_until(
      [&notice, likely_payload, round = board.round()] {
        __builtin_prefetch(likely_payload);
        return notice.round() == round;
      },
      [=, &channel, &board](message::Standstill& standstill) {
        add_missing_posts(standstill, channel.local(), board, {nullptr, rank, 1 + following}, 0);
      });
}

/// The one round of a call.
class Round {
 public:
  Round(Channel& channel, Family family, Kind kind)
      : rank(channel.local().own_rank),
        size(channel.local().size),
        channel_(channel),
        lane_(channel.local().seat->lane(shm::Lane::blocking)),
        family_(family),
        label_(label_of(channel.coming_tag(), kind)) {}

  /// False if the call is not for a shortcut, or has to wait for room.
  bool begin(Count bytes_to_post = 0) {
    posted_bytes_ = bytes_to_post;
    return size <= widest_flat_board && bytes_to_post <= longest_post &&
           channel_.services().tuning.allows_board(family_) &&
           lane_.board.try_to_begin_round(bytes_to_post);
  }

  Members others() const { return {nullptr, rank + 1, size - 1}; }
  int ahead(int distance) const { return rank + distance - (rank + distance < size ? 0 : size); }

  std::byte* claim() { return lane_.board.claim(posted_bytes_, lane_.copier); }
  void publish(Count total_bytes, Members readers) {
    lane_.board.post(posted_bytes_, label_, total_bytes, readers);
  }
  void post(const void* data, Members readers) {
    copy_bytes(claim(), data, posted_bytes_);
    publish(posted_bytes_, readers);
  }

  /// The payload of a rank's post, or null unless it is of this call and has this total. So many
  /// `following` ranks will be awaited too.
  const std::byte* await(int source, int following, Count total_bytes, Count post_bytes) {
    shm::Board& board = lane_.board;
    const shm::Notice& notice = board.notice_of(source);
    if (notice.round() != board.round()) {
      const void* likely = post_bytes > shm::Notice::beside_stamp && post_bytes <= 2 * cache_line
                               ? board.likely_payload(source, post_bytes)
                               : notice.room.data();
      wait_for_notice(channel_, board, notice, likely, source, following);
    } else {
      board.look_ahead(source);
    }
    if (notice.label() != label_ || notice.total_bytes != total_bytes) [[unlikely]] {
      lane_.is_in_mid_round = true;
      return nullptr;
    }
    return board.payload(source, notice, post_bytes);
  }

  /// Follows `compute`, which may be a user's operation that throws.
  template <class Compute>
  bool end_after(Compute compute) {
    channel_.next_tag();
    try {
      compute();
    } catch (...) {
      finish_apart(lane_.board);
      throw;
    }
    lane_.board.finish();
    channel_.endpoint().progress().keep_moving();
    return true;
  }
  bool end() {
    return end_after([] {});
  }

  const int rank;
  const int size;

 private:
  [[gnu::cold, gnu::noinline]] static void finish_apart(shm::Board& board) { board.finish(); }

  Channel& channel_;
  LaneSeat& lane_;
  Family family_;
  std::uint16_t label_;
  Count posted_bytes_ = 0;
};

/// A vector of each rank, and room for a partial result in place of each.
struct Vectors {
  std::array<const void*, widest_flat_board> origins;
  alignas(cache_line) std::array<std::array<std::byte, longest_partial>, widest_flat_board> room;
};

/// By the brackets of ReductionTree, for more than two ranks.
[[gnu::noinline]] void fold_all(Vectors& vectors, int ranks, void* out, Count count,
                                const op::Reducer& reducer) {
  const ReductionTree tree(ranks);
  const auto join = [&](int left, int right) {
    reducer.combine(vectors.origins[left], vectors.origins[right], &vectors.room[right], count);
    vectors.origins[right] = &vectors.room[right];
  };
  for (int leaf = 0; tree.is_pair(leaf); ++leaf) join(2 * leaf, 2 * leaf + 1);
  for (int width = 1; 2 * width < tree.leaves(); width *= 2) {
    for (int leaf = width - 1; leaf < tree.leaves(); leaf += 2 * width) {
      join(tree.last_rank(leaf), tree.last_rank(leaf + width));
    }
  }
  reducer.combine(vectors.origins[tree.left_ranks() - 1], vectors.origins[ranks - 1], out, count);
}

bool reduce_for(Round round, const void* in, void* out, Count count, const op::Reducer& reducer,
                int root) {
  const Count bytes = count * reducer.type().size();
  if (bytes == 0 || bytes > (round.size == 2 ? longest_post : longest_partial)) return false;
  if (!is_usable_alone(reducer.type(), count)) return false;
  // A user's operation cannot overwrite its left operand.
  if (in == out && round.size == 2 && round.rank == 0 && !reducer.is_builtin()) return false;
  if (!round.begin(root == round.rank ? 0 : bytes)) return false;
  if (root != round.rank) round.post(in, root == everyone ? round.others() : Members::only(root));
  if (root != round.rank && root != everyone) return round.end();
  if (round.size == 2) {
    const void* other = round.await(1 - round.rank, 0, bytes, bytes);
    if (other == nullptr) return false;
    // A user's operation may compute so long on each cache line that its misses never overlap.
    if (!reducer.is_builtin()) shm::prefetch_for_reading(other, bytes);
    const bool is_left = round.rank == 0;
    return round.end_after(
        [&] { reducer.combine(is_left ? in : other, is_left ? other : in, out, count); });
  }
  Vectors vectors;
  vectors.origins[round.rank] = in;
  for (int distance = 1; distance < round.size; ++distance) {
    const int source = round.ahead(distance);
    vectors.origins[source] = round.await(source, round.size - 1 - distance, bytes, bytes);
    if (vectors.origins[source] == nullptr) return false;
  }
  return round.end_after([&] { fold_all(vectors, round.size, out, count, reducer); });
}

/// Copies every other rank's post to its place in `all`.
bool collect(Round& round, std::byte* all, Count bytes) {
  for (int distance = 1; distance < round.size; ++distance) {
    const int source = round.ahead(distance);
    const std::byte* block = round.await(source, round.size - 1 - distance, bytes, bytes);
    if (block == nullptr) return false;
    copy_bytes(all + source * bytes, block, bytes);
  }
  return round.end();
}

/// Posts the blocks of `all` for the other ranks, from the next one on.
void post_for_others(Round& round, const std::byte* all, Count bytes) {
  std::byte* const post = round.claim();
  for (int distance = 1; distance < round.size; ++distance) {
    copy_bytes(post + (distance - 1) * stride_for(bytes), all + round.ahead(distance) * bytes,
               bytes);
  }
  round.publish(bytes, round.others());
}

}  // namespace

[[gnu::flatten]] bool barrier(Channel& channel) {
  Round round(channel, Family::barrier, Kind::barrier);
  if (!round.begin()) return false;
  round.publish(0, round.others());
  for (int distance = 1; distance < round.size; ++distance) {
    if (round.await(round.ahead(distance), round.size - 1 - distance, 0, 0) == nullptr)
      return false;
  }
  return round.end();
}

[[gnu::flatten]] bool bcast(Channel& channel, std::byte* data, Count bytes, int root) {
  Round round(channel, Family::bcast, Kind::bcast);
  if (bytes > longest_post || !round.begin(round.rank == root ? bytes : 0)) return false;
  if (round.rank == root) {
    round.post(data, round.others());
    return round.end();
  }
  const std::byte* posted = round.await(root, 0, bytes, bytes);
  if (posted == nullptr) return false;
  copy_bytes(data, posted, bytes);
  return round.end();
}

[[gnu::flatten]] bool gather(Channel& channel, const std::byte* own, std::byte* all, Count bytes,
                             int root) {
  Round round(channel, Family::gather, Kind::gather);
  if (bytes > longest_post || !round.begin(round.rank == root ? 0 : bytes)) return false;
  if (round.rank != root) {
    round.post(own, Members::only(root));
    return round.end();
  }
  if (own != nullptr) copy_bytes(all + root * bytes, own, bytes);
  return collect(round, all, bytes);
}

[[gnu::flatten]] bool scatter(Channel& channel, const std::byte* all, std::byte* own, Count bytes,
                              int root) {
  Round round(channel, Family::scatter, Kind::scatter);
  if (bytes > longest_post) return false;
  const Count post_bytes = bytes_of_blocks(round.size - 1, bytes);
  if (post_bytes > longest_post || !round.begin(round.rank == root ? post_bytes : 0)) return false;
  if (round.rank == root) {
    post_for_others(round, all, bytes);
    if (own != nullptr) copy_bytes(own, all + root * bytes, bytes);
    return round.end();
  }
  const std::byte* posted = round.await(root, 0, bytes, post_bytes);
  if (posted == nullptr) return false;
  copy_bytes(own, posted + (round.ahead(round.size - root) - 1) * stride_for(bytes), bytes);
  return round.end();
}

[[gnu::flatten]] bool allgather(Channel& channel, const std::byte* own, std::byte* all, Count bytes,
                                Kind kind) {
  Round round(channel, Family::allgather, kind);
  if (bytes == 0 || !round.begin(bytes)) return false;
  std::byte* const place = all + round.rank * bytes;
  round.post(own != nullptr ? own : place, round.others());
  if (own != nullptr) copy_bytes(place, own, bytes);
  return collect(round, all, bytes);
}

[[gnu::flatten]] bool alltoall(Channel& channel, const std::byte* in, std::byte* out, Count bytes) {
  Round round(channel, Family::alltoall, Kind::alltoall);
  if (bytes == 0 || bytes > longest_post) return false;
  const Count post_bytes = bytes_of_blocks(round.size - 1, bytes);
  if (!round.begin(post_bytes)) return false;
  post_for_others(round, in, bytes);
  copy_bytes(out + round.rank * bytes, in + round.rank * bytes, bytes);
  for (int distance = 1; distance < round.size; ++distance) {
    const int source = round.ahead(distance);
    const int following = round.size - 1 - distance;
    const std::byte* posted = round.await(source, following, bytes, post_bytes);
    if (posted == nullptr) return false;
    copy_bytes(out + source * bytes, posted + following * stride_for(bytes), bytes);
  }
  return round.end();
}

[[gnu::flatten]] bool reduce(Channel& channel, const void* in, void* out, Count count,
                             const op::Reducer& reducer, int root) {
  return reduce_for({channel, Family::reduce, Kind::reduce}, in, out, count, reducer, root);
}

[[gnu::flatten]] bool allreduce(Channel& channel, const void* in, void* out, Count count,
                                const op::Reducer& reducer) {
  return reduce_for({channel, Family::allreduce, Kind::allreduce}, in, out, count, reducer,
                    everyone);
}

[[gnu::flatten]] bool scan(Channel& channel, const void* in, void* out, Count count,
                           const op::Reducer& reducer, Kind kind) {
  Round round(channel, Family::scan, kind);
  const Count bytes = count * reducer.type().size();
  if (bytes == 0 || bytes > longest_partial || !is_usable_alone(reducer.type(), count))
    return false;
  const Members higher{nullptr, round.rank + 1, round.size - 1 - round.rank};
  if (!round.begin(higher.count > 0 ? bytes : 0)) return false;
  if (higher.count > 0) round.post(in, higher);
  Vectors lower;
  for (int source = 0; source < round.rank; ++source) {
    const int index = round.rank - 1 - source;
    lower.origins[index] = round.await(source, index, bytes, bytes);
    if (lower.origins[index] == nullptr) return false;
  }
  return round.end_after([&] {
    const void* result = fold_like_doubling(
        {lower.origins.data(), static_cast<std::size_t>(round.rank)}, in, out, count, reducer,
        kind == Kind::scan, [&](std::size_t index) { return &lower.room[index]; });
    if (result != out) copy_bytes(static_cast<std::byte*>(out), result, bytes);
  });
}

}  // namespace tutti::collective::shortcut
