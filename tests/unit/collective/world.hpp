#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <vector>

#include "collective/call.hpp"
#include "collective/operations.hpp"
#include "collective/shortcuts.hpp"
#include "datatype/constructors.hpp"
#include "rig/cluster.hpp"
#include "rig/rig.hpp"

namespace tutti::collective {

using Word = std::uint64_t;
using Body = std::function<Task(Peers)>;
using Shortcut = std::function<bool(Channel&)>;

inline constexpr Word untouched = 0xdead'dead'dead'dead;

inline Word mix(Word left, Word right) {
  const Word product = (left * 0x9e37'79b9'7f4a'7c15 ^ right) * 0xbf58'476d'1ce4'e5b9;
  return product ^ product >> 29;
}

/// One rank's end of a communicator of the whole job.
class World {
 public:
  explicit World(message::Endpoint& rank_endpoint)
      : endpoint(rank_endpoint),
        rank(rig::rank_of(endpoint)),
        size(endpoint.platform().bootstrap.job().size),
        services(endpoint),
        channel(services, 4, group::Group::strided(rig::job_id, 0, size), rank) {
    channel.adopt_first_board();
    gapped->commit();
  }

  /// Calls take the three forms in turn, with a period that shares no factor with the tests' loops.
  void call(Kind kind, const Body& body, const Shortcut& shortcut = {}) {
    call_on(channel, kind, body, shortcut);
  }

  /// The blocking form. Most of the time, most ranks try the shortcut first.
  void run_on(Channel& target, Kind kind, const Body& body, const Shortcut& shortcut) {
    const bool tries = shortcut && shortcut::may_apply(target) && mix(rank, ++tries_) % 4 != 0;
    if (!tries || !shortcut(target)) run(target, kind, body);
  }

  void call_on(Channel& target, Kind kind, const Body& body, const Shortcut& shortcut = {}) {
    const int turn = calls_++ % 7;
    if (turn % 2 == 0) {
      run_on(target, kind, body, shortcut);
      return;
    }
    const Ref<CollectiveRequest> request =
        turn == 3 ? prepare(target, kind, body) : start(target, kind, body);
    if (request->persistent()) request->start();
    endpoint.wait(*request);
    EXPECT_EQ(request->status().error, ErrorClass::success) << request->failure();
  }

  /// Every root for little data, and a different one each time for more.
  std::vector<int> roots(Count words) {
    if (words > 1 || size > 17) return {static_cast<int>(mix(words, ++root_draws_) % size)};
    std::vector<int> all;
    for (int root = 0; root < size; ++root) all.push_back(root);
    return all;
  }

  message::Endpoint& endpoint;
  int rank;
  int size;
  Services services;
  Channel channel;
  Ref<datatype::Datatype> dense = datatype::make_basic(datatype::Basic::uint64);
  /// A word that lies between two gaps.
  Ref<datatype::Datatype> gapped = datatype::make_resized(
      *datatype::make_hindexed_block(1, std::vector<Count>{8}, *dense), 0, 3 * sizeof(Word));

 private:
  int calls_ = 0;
  Word root_draws_ = 0;
  Word tries_ = 0;
};

/// Words in one of the World's two layouts.
class Words {
 public:
  Words(const World& world, Count count, bool gapped)
      : type(gapped ? *world.gapped : *world.dense),
        count_(count),
        gapped_(gapped),
        memory_(static_cast<std::size_t>(count * (gapped ? 3 : 1) + 1), untouched) {}

  Word* origin() { return memory_.data(); }
  Word& operator[](Count index) { return memory_[gapped_ ? 3 * index + 1 : index]; }
  ReceiveBuffer part(Count first, Count count) {
    return ReceiveBuffer::of(displaced(origin(), first * type.extent()), count, type);
  }
  ReceiveBuffer all() { return part(0, count_); }

  template <class Value>
  Words& fill(Value value) {
    for (Count index = 0; index < count_; ++index) (*this)[index] = value(index);
    return *this;
  }

  /// Whether the words are `value(index)`, and all around them is untouched.
  template <class Value>
  bool holds(Value value) const {
    Words expected = *this;
    std::ranges::fill(expected.memory_, untouched);
    return expected.fill(value).memory_ == memory_;
  }

  const datatype::Datatype& type;

 private:
  Count count_;
  bool gapped_;
  std::vector<Word> memory_;
};

/// Word counts on both sides of the thresholds: a notice, a slot, a bypassing copy, a piece, the
/// choices of Tuning, a segment and the eager limit, a direct copy, a post, a board's arena.
inline constexpr std::array<Count, 24> word_counts{
    0,   1,    5,    6,    7,    32,   33,   38,   39,   255,   256,   512,
    513, 1024, 1025, 2047, 2048, 4095, 4097, 8192, 8193, 16385, 32769, 140001};

/// Each rank's host, in the arrangement numbered `seed`: blocks, round-robin, unequal blocks, or at
/// random. The hosts' numbers are in no order.
inline std::vector<int> arrange(int ranks, std::uint64_t seed) {
  const int width = 2 + static_cast<int>(mix(seed, 1) % 3);
  std::vector<int> hosts;
  for (int rank = 0, block = 0; rank < ranks; ++rank) {
    const int draw = static_cast<int>(mix(seed, rank + 2) % width);
    const std::array choices{rank / width, rank % width, block += draw == 0 ? 1 : 0, draw};
    hosts.push_back(choices[seed % choices.size()] * 7 % 19);
  }
  return hosts;
}

/// Runs `check(world, words)` with every algorithm of a family forced in turn, and with none. It
/// skips sizes where `words` times the ranks to the power of `growth` would take too long.
inline void sweep(Family family, int growth, const std::function<void(World&, Count)>& check) {
  std::vector<Algorithm> algorithms(algorithms_of(family).begin(), algorithms_of(family).end());
  algorithms.push_back(Algorithm::automatic);
  // Once more, to give each rank count another arrangement.
  if (family != Family::scan) algorithms.push_back(Algorithm::hierarchical);
  std::uint64_t seed = 0;
  for (const Algorithm algorithm : algorithms) {
    for (int ranks = 1; ranks <= 17; ++ranks) {
      rig::Job job{.ranks = ranks, .seed = ++seed};
      job.ranks_per_node = algorithm == Algorithm::board ? 0 : static_cast<int>(seed % 4);
      if (algorithm == Algorithm::hierarchical) {
        job.hosts = arrange(ranks, seed);
        job.hosts_share_memory = seed / 4 % 2 == 0;
      }
      job.direct_copy = static_cast<rig::DirectCopy>(seed % 3);
      job.settings.algorithms = fmt::format("{}={}", name_of(family), name_of(algorithm));
      SCOPED_TRACE(job.describe());
      const Count budget = (ranks <= 3 ? 430'000 : 100'000) / (growth == 2 ? ranks * ranks : ranks);
      rig::run(job, [&](message::Endpoint& endpoint) {
        World world(endpoint);
        for (const Count words : word_counts) {
          if (words <= budget) check(world, words);
        }
      });
      if (testing::Test::HasFailure()) return;
    }
  }
}

/// The same for one size that is too large for a sweep, in each arrangement of hosts.
inline void across_hosts(Family family, Count words,
                         const std::function<void(World&, Count)>& check) {
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    rig::Job job{.ranks = 7, .seed = seed, .hosts = arrange(7, seed)};
    job.hosts_share_memory = seed < 2;
    job.settings.algorithms = fmt::format("{}=hierarchical", name_of(family));
    SCOPED_TRACE(job.describe());
    rig::run(job, [&](message::Endpoint& endpoint) {
      World world(endpoint);
      check(world, words);
    });
  }
}

/// The same on one node whose ranks form trees, with and without seats, and for sizes on both sides
/// of the trees' limit.
inline void on_large_nodes(int growth, const std::function<void(World&, Count)>& check) {
  std::uint64_t seed = 0;
  for (const int ranks : {17, 18, 23, 31, 32, 33, 48, 63, 64, 65, 100, 128, 129, 192, 300, 513}) {
    rig::Job job{.ranks = ranks, .seed = ++seed};
    const int per_cache = 2 << seed / 3 % 4;
    for (int rank = 0; rank < ranks && seed % 3 != 0; ++rank) {
      const int cache = seed % 3 == 1 ? rank / per_cache : rank % (per_cache + 1);
      job.seats.push_back({cache / 4, cache});
    }
    SCOPED_TRACE(job.describe());
    const Count budget = 60'000 / (growth == 2 ? ranks * ranks / 8 : ranks);
    rig::run(job, [&](message::Endpoint& endpoint) {
      World world(endpoint);
      for (const Count words : {1, 2, 7, 32, 33, 300, 32 * ranks, 32 * ranks + 1, 3300}) {
        if (words <= budget) check(world, words);
      }
    });
    if (testing::Test::HasFailure()) return;
  }
}

/// The same for one size on about a thousand ranks, for the algorithms that are meant for so many.
inline void at_scale(Family family, std::initializer_list<Algorithm> algorithms, Count words,
                     const std::function<void(World&, Count)>& check) {
  for (const Algorithm algorithm : algorithms) {
    rig::Job job{.ranks = 997, .ranks_per_node = 4};
    job.settings.algorithms = fmt::format("{}={}", name_of(family), name_of(algorithm));
    SCOPED_TRACE(job.describe());
    rig::run(job, [&](message::Endpoint& endpoint) {
      World world(endpoint);
      check(world, words);
    });
  }
}

}  // namespace tutti::collective
