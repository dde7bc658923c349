#include <bit>
#include <map>
#include <numeric>

#include "collective/estimate.hpp"
#include "unit/collective/world.hpp"

namespace tutti::collective {
namespace {

using enum Algorithm;
using Combine = Word (*)(Word, Word);

/// Composes maps x -> a x + b on 32 bits: associative, but not commutative.
Word compose(Word left, Word right) {
  const Word factor = (left >> 32) * (right >> 32);
  return factor << 32 | static_cast<std::uint32_t>((left >> 32) * right + left);
}

Word add_doubles(Word left, Word right) {
  return std::bit_cast<Word>(std::bit_cast<double>(left) + std::bit_cast<double>(right));
}

/// An odd factor for `compose`, and as a double anything from 1 to 2^16 of either sign.
Word operand(int rank, Count index) {
  return (mix(rank + 1, index) & 0x80ff'ffff'ffff'ffff) | 0x4000'0001'0000'0000;
}

/// The brackets that the manual promises, written without ReductionTree. Uses up `level`.
Word bracketed(Combine combine, std::vector<Word>& level) {
  const std::size_t leaves = std::bit_floor(level.size());
  const std::size_t pairs = level.size() - leaves;
  for (std::size_t at = 0; at < leaves; ++at) {
    level[at] = at < pairs ? combine(level[2 * at], level[2 * at + 1]) : level[at + pairs];
  }
  for (std::size_t width = leaves / 2; width > 0; width /= 2) {
    for (std::size_t at = 0; at < width; ++at)
      level[at] = combine(level[2 * at], level[2 * at + 1]);
  }
  return level[0];
}

/// The results of a reduction that first combines the ranks of each set, and then the sets.
class Results {
 public:
  using Sets = std::vector<std::vector<int>>;

  Results(Combine combine, const Sets& sets) {
    static std::map<std::pair<Combine, Sets>, std::vector<Word>> known;
    entry_ = &*known.try_emplace({combine, sets}).first;
  }
  /// Of the first ranks, as one set.
  Results(Combine combine, int ranks) : Results(combine, one_set(ranks)) {}

  Word operator()(Count index) const {
    std::vector<Word>& results = entry_->second;
    while (std::cmp_less_equal(results.size(), index)) {
      results.push_back(compute(static_cast<Count>(results.size())));
    }
    return results[static_cast<std::size_t>(index)];
  }

 private:
  static Sets one_set(int ranks) {
    Sets sets(1, std::vector<int>(ranks));
    std::iota(sets[0].begin(), sets[0].end(), 0);
    return sets;
  }

  Word compute(Count index) const {
    static std::vector<Word> of_sets;
    static std::vector<Word> of_ranks;
    const auto& [combine, sets] = entry_->first;
    of_sets.clear();
    for (const std::vector<int>& ranks : sets) {
      of_ranks.clear();
      for (const int rank : ranks) of_ranks.push_back(operand(rank, index));
      of_sets.push_back(bracketed(combine, of_ranks));
    }
    return bracketed(combine, of_sets);
  }

  std::pair<const std::pair<Combine, Sets>, std::vector<Word>>* entry_;
};

void call_on_words(op::UserFunction user, const void* in, void* inout, Count count,
                   const datatype::Datatype& type) {
  for (Count index = 0; index < count; ++index) {
    const Offset at = type.true_lower_bound() + index * type.extent();
    Word& right = *static_cast<Word*>(displaced(inout, at));
    right = reinterpret_cast<Combine>(user)(*static_cast<const Word*>(displaced(in, at)), right);
  }
}

/// One way to call a reduction. `mix` is not even associative, so it shows the brackets. The last
/// four add doubles, which is commutative: two as MPI_SUM, and two as a user's operation.
struct Variant {
  static constexpr int count = 8;

  Variant(const World& world, int number, Combine user)
      : in_place(number % 2 == 1),
        gapped(number / 2 % 2 == 1),
        combine(number >= 4 ? add_doubles : user),
        operation(number / 2 == 2 ? op::make_builtin(op::Builtin::sum)
                                  : op::make_user(reinterpret_cast<op::UserFunction>(combine),
                                                  call_on_words, number >= 4)),
        type(number / 2 == 2 ? datatype::make_basic(datatype::Basic::c_double)
             : gapped        ? world.gapped
                             : world.dense),
        reducer(*operation, *type) {}

  bool in_place;
  bool gapped;
  Combine combine;
  Ref<op::Operation> operation;
  Ref<datatype::Datatype> type;
  op::Reducer reducer;
};

/// Long enough for all ranks of a host to drive the network, and in no sweep.
constexpr Count long_vector = 9001;

/// All variants for little data and for `long_vector`. Otherwise one, by the size and the ranks.
std::vector<Variant> variants(const World& world, Count words, Combine user = mix) {
  std::vector<Variant> chosen;
  for (int number = 0; number < Variant::count; ++number) {
    const bool all = words * world.size < 100 || words == long_vector;
    if (all || std::cmp_equal(mix(words, world.size) % Variant::count, number))
      chosen.emplace_back(world, number, user);
  }
  return chosen;
}

/// Only a commutative operation may go by hosts, and then it does so for every size, root and form.
Results expected(World& world, Family family, const Variant& variant) {
  const Problem smallest{family, world.size, 1, world.channel.layout(), true};
  if (!variant.operation->commutative() || world.services.tuning.choose(smallest) != hierarchical) {
    return {variant.combine, world.size};
  }
  Results::Sets hosts;
  std::map<int, std::size_t> numbers;
  for (int rank = 0; rank < world.size; ++rank) {
    const int id = world.endpoint.platform().bootstrap.host_of({rig::job_id, rank});
    if (numbers.try_emplace(id, hosts.size()).second) hosts.emplace_back();
    hosts[numbers[id]].push_back(rank);
  }
  return {variant.combine, hosts};
}

/// A rank's operand, and room for a result of `out_words`.
struct Vectors {
  Vectors(const World& world, const Variant& variant, Count words, Count out_words, bool in_place)
      : in(world, in_place ? 0 : words, variant.gapped),
        out(world, in_place ? words : out_words, variant.gapped),
        source(
            (in_place ? out : in).fill([&](Count at) { return operand(world.rank, at); }).origin()),
        rank(world.rank) {}
  Vectors(const Vectors&) = delete;
  Vectors& operator=(const Vectors&) = delete;
  ~Vectors() {
    EXPECT_TRUE(in.holds([&](Count at) { return operand(rank, at); })) << "the input was written";
  }

  Words in;
  Words out;
  const void* source;
  int rank;
};

void check_reduce(World& world, Count words) {
  for (const Variant& variant : variants(world, words)) {
    for (const int root : world.roots(words)) {
      const bool is_root = world.rank == root;
      Vectors vectors(world, variant, words, is_root ? words : 0, is_root && variant.in_place);
      void* const out = is_root ? vectors.out.origin() : nullptr;
      world.call(
          Kind::reduce,
          [&](Peers peers) {
            return reduce(peers, vectors.source, out, words, variant.reducer, root);
          },
          [&](Channel& channel) {
            return shortcut::reduce(channel, vectors.source, out, words, variant.reducer, root);
          });
      EXPECT_TRUE(!is_root || vectors.out.holds(expected(world, Family::reduce, variant)))
          << words << " words to " << root;
    }
  }
}

void check_allreduce(World& world, Count words) {
  for (const Variant& variant : variants(world, words)) {
    Vectors vectors(world, variant, words, words, variant.in_place);
    world.call(
        Kind::allreduce,
        [&](Peers peers) {
          return allreduce(peers, vectors.source, vectors.out.origin(), words, variant.reducer);
        },
        [&](Channel& channel) {
          return shortcut::allreduce(channel, vectors.source, vectors.out.origin(), words,
                                     variant.reducer);
        });
    EXPECT_TRUE(vectors.out.holds(expected(world, Family::allreduce, variant))) << words;
  }
}

void check_reduce_scatter(World& world, Count words) {
  for (const bool ragged : {false, true}) {
    std::vector<Count> counts;
    Count total = 0;
    Count first = 0;
    for (int rank = 0; rank < world.size; ++rank) {
      if (rank == world.rank) first = total;
      total += counts.emplace_back(ragged ? words * ((rank + 1) % 3) / 2 : words);
    }
    const Count own = counts[world.rank];
    for (const Variant& variant : variants(world, words)) {
      Vectors vectors(world, variant, total, own, variant.in_place);
      void* out = vectors.out.origin();
      world.call(Kind::reduce_scatter, [&](Peers peers) {
        return ragged ? reduce_scatter(peers, vectors.source, out, counts, variant.reducer)
                      : reduce_scatter_block(peers, vectors.source, out, words, variant.reducer);
      });
      const Results results = expected(world, Family::reduce_scatter, variant);
      EXPECT_TRUE(vectors.out.holds([&](Count at) {
        return at < own ? results(first + at) : operand(world.rank, at);
      })) << words;
    }
  }
}

void call_scan(World& world, bool inclusive, Vectors& vectors, Count words,
               const Variant& variant) {
  const Kind kind = inclusive ? Kind::scan : Kind::exscan;
  void* const out = vectors.out.origin();
  world.call(
      kind,
      [&](Peers peers) {
        return (inclusive ? scan : exscan)(peers, vectors.source, out, words, variant.reducer);
      },
      [&](Channel& channel) {
        return shortcut::scan(channel, vectors.source, out, words, variant.reducer, kind);
      });
}

void check_scans(World& world, Count words) {
  for (const Variant& variant : variants(world, words, compose)) {
    if (variant.combine != compose) continue;
    for (const bool inclusive : {true, false}) {
      Vectors vectors(world, variant, words, words, variant.in_place);
      call_scan(world, inclusive, vectors, words, variant);
      const int ranks = world.rank + (inclusive ? 1 : 0);
      const Results results(compose, ranks);
      EXPECT_TRUE(vectors.out.holds([&](Count at) {
        if (ranks > 0) return results(at);
        return variant.in_place ? operand(0, at) : untouched;
      })) << words;
    }
  }
}

TEST(Reduce, SetsTheSameBracketsForEveryRootAndAlgorithm) {
  sweep(Family::reduce, 1, check_reduce);
  on_large_nodes(1, check_reduce);
  at_scale(Family::reduce, {tree, halving}, 600, check_reduce);
}

TEST(Allreduce, SetsTheSameBracketsOnEveryRankAndAlgorithm) {
  sweep(Family::allreduce, 1, check_allreduce);
  on_large_nodes(1, check_allreduce);
  at_scale(Family::allreduce, {doubling, halving, hierarchical}, 600, check_allreduce);
  across_hosts(Family::allreduce, long_vector, check_allreduce);
}

TEST(ReduceScatter, SetsTheSameBracketsForEveryBlock) {
  sweep(Family::reduce_scatter, 2, check_reduce_scatter);
  at_scale(Family::reduce_scatter, {halving}, 1, check_reduce_scatter);
}

TEST(Scan, CombinesInRankOrder) {
  sweep(Family::scan, 1, check_scans);
  at_scale(Family::scan, {doubling, chain}, 2, check_scans);
}

// The choice among these may follow from a measurement, or from the boards that are left.
TEST(Scan, SetsTheSameBracketsDirectlyByDoublingAndOnABoard) {
  const auto results_of = [](std::string_view algorithm, int ranks, Count words) {
    std::vector<std::vector<Word>> results(ranks);
    rig::Job job{.ranks = ranks, .ranks_per_node = algorithm == "board" ? 0 : 3};
    job.settings.algorithms = fmt::format("scan={}", algorithm);
    rig::run(job, [&](message::Endpoint& endpoint) {
      World world(endpoint);
      for (const Variant& variant : variants(world, words)) {
        for (const bool inclusive : {true, false}) {
          Vectors vectors(world, variant, words, words, variant.in_place);
          call_scan(world, inclusive, vectors, words, variant);
          for (Count at = 0; at < words; ++at) results[world.rank].push_back(vectors.out[at]);
        }
      }
    });
    return results;
  };
  for (int ranks = 1; ranks <= 35; ++ranks) {
    EXPECT_TRUE(results_of("direct", ranks, 2) == results_of("doubling", ranks, 2)) << ranks;
    EXPECT_TRUE(results_of("board", ranks, 2) == results_of("doubling", ranks, 2)) << ranks;
  }
  const Count two_rounds = bytes_per_scan_round(3) / Count{sizeof(Word)} + 5;
  EXPECT_TRUE(results_of("direct", 3, two_rounds) == results_of("doubling", 3, two_rounds));
}

TEST(Allreduce, TakesElementsTooLargeForABoard) {
  rig::run({.ranks = 3}, [](message::Endpoint& endpoint) {
    World world(endpoint);
    constexpr Count words = 40'000;
    const Variant sum(world, 4, mix);
    const Ref<datatype::Datatype> whole = datatype::make_contiguous(words, *sum.type);
    whole->commit();
    Vectors vectors(world, sum, words, words, false);
    world.call(Kind::allreduce, [&](Peers peers) {
      return allreduce(peers, vectors.source, vectors.out.origin(), 1, {*sum.operation, *whole});
    });
    EXPECT_TRUE(vectors.out.holds(Results(add_doubles, 3)));
  });
}

}  // namespace
}  // namespace tutti::collective
