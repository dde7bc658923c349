#include "collective/board_rounds.hpp"
#include "collective/estimate.hpp"
#include "collective/operands.hpp"
#include "collective/operations.hpp"

namespace tutti::collective {
namespace {

/// Hillis and Steele's scan: before round k a rank's `total` covers the 2^k ranks up to itself.
Task doubling_scan(Peers peers, const void* in, void* out, Count count, op::Reducer reducer,
                   bool inclusive) {
  const Range all{0, count};
  const Temporaries room(peers.pool(), reducer.type(), count, inclusive ? 1 : 2);
  void* const incoming = room[0];
  void* const total_home = inclusive ? out : room[1];
  const void* total = in;
  Batch batch(peers);
  for (int distance = 1; distance < peers.size(); distance *= 2) {
    const bool receives = peers.rank() >= distance;
    if (distance < peers.size() - peers.rank()) {
      batch.send(peers.rank() + distance, elements(total, all, reducer));
    }
    if (receives) batch.receive(peers.rank() - distance, elements(incoming, all, reducer));
    co_await batch;
    if (!receives) continue;
    reducer.combine(incoming, total, total_home, count);
    total = total_home;
    if (inclusive) continue;
    distance == 1 ? copy_elements(incoming, out, all, reducer)
                  : reducer.combine(incoming, out, out, count);
  }
  if (inclusive) copy_elements(total, out, all, reducer);
}

/// The vectors of the ranks below this one, each known by its distance.
class LowerVectors {
 public:
  LowerVectors(Peers peers, const op::Reducer& reducer, Count count)
      : reducer_(reducer),
        rank_(peers.rank()),
        room_(peers.pool(), reducer.type(), count, rank_),
        origins_(peers.pool(), rank_ * Count{sizeof(void*)}) {}

  /// Where to put one.
  ReceiveBuffer inbox(int distance, Count count) {
    at(distance) = room_[distance - 1];
    return elements(room_[distance - 1], {0, count}, reducer_);
  }
  /// For one that stays where it is.
  void set(int distance, const void* origin) { at(distance) = origin; }

  void fold(const void* in, void* out, Count count, bool inclusive) {
    const void* result =
        fold_like_doubling(origins(), in, out, count, reducer_, inclusive,
                           [this](std::size_t index) { return room_[static_cast<Count>(index)]; });
    copy_elements(result, out, {0, count}, reducer_);
  }

 private:
  std::span<const void*> origins() const {
    return {reinterpret_cast<const void**>(origins_.data()), static_cast<std::size_t>(rank_)};
  }
  const void*& at(int distance) { return origins()[static_cast<std::size_t>(distance - 1)]; }

  const op::Reducer& reducer_;
  int rank_;
  Temporaries room_;
  Scratch origins_;
};

/// Reading the vectors of all lower ranks is fastest while they come to no more than this. It is
/// less than any `chain` takes, so the brackets are the same with and without a board.
constexpr Count most_scanned_on_board = 16 * kibibyte;

/// Each rank posts its vector for the higher ranks, and so waits only for the lower ones.
class BoardScan : public Rounds {
 public:
  BoardScan(BoardUse& use, const void* in, void* out, Count count, const op::Reducer& reducer,
            bool inclusive)
      : Rounds(use),
        in_(in),
        out_(out),
        all_{0, count},
        reducer_(reducer),
        bytes_(count * reducer.type().size()),
        inclusive_(inclusive) {}

  Count post_bytes() const { return higher().count > 0 ? bytes_ : BoardUse::no_post; }
  void begin() {
    if (higher().count > 0) board_.post(elements(in_, all_, reducer_), bytes_, higher());
    if (peers_.rank() == 0 && inclusive_) copy_elements(in_, out_, all_, reducer_);
  }
  Members sources() const { return {nullptr, 0, peers_.rank()}; }
  void read(const Post& post, int /*index*/) {
    is_sound_ = is_sound_ && board_.has_total(post, bytes_);
    if (!is_sound_ || post.rank < peers_.rank() - 1) return;
    if (peers_.rank() > 1) return fold_all();
    if (!inclusive_) return board_.read(post, elements(out_, all_, reducer_));
    fold_with_packed(peers_, in_, board_.payload(post, bytes_), out_, all_.count, reducer_);
  }

