#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <utility>
#include <vector>

namespace tutti::sim {

/// The level at which a flow or a resource stops flows from growing.
struct Limit {
  double level;  ///< Not negative.
  std::uint32_t place;
};

/// For a heap with the lowest first.
inline constexpr auto is_higher = [](const Limit& first, const Limit& second) {
  return first.level > second.level;
};

/// Gives limits from the lowest up, while their levels rise.
///
/// Most of them rise several times, or cease to matter, before their turn comes. So they wait
/// unsorted in buckets of close levels, and only the lowest bucket is a heap.
class LimitQueue {
 public:
  /// Before `drain`.
  void add(Limit limit) { entries_.push_back({limit.level, limit.place, none}); }

  /// `level_of(place)` gives a limit's present level, or a negative one to drop it. `reach(limit)`
  /// is called for the lowest, and tells whether that is done with.
  template <class LevelOf, class Reach>
  void drain(LevelOf level_of, Reach reach) {
    if (entries_.empty()) return;
    if (entries_.size() > few) {
      fill_buckets();
    } else {
      fill_one_bucket();
    }
    for (std::size_t bucket = 0; bucket < buckets_.size(); ++bucket) {
      const auto requeue = [&](Index entry, double level) {
        if (const std::size_t later = bucket_of(level); later > bucket) {
          entries_[entry].level = level;
          entries_[entry].next = std::exchange(buckets_[later], entry);
        } else {
          heap_.push_back({level, entry});
          std::ranges::push_heap(heap_, is_higher);
        }
      };
      for (Index entry = buckets_[bucket]; entry != none;) {
        const Entry waiting = entries_[entry];
        const double level = level_of(waiting.place);
        if (level >= 0) requeue(entry, std::max(level, waiting.level));
        entry = waiting.next;
      }
      while (!heap_.empty()) {
        std::ranges::pop_heap(heap_, is_higher);
        const auto [known, entry] = heap_.back();
        heap_.pop_back();
        const Index place = entries_[entry].place;
        const double level = level_of(place);
        if (level < 0) continue;
        if (level > known * (1 + 1e-12)) {
          requeue(entry, level);
        } else if (!reach(Limit{known, place})) {
          requeue(entry, known);
        }
      }
    }
    entries_.clear();
  }

 private:
  using Index = std::uint32_t;
  static constexpr Index none = ~Index{0};
  static constexpr std::size_t few = 8;

  struct Entry {
    double level;  ///< When it came into its bucket.
    Index place, next;
  };

  /// The bits of a number grow as its logarithm.
  static std::uint64_t bits_of(double level) { return std::bit_cast<std::uint64_t>(level); }

  std::size_t bucket_of(double level) const {
    return std::min<std::size_t>((std::max(bits_of(level), lowest_) - lowest_) >> shift_,
                                 buckets_.size() - 1);
  }

  void fill_one_bucket() {
    buckets_.resize(1);
    buckets_[0] = 0;
    for (Index entry = 1; entry < entries_.size(); ++entry) entries_[entry - 1].next = entry;
  }

  void fill_buckets() {
    const auto [lowest, highest] = std::ranges::minmax(entries_, {}, &Entry::level);
    lowest_ = bits_of(lowest.level);
    buckets_.assign(1 + entries_.size() / 2, none);
    shift_ = std::bit_width(
        (std::max(bits_of(highest.level), bits_of(4 * lowest.level)) - lowest_) / buckets_.size());
    for (Index entry = 0; entry < entries_.size(); ++entry) {
      entries_[entry].next = std::exchange(buckets_[bucket_of(entries_[entry].level)], entry);
    }
  }

  std::vector<Entry> entries_;
  std::vector<Index> buckets_;  ///< The first entry of each.
  std::vector<Limit> heap_;     ///< Its places are those of entries.
  std::uint64_t lowest_ = 0;
  int shift_ = 0;
};

}  // namespace tutti::sim
