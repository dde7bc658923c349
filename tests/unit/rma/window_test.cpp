// Windows on the rig: on one node, on several, and on hosts whose ranks share no node, over
// networks with and without one-sided operations of their own.

#include <algorithm>
#include <numeric>
#include <random>

#include "datatype/constructors.hpp"
#include "unit/base/refusal.hpp"
#include "unit/rma/party.hpp"

namespace tutti::rma {
namespace {

// The model. All ranks draw the same steps, work out what each must give, and carry out their own.
// A window has a strip of cells for each origin, and then one in which all of them add.

constexpr Count strip = 20'000;

struct Step {
  enum Kind : std::uint8_t { put, get, add, fetch_and_add, swap, read, add_in_common, kinds };

  Kind kind;
  int origin;
  int target;
  Count first = 0;
  Ref<const Datatype> type;
  std::vector<int> cells;  ///< From `first` on.
  Cells operand;
  Cells expected;
  Cells result;
};

class Model {
 public:
  Model(const Party& party, unsigned seed)
      : party_(party), random_(seed), windows_(party.size, Cells((party.size + 1) * strip)) {}

  int below(Count limit) { return static_cast<int>(random_() % limit); }
  const Cells& window(int rank) const { return windows_[rank]; }

  /// Accumulates are ordered, so they may overlap within an epoch. Puts and gets may not.
  std::vector<Step> draw_epoch() {
    std::vector<Step> own;
    for (int origin = 0; origin < party_.size; ++origin) {
      for (int target = 0; target < party_.size; ++target) {
        const bool accumulates = below(2) == 0;
        for (int left = below(accumulates ? 5 : 2); left > 0; --left) {
          const int kind = accumulates ? Step::add + below(Step::kinds - Step::add) : below(2);
          Step step{static_cast<Step::Kind>(kind), origin, target};
          draw_place(step);
          apply(step);
          if (origin == party_.rank) own.push_back(std::move(step));
        }
      }
    }
    return own;
  }

 private:
  void draw_place(Step& step) {
    const int count = below(3) == 0 ? 1 : 1 + below(below(12) == 0 ? 9000 : 400);
    const int shape = below(4);
    for (int index = 0; index < count; ++index) {
      step.cells.push_back(shape < 2 ? index : 2 * index + (shape == 3 ? below(2) : 0));
    }
    if (shape == 3) std::ranges::reverse(step.cells);
    step.type = datatype::make_indexed_block(1, step.cells, *party_.cell);
    const int owner = step.kind == Step::add_in_common ? party_.size : step.origin;
    step.first = owner * strip + below(below(2) == 0 ? 4 : strip - 2 * count);
  }

  void apply(Step& step) {
    const bool writes = step.kind != Step::get && step.kind != Step::read;
    const bool replaces = step.kind == Step::put || step.kind == Step::swap;
    const bool fetches = !writes || step.kind == Step::swap || step.kind == Step::fetch_and_add;
    for (const int index : step.cells) {
      Cell& cell = windows_[step.target][step.first + index];
      if (fetches) step.expected.push_back(cell);
      if (writes) cell = (replaces ? 0 : cell) + step.operand.emplace_back(below(1000));
    }
    step.result.assign(step.expected.size(), -1);
  }