 private:
  Members higher() const { return {nullptr, peers_.rank() + 1, peers_.size() - 1 - peers_.rank()}; }

  [[gnu::noinline]] void fold_all() {
    LowerVectors lower(peers_, reducer_, all_.count);
    for (int distance = 1; distance <= peers_.rank(); ++distance) {
      const std::byte* packed = board_.payload(board_.post_of(peers_.rank() - distance), bytes_);
      if (is_usable_packed(reducer_.type())) {
        lower.set(distance, packed);
      } else {
        BoardUse::read(packed, lower.inbox(distance, all_.count));
      }
    }
    lower.fold(in_, out_, all_.count, inclusive_);
  }

  const void* in_;
  void* out_;
  Range all_;
  const op::Reducer& reducer_;
  Count bytes_;
  bool inclusive_;
  bool is_sound_ = true;
};

/// Each rank sends its vector to all higher ranks, which takes a single latency.
Task direct_scan(Peers peers, const void* in, void* out, Count count, op::Reducer reducer,
                 bool inclusive) {
  const Count step = std::min(count, elements_in(bytes_per_scan_round(peers.size()), reducer));
  LowerVectors lower(peers, reducer, step);
  Batch batch(peers);
  for (Count done = 0; done < count; done += step) {
    const Range piece = Range{0, count}.slice(done, step);
    for (int higher = peers.size() - 1; higher > peers.rank(); --higher) {
      batch.send(higher, elements(in, piece, reducer));
    }
    for (int distance = 1; distance <= peers.rank(); ++distance) {
      batch.receive(peers.rank() - distance, lower.inbox(distance, piece.count));
    }
    co_await batch;
    lower.fold(element(in, done, reducer), element(out, done, reducer), piece.count, inclusive);
  }
}

/// Segments flow from rank to rank, so each rank sends the vector only once.
Task chain_scan(Peers peers, const void* in, void* out, Count count, op::Reducer reducer,
                bool inclusive) {
  const Count step = std::min(count, elements_in(segment_bytes, reducer));
  const Temporaries room(peers.pool(), reducer.type(), step, 2);
  Batch receiving(peers);
  Batch sending(peers);
  for (Count done = 0; done < count; done += step) {
    const Range segment{0, std::min(step, count - done)};
    const void* total = element(in, done, reducer);
    void* const result = element(out, done, reducer);
    if (peers.rank() > 0) {
      receiving.receive(peers.rank() - 1, elements(room[0], segment, reducer));
      co_await receiving;
      co_await sending;
      void* const total_home = inclusive ? result : room[1];
      reducer.combine(room[0], total, total_home, segment.count);
      total = total_home;
      if (!inclusive) copy_elements(room[0], result, segment, reducer);
    } else if (inclusive) {
      copy_elements(total, result, segment, reducer);
    }
    if (peers.rank() + 1 < peers.size()) {
      sending.send(peers.rank() + 1, elements(total, segment, reducer));
    }
  }
  co_await sending;
}

Task any_scan(Peers peers, const void* in, void* out, Count count, const op::Reducer& reducer,
              bool inclusive) {
  const Count bytes = count * reducer.type().size();
  if (bytes == 0) return {};
  const bool fits_board = peers.size() <= widest_flat_board && bytes <= most_scanned_on_board &&
                          bytes * (peers.size() - 1) <= most_scanned_on_board;
  switch (peers.choose(Family::scan, bytes, fits_board, &reducer.operation())) {
    case Algorithm::board: return on_board<BoardScan>(peers, in, out, count, reducer, inclusive);
    case Algorithm::chain: return chain_scan(peers, in, out, count, reducer, inclusive);
    case Algorithm::direct: return direct_scan(peers, in, out, count, reducer, inclusive);
    default: return doubling_scan(peers, in, out, count, reducer, inclusive);
  }
}

}  // namespace

Task scan(Peers peers, const void* in, void* out, Count count, const op::Reducer& reducer) {
  return any_scan(peers, in, out, count, reducer, true);
}

Task exscan(Peers peers, const void* in, void* out, Count count, const op::Reducer& reducer) {
  return any_scan(peers, in, out, count, reducer, false);
}

}  // namespace tutti::collective
