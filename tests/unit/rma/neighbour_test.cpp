// Windows on the private memory of ranks that share a node.

#include <numeric>
#include <random>

#include "datatype/constructors.hpp"
#include "rma/runs.hpp"
#include "rma/window_area.hpp"
#include "unit/base/refusal.hpp"
#include "unit/rma/party.hpp"

namespace tutti::rma {
namespace {

/// Lets the others run, and does not poll.
void compute(const Party& party) {
  party.endpoint().platform().waiting.give_way(party.endpoint().peers().own_presence(), 1);
}

Extent extent_of(std::span<Cell> cells) {
  return {reinterpret_cast<std::byte*>(cells.data()), Count{sizeof(Cell)} * std::ssize(cells),
          sizeof(Cell)};
}

TEST(Neighbours, OperationsFinishWhileTheTargetComputes) {
  constexpr Count cells = 9000;
  for (unsigned seed = 1; seed <= 24; ++seed) {
    const Flavour flavour = seed % 2 == 0 ? Flavour::created : Flavour::dynamic;
    int finished = 0;
    const Body body = [&](Party& party) {
      if (party.rank == 0) {
        while (finished < party.size - 1) compute(party);
        EXPECT_EQ(party.memory[1], party.size - 1);
        EXPECT_EQ(party.memory[cells - 1], 2 * (party.size - 1));
        return;
      }
      const Ref<const Datatype> odd = datatype::make_vector(cells / 2 - 1, 1, 2, *party.cell);
      const Cells twos(cells / 2 - 1, 2);
      Cells got(cells);
      party.window->lock(LockType::exclusive, 0, false);
      party.write(0, 1, party.read(0, 1) + 1);
      party.window->unlock(0);
      party.window->lock_all(false);
      party.update(Builtin::sum, twos, {}, party.place(0, 3, 1, odd.get()));
      party.update(Builtin::no_op, {}, got, party.place(0, 0, cells));
      party.window->unlock_all();
      EXPECT_GE(got[cells - 1], 2);
      EXPECT_EQ(got[cells - 2], 0);
      ++finished;
    };
    on_window({.ranks = 4, .seed = seed}, flavour, cells, body, static_cast<Heap>(seed / 2 % 3));
  }
}

// The target comes and goes, so the updates take both ways. It updates the cells itself too.
TEST(Neighbours, UpdatesStayAtomicAndInOrderWhoeverCarriesThemOut) {
  constexpr Cell turns = 60;
  constexpr Count common = 2500;
  for (unsigned seed = 1; seed <= 12; ++seed) {
    const rig::Job job{.ranks = 6, .ranks_per_node = seed % 2 == 0 ? 6 : 4, .seed = seed};
    on_window(job, Flavour::created, common + 6, [](Party& party) {
      std::minstd_rand random(party.rank + 1);
      const Cells ones(common, 1);
      Cells before(turns, -1);
      party.window->lock_all(false);
      for (Cell turn = 0; turn < turns; ++turn) {
        const Cell next = turn + 1;
        party.update(Builtin::sum, ones, {}, party.place(0, 0, common));
        party.update(Builtin::replace, {&next, 1}, {&before[turn], 1},
                     party.place(0, common + party.rank, 1));
        if (random() % 4 == 0) party.window->flush(0, Completion::remote);
        for (auto steps = party.rank == 0 ? random() % 400 : 0; steps > 0; --steps) compute(party);
      }
      party.window->unlock_all();
      party.barrier();
      Cells expected(turns);
      std::iota(expected.begin(), expected.end(), 0);
      EXPECT_EQ(before, expected);
      EXPECT_EQ(std::ranges::count(party.memory.first(common), turns * party.size),
                party.rank == 0 ? common : 0);
    });
  }
}

// Long data goes both ways, and so in crates, which each pair of ranks passes back and forth.
TEST(Neighbours, RanksThatExchangeLongDataGetTheirOwn) {
  constexpr Count cells = 12'000;
  for (unsigned seed = 1; seed <= 8; ++seed) {
    on_window({.ranks = 4, .seed = seed}, Flavour::created, 5 * cells, [](Party& party) {
      for (Cell turn = 1; turn <= 10; ++turn) {
        const Count count = cells * turn * turn / 100;
        const Cells sent(count, 10 * turn + party.rank);
        std::vector<Cells> got(party.size, Cells(count));
        std::ranges::fill(party.memory.last(cells), -10 * turn - party.rank);
        party.window->fence(false, true);
        for (int rank = 0; rank < party.size; ++rank) {
          party.window->put(SendBuffer::of(std::span(sent)),
                            party.place(rank, party.rank * cells, count));
          party.window->get(ReceiveBuffer::of(std::span(got[rank])),
                            party.place(rank, 4 * cells, count));
        }
        party.window->fence(true);
        for (int rank = 0; rank < party.size; ++rank) {
          EXPECT_EQ(std::ranges::count(party.memory.subspan(rank * cells, count), 10 * turn + rank),
                    count);
          EXPECT_EQ(std::ranges::count(got[rank], -10 * turn - rank), count);
        }
      }
    });
  }
}

TEST(Neighbours, WhatTheKernelRefusesIsLeftToTheTarget) {
  constexpr Count cells = 5000;
  for (unsigned seed = 1; seed <= 30; ++seed) {
    const rig::Job job{.ranks = 3, .seed = seed, .direct_copy = rig::DirectCopy::fails_at_random};
    on_window(job, Flavour::created, cells, [](Party& party) {
      const int next = (party.rank + 1) % party.size;
      party.window->lock_all(false);
      for (Cell turn = 1; turn <= 12; ++turn) {
        const Count count = turn % 3 == 0 ? cells : turn;
        const Cells sent(count, turn);
        Cells got(count);
        party.window->put(SendBuffer::of(std::span(sent)), party.place(next, 0, count));
        party.window->flush(next, Completion::remote);
        party.window->get(ReceiveBuffer::of(std::span(got)), party.place(next, 0, count));
        party.window->flush(next, Completion::local);
        EXPECT_EQ(got, sent);
        for (int steps = party.rank == 0 ? 1000 : 0; steps > 0; --steps) compute(party);
      }
      party.window->unlock_all();
    });
  }
}

// There are more targets than buffers, more origins than a mailbox holds, and more operations than
// may be under way.
TEST(Neighbours, AllFloodAll) {
  constexpr Count each = 300;
  for (const int ranks : {16, 20}) {
    on_window({.ranks = ranks}, Flavour::created, each * ranks, [](Party& party) {
      for (const Count count : {Count{1}, each, Count{2}}) {
        const Cell value = count + party.rank;
        party.window->fence(false, true);
        for (Count index = 0; index < count * party.size; ++index) {
          const int target = static_cast<int>(index % party.size);
          party.window->put(SendBuffer::raw(&value, sizeof value),
                            party.place(target, party.rank * each + index / party.size, 1));
        }
        party.window->fence(true);
        for (int origin = 0; origin < party.size; ++origin) {
          EXPECT_EQ(std::ranges::count(party.memory.subspan(origin * each, count), count + origin),
                    count);
        }
      }
    });
  }
}

TEST(Neighbours, ThereIsNoLimitToTheWindows) {
  int finished = 0;
  on_window({.ranks = 3}, Flavour::created, 1, [&](Party& party) {
    Cells cells(2 * WindowArea::listing_count);
    std::vector<Ref<Window>> windows;
    for (Cell& cell : cells) {
      windows.push_back(party.make_window(Flavour::created, extent_of({&cell, 1})));
    }
    if (party.rank == 0) {
      while (finished < party.size - 1) compute(party);
      EXPECT_EQ(cells, Cells(cells.size(), party.size - 1));
    } else {
      for (const Ref<Window>& window : windows) {
        const Ref<Window> first = std::exchange(party.window, window);
        window->lock(LockType::exclusive, 0, false);
        party.write(0, 0, party.read(0, 0) + 1);
        window->unlock(0);
        party.window = first;
      }
      ++finished;
    }
    for (const Ref<Window>& window : windows) window->free();
  });
}

TEST(Neighbours, AnOriginFollowsAttachAndDetach) {
  Cells blocks(64);
  std::vector<bool> is_attached(blocks.size());
  on_window({.ranks = 2}, Flavour::dynamic, 1, [&](Party& party) {
    std::minstd_rand random(1);
    party.window->lock_all(false);
    for (Cell turn = 1; turn <= 40; ++turn) {
      for (auto left = random() % (turn % 2 == 0 ? 5 : 200); party.rank == 0 && left > 0; --left) {
        const auto index = random() % blocks.size();
        is_attached[index] ? party.window->detach(&blocks[index])
                           : party.window->attach(&blocks[index], sizeof(Cell));
        is_attached[index].flip();
      }
      party.barrier();
      for (std::size_t index = 0; party.rank == 1 && index < blocks.size(); ++index) {
        const Place place{0, std::bit_cast<Offset>(&blocks[index]), 1, *party.cell};
        const auto put = [&] { party.window->put(SendBuffer::raw(&turn, sizeof turn), place); };
        if (is_attached[index]) {
          put();
        } else {
          EXPECT_REFUSED(put(), rma_range, "has not attached");
        }
        party.window->flush(0, Completion::remote);
        EXPECT_EQ(blocks[index] == turn, is_attached[index]);
      }
      party.barrier();
    }
    party.window->unlock_all();
  });
}

TEST(Runs, AListHasTheBytesThatPackingGives) {
  std::minstd_rand random(1);
  const auto below = [&](Count limit) { return static_cast<Count>(random() % limit); };
  std::vector<std::byte> memory(mebibyte);
  for (std::byte& byte : memory) byte = static_cast<std::byte>(random());
  for (int round = 0; round < 500; ++round) {
    const Ref<const Datatype> letter = datatype::make_basic(Basic::byte);
    Ref<const Datatype> type = datatype::make_vector(2 + below(4), 1 + below(16), 20, *letter);
    for (Count depth = below(3); depth > 0; --depth) {
      const Count kind = below(3);
      if (kind == 0) type = datatype::make_vector(3, 1 + below(2), -3, *type);
      if (kind == 1) type = datatype::make_indexed_block(1, std::array{5, 0, 2, 9}, *type);
      if (kind == 2) {
        type = datatype::make_struct(std::array{3, 2}, std::array<Offset, 2>{-7, 0},
                                     std::array{letter.get(), type.get()});
      }
    }
    const auto whole = ReceiveBuffer::of(&memory[memory.size() / 2], 3, *type);
    const Count first = below(whole.bytes);
    const ReceiveBuffer part = whole.window(first, 1 + below(whole.bytes - first));
    std::array<Runs, 100> list{};
    const Count room = 32 + below(2000);
    const ListedRuns listed = list_runs(part, list.data(), room, 2);
    ASSERT_GT(listed.bytes, 0);
    ASSERT_LE(listed.entries * Count{sizeof(Runs)} + 2 * listed.bytes, room);
    std::vector<std::byte> gathered(listed.bytes);
    std::vector<std::byte> packed(listed.bytes);
    gather_runs(std::span(list).first(listed.entries), gathered.data());
    datatype::pack(part.window(0, listed.bytes), packed.data());
    EXPECT_EQ(gathered, packed);
  }
}

TEST(Runs, AnIndexedTypeKeepsItsAddressesHoweverFarApartTheyLie) {
  const Ref<const Datatype> word = datatype::make_contiguous(8, *datatype::make_basic(Basic::byte));
  // The type spans far less than 2 GiB, just less, just more, and far more.
  for (const int step : {2, 6'700'000, 6'720'000, 50'000'000}) {
    std::vector<int> places;
    for (int index = 0; index < 41; ++index) places.push_back((index * 17 + 40) % 41 * step);
    const Ref<const Datatype> type = datatype::make_indexed_block(1, places, *word);
    std::byte start{};
    std::array<Runs, 50> list{};
    const ListedRuns listed =
        list_runs(ReceiveBuffer::of(&start, 1, *type), list.data(), sizeof list, 1);
    std::vector<int> found;
    for_each_entry(std::span(list).first(listed.entries), [&](const Runs& runs) {
      EXPECT_TRUE(runs.is_indexed());
      runs.for_each_address([&](Offset address) {
        found.push_back(static_cast<int>((address - address_of(&start)) / word->size()));
      });
    });
    EXPECT_EQ(found, places);
  }
}

}  // namespace
}  // namespace tutti::rma