  const Party& party_;
  std::minstd_rand random_;
  std::vector<Cells> windows_;
};

void perform(const Party& party, Step& step, OperationRequest* request) {
  // The type goes at once, as a program may free it.
  const Ref<const Datatype> type = std::move(step.type);
  const Place place = party.place(step.target, step.first, 1, type.get());
  if (step.kind == Step::put) {
    party.window->put(SendBuffer::of(std::span(step.operand)), place, request);
  } else if (step.kind == Step::get) {
    party.window->get(ReceiveBuffer::of(std::span(step.result)), place, request);
  } else {
    const Builtin builtin = step.kind == Step::swap   ? Builtin::replace
                            : step.kind == Step::read ? Builtin::no_op
                                                      : Builtin::sum;
    party.update(builtin, step.operand, step.result, place, request);
  }
}

void run_under_locks(const Party& party, std::vector<Step>& steps, LockType type) {
  for (int target = 0; target < party.size; ++target) {
    party.window->lock(type, target, false);
    for (Step& step : steps) {
      if (step.target == target) perform(party, step, nullptr);
    }
    party.window->unlock(target);
  }
}

// Once an operation is complete here, its operand is spoilt and its result is checked.
void run_under_lock_all(const Party& party, std::vector<Step>& steps, bool with_requests) {
  party.window->lock_all(false);
  for (Step& step : steps) {
    const Ref<OperationRequest> request = party.window->make_request();
    perform(party, step, with_requests ? request.get() : nullptr);
    if (step.first % 2 == 0) continue;
    party.endpoint().wait(*request);
    if (!with_requests) party.window->flush(step.target, Completion::local);
    std::ranges::fill(step.operand, -7);
    EXPECT_EQ(step.result, step.expected);
  }
  party.window->unlock_all();
}

void run_epoch(const Party& party, std::vector<Step>& steps, int style) {
  Window& window = *party.window;
  if (style == 0) {
    window.fence(false, true);
    for (Step& step : steps) perform(party, step, nullptr);
    window.fence(true);
  } else if (style == 1) {
    window.post(party.everyone(), false);
    window.start(party.everyone(), false);
    for (Step& step : steps) perform(party, step, nullptr);
    window.complete();
    window.wait();
  } else {
    party.barrier();
    if (style < 4) run_under_locks(party, steps, static_cast<LockType>(style % 2));
    if (style >= 4) run_under_lock_all(party, steps, style == 4);
    party.barrier();
  }
}

TEST(Window, FollowsTheModel) {
  on_all_windows(4, 6 * strip, [](Party& party, unsigned seed) {
    Model model(party, seed);
    for (int epoch = 0; epoch < 6; ++epoch) {
      std::vector<Step> steps = model.draw_epoch();
      run_epoch(party, steps, model.below(6));
      for (const Step& step : steps) EXPECT_EQ(step.result, step.expected);
      const Cells& expected = model.window(party.rank);
      EXPECT_TRUE(std::equal(expected.begin(), expected.end(), party.memory.begin())) << epoch;
    }
  });
}

TEST(Window, AnExclusiveLockExcludesReadersAndWriters) {
  on_all_windows(6, 2, [](Party& party, unsigned /*seed*/) {
    for (int turn = 0; turn < 20; ++turn) {
      const bool writes = (turn + party.rank) % 2 == 0;
      party.window->lock(writes ? LockType::exclusive : LockType::shared, 1, false);
      const Cell seen = party.read(1, 0);
      if (writes) party.write(1, 0, seen + 1);
      party.endpoint().progress().test([] { return false; });
      EXPECT_EQ(party.read(1, 1), seen);
      if (writes) party.write(1, 1, seen + 1);
      party.window->unlock(1);
    }
    party.barrier();
    EXPECT_EQ(party.memory[0], party.rank == 1 ? 10 * party.size : 0);
  });
}

TEST(Window, ReadersThatPollLetAWriterIn) {
  on_all_windows(2, 1, [](Party& party, unsigned seed) {
    const bool writes = party.rank == static_cast<int>(seed % 4);
    for (Cell seen = 0; seen == 0;) {
      party.window->lock(writes ? LockType::exclusive : LockType::shared, 0, false);
      if (writes) party.write(0, 0, 7);
      seen = party.read(0, 0);
      party.window->unlock(0);
      EXPECT_TRUE(seen == 0 || seen == 7);
    }
  });
}

TEST(Window, LocksTakenInOrderDoNotDeadlock) {
  on_all_windows(2, 1, [](Party& party, unsigned /*seed*/) {
    for (int turn = 0; turn < 5; ++turn) {
      for (const int target : {0, 3}) party.window->lock(LockType::exclusive, target, false);
      for (const int target : {3, 0}) party.write(target, 0, party.read(target, 0) + 1);
      for (const int target : {3, 0}) party.window->unlock(target);
    }
    party.barrier();
    EXPECT_EQ(party.memory[0], party.rank % 3 == 0 ? 5 * party.size : 0);
  });
}

TEST(Window, MessagesGoOnlyToTheTargetsThatAreTouched) {
  const rig::Job job{.ranks = 64, .ranks_per_node = 1};
  const auto traffic = [&](int puts) {
    return on_window(job, Flavour::allocated, 100, [&](Party& party) {
      const int next = (party.rank + 1) % party.size;
      const Cell value = 5;
      party.window->lock_all(false);
      for (int index = 0; index < puts; ++index) {
        party.window->put(SendBuffer::raw(&value, sizeof value), party.place(next, index, 1));
      }
      party.window->unlock_all();
    });
  };
  // The lock, the puts and the unlock are one batch, which has one answer.
  EXPECT_EQ(traffic(100).messages - traffic(0).messages, 2 * job.ranks);
}

// Each rank stores in its own part just before a fence, and reads it just after one. Its
// neighbours, which may be fences ahead or behind, must neither see nor undo the wrong turn.
TEST(Window, NoOperationCrossesAFence) {
  const Body body = [](Party& party) {
    constexpr Count cells = 600;
    std::minstd_rand random(party.size);
    Window& window = *party.window;
    const int next = (party.rank + 1) % party.size;
    const int third = (party.rank + 2) % party.size;
    for (Cell turn = 1; turn <= 30; ++turn) {
      const Count count = random() % 2 == 0 ? 1 : cells;
      const Cells sent(count, -turn);
      Cells got(count);
      std::ranges::fill(party.memory, turn);
      for (auto fences = 1 + random() % 3; fences > 0; --fences) {
        // Ranks may disagree on MPI_MODE_NOPRECEDE.
        window.fence(fences > 1, (turn + party.rank) % 3 > 0);
      }
      window.put(SendBuffer::of(std::span(sent)), party.place(next, 0, count));
      window.get(ReceiveBuffer::of(std::span(got)), party.place(next, cells, count));
      window.fence(false);
      EXPECT_EQ(party.memory[count - 1], -turn);
      EXPECT_EQ(got, Cells(count, turn));
      window.get(ReceiveBuffer::of(std::span(got)), party.place(third, 0, count));
      window.fence(true);
      EXPECT_EQ(got, sent);
    }
  };
  on_all_windows(4, 1200, [&](Party& party, unsigned /*seed*/) { body(party); });
  for (int ranks = 2; ranks <= 7; ++ranks) {
    on_window({.ranks = ranks, .ranks_per_node = 1}, Flavour::created, 1200, body);
  }
  for (const int ranks : {2, 3, 16, 17}) on_window({.ranks = ranks}, Flavour::created, 1200, body);
}

TEST(Window, FewRanksSendOneBatchEachForAFence) {
  const rig::Job job{.ranks = 2, .ranks_per_node = 1};
  const auto traffic = [&](int epochs) {
    return on_window(job, Flavour::created, 1, [&](Party& party) {
      for (Cell value = 1; value <= epochs; ++value) {
        party.window->fence(false);
        party.window->put(SendBuffer::raw(&value, sizeof value), party.place(1 - party.rank, 0, 1));
        party.window->fence(true);
        EXPECT_EQ(party.memory[0], value);
      }
    });
  };
  EXPECT_EQ(traffic(10).messages - traffic(0).messages, 2 * 10 * job.ranks);
}

TEST(Window, AFenceReportsARefusal) {
  on_window({.ranks = 3, .ranks_per_node = 1}, Flavour::created, 1, [](Party& party) {
    const Cell value = 1;
    party.window->fence(false);
    party.window->put(SendBuffer::raw(&value, sizeof value),
                      party.place((party.rank + 1) % party.size, 3, 1));
    EXPECT_REFUSED(party.window->fence(true), rma_range, "was refused");
  });
}

TEST(Window, RanksThatCannotShareOrMapMemoryGetPrivateParts) {
  for (const rig::Sharing sharing : {rig::Sharing::denied, rig::Sharing::out_of_addresses}) {
    const rig::Job job{.ranks = 4, .ranks_per_node = 2, .sharing = sharing};
    on_window(job, Flavour::allocated, 4, [](Party& party) {
      party.window->lock_all(false);
      party.write(party.rank ^ 1, 0, party.rank);
      party.window->unlock_all();
      party.barrier();
      EXPECT_EQ(party.memory[0], party.rank ^ 1);
      EXPECT_EQ(party.window->shared_query(party.rank ^ 1).size, 0);
    });
  }
}

TEST(Window, TheNullProcessIsNeverALaterRanksOwnPart) {
  on_window({.ranks = 3}, Flavour::created, 4, [](Party& party) {
    EXPECT_EQ(party.window->shared_query(no_process).size > 0, party.rank == 0);
  });
}

TEST(Window, AFailureToAllocateReachesAllRanks) {
  rig::run({.ranks = 4, .ranks_per_node = 2, .sharing = rig::Sharing::out_of_memory},
           [](message::Endpoint& endpoint) {
             Party party(endpoint);
             EXPECT_REFUSED(party.open(Flavour::allocated, 1), no_mem, "rank 2 could not");
             EXPECT_REFUSED(party.open(Flavour::shared, 1), rma_shared, "ranks 0 and 2");
           });
  rig::run({.ranks = 3, .sharing = rig::Sharing::denied}, [](message::Endpoint& endpoint) {
    Party party(endpoint);
    EXPECT_REFUSED(party.open(Flavour::shared, 1), rma_shared, "the rig denies");
  });
}

TEST(Layouts, ASharedNodeIsSentOnce) {
  Ref<const Datatype> type = datatype::make_vector(2, 1, 3, *datatype::make_basic(Basic::byte));
  for (int depth = 0; depth < 24; ++depth) {
    const Ref<const Datatype> gap = datatype::make_basic(Basic::byte);
    const Offset extent = type->extent();
    type =
        datatype::make_struct(std::array{1, 1, 1}, std::array<Offset, 3>{0, extent + 1, extent + 3},
                              std::array{type.get(), gap.get(), type.get()});
  }
  const std::vector<Count> words = encode_layout(*type);
  EXPECT_LT(words.size(), 4000U);
  const Ref<const Datatype> copy = decode_layout(std::as_bytes(std::span(words)));
  for (Count position = 0; position < type->size(); position += 1'000'003) {
    EXPECT_EQ(run_at(ReceiveBuffer::of(nullptr, 1, *copy), position).data(),
              run_at(ReceiveBuffer::of(nullptr, 1, *type), position).data());
  }
}

}  // namespace
}  // namespace tutti::rma
