// What holds for windows on a network that has one-sided operations of its own.

#include <numeric>
#include <random>

#include "datatype/constructors.hpp"
#include "unit/base/refusal.hpp"
#include "unit/rma/party.hpp"

namespace tutti::rma {
namespace {

using rig::RemoteAccess;

/// Created and allocated windows, with one and with two ranks on each host.
void on_exported_windows(int ranks, unsigned seeds, Count cells, const Body& body,
                         RemoteAccess access = RemoteAccess::complete) {
  for (unsigned seed = 0; seed < seeds; ++seed) {
    const rig::Job job{.ranks = ranks,
                       .ranks_per_node = 1 + static_cast<int>(seed % 2),
                       .seed = seed,
                       .remote_access = access};
    on_window(job, seed / 2 % 2 == 0 ? Flavour::created : Flavour::allocated, cells, body);
  }
}

/// Lets the other ranks run, and makes no call of the library.
template <class Done>
void compute_until(const Party& party, Done done) {
  message::Endpoint& endpoint = party.endpoint();
  for (int turn = 0; turn < 100'000 && !done(); ++turn) {
    endpoint.platform().waiting.give_way(endpoint.peers().own_presence(), 1);
  }
  EXPECT_TRUE(done());
}

Cell swap_if_equal(const Party& party, const Place& place, Cell expected, Cell value) {
  std::array operand{value, expected};
  Cell before = -1;
  const auto fetched = ReceiveBuffer::raw(&before, sizeof before);
  party.window->accumulate(SendBuffer::raw(operand.data(), sizeof operand), &fetched, place,
                           Update(Recipe::of_comparison(place.type), nullptr), nullptr);
  operand.fill(-1);  // It is the library's own, and gone when the call returns.
  party.window->flush(place.rank, Completion::local);
  return before;
}

TEST(ExportedWindow, TheTargetNeverPolls) {
  constexpr int origins = 4;
  constexpr Count long_run = 5000;
  int finished = 0;
  on_exported_windows(origins + 1, 8, 3 + 2 * long_run, [&](Party& party) {
    Window& window = *party.window;
    if (party.rank == 0) {
      party.endpoint().flush();
      compute_until(party, [&] { return finished == origins; });
      finished = 0;
      EXPECT_EQ(party.memory[0], origins);
      EXPECT_EQ(party.memory[1], origins);
      EXPECT_EQ(party.memory[2 + long_run], 2 * origins);
      return;
    }
    Cells sent(long_run, party.rank);
    Cells got(long_run);
    window.lock(LockType::exclusive, 0, false);
    party.write(0, 0, party.read(0, 0) + 1);
    window.put(SendBuffer::of(std::span(sent)), party.place(0, 3 + long_run, long_run));
    window.flush(0, Completion::remote);
    const Ref<OperationRequest> request = window.make_request();
    window.get(ReceiveBuffer::of(std::span(got)), party.place(0, 3 + long_run, long_run),
               request.get());
    party.endpoint().wait(*request);
    EXPECT_EQ(got, sent);
    window.unlock(0);

    window.lock_all(false);
    for (Cell seen = 0, guess = -1; seen != guess;) {
      guess = seen;
      seen = swap_if_equal(party, party.place(0, 1, 1), guess, guess + 1);
    }
    const Cells ones(long_run, 1);
    party.update(Builtin::sum, ones, {}, party.place(0, 3, long_run));
    party.update(Builtin::sum, ones, got, party.place(0, 3, long_run));
    window.unlock_all();
    EXPECT_GE(std::ranges::min(got), 1);
    ++finished;
  });
}

// The 32-bit counters on both sides would stretch an AtomicZone over the 64-bit one, and the other
// way round.
TEST(ExportedWindow, EveryRankUpdatesAnElementInTheSameWay) {
  constexpr int turns = 30;
  const Body body = [](Party& party) {
    const Ref<op::Operation> sum = op::make_builtin(Builtin::sum, op::InstructionSet::baseline);
    const std::array<Ref<const Datatype>, 4> types{party.cell, datatype::make_basic(Basic::uint32),
                                                   datatype::make_basic(Basic::unsigned_long),
                                                   party.cell};
    const std::array<Count, 4> cells{0, 1, 2, 2};
    const Cell one = 1;
    party.window->lock_all(false);
    for (int turn = 0; turn < 4 * turns; ++turn) {
      const Datatype& type = *types[turn % 4];
      const Place place = party.place(0, cells[turn % 4], 1, &type);
      if (!party.window->try_update_element(&one, nullptr, place, *sum)) {
        party.window->accumulate(SendBuffer::raw(&one, type.size()), nullptr, place,
                                 Update(Recipe::of(*sum, type, "type"), sum.get()), nullptr);
      }
      party.endpoint().progress().test([] { return false; });
    }
    party.window->unlock_all();
    party.barrier();
    const Cell total = party.rank == 0 ? turns * party.size : 0;
    EXPECT_EQ(Cells(party.memory.begin(), party.memory.end()), (Cells{total, total, 2 * total}));
  };
  on_exported_windows(4, 8, 3, body);
  on_exported_windows(4, 8, 3, body, RemoteAccess::no_int64_product);
}

TEST(ExportedWindow, EveryOperationGivesWhatTheProcessorWould) {
  on_exported_windows(2, 1, 64, [](Party& party) {
    if (party.rank != 0) return;
    std::minstd_rand random(1);
    party.window->lock_all(false);
    for (std::size_t row = 0; row < datatype::basic_count; ++row) {
      const Ref<const Datatype> type = datatype::make_basic(static_cast<Basic>(row));
      if (type->size() != type->extent() || type->size() > 8) continue;
      for (int index = 0; index <= static_cast<int>(Builtin::lxor); ++index) {
        const Ref<op::Operation> operation = op::make_builtin(static_cast<Builtin>(index));
        const op::Kernel kernel = operation->kernel(static_cast<Basic>(row));
        if (kernel == nullptr) continue;
        // Of both signs and often zero, and as floating-point numbers never NaN.
        std::array<Cells, 2> values{Cells(64), Cells(64)};
        for (Cells& cells : values) {
          for (std::byte& byte : std::as_writable_bytes(std::span(cells))) {
            byte = static_cast<std::byte>(random() % 2 == 0 ? 0 : random() & 0xb7);
          }
        }
        auto& [target, operand] = values;
        const Place place = party.place(1, 0, 64 * Count{sizeof(Cell)} / type->size(), type.get());
        party.window->put(SendBuffer::of(std::span(target)), place);
        party.window->flush(1, Completion::remote);
        Cells result(64);
        party.update(*operation->builtin(), operand, {}, place);
        party.update(Builtin::no_op, {}, result, place);
        party.window->flush(1, Completion::local);
        kernel(operand.data(), target.data(), target.data(), place.count);
        EXPECT_EQ(result, target) << operation->name() << " " << type->description();
      }
    }
    party.window->unlock_all();
  });
}

TEST(ExportedWindow, TakesUnalignedElementsAndScatteredOrigins) {
  on_exported_windows(4, 4, 30, [](Party& party) {
    // Every other element is aligned.
    const Ref<const Datatype> uneven = datatype::make_hvector(20, 1, 12, *party.cell);
    const Ref<const Datatype> spaced = datatype::make_vector(20, 1, 2, *party.cell);
    const Ref<op::Operation> sum = op::make_builtin(Builtin::sum, op::InstructionSet::baseline);
    Cells operand(40);
    std::iota(operand.begin(), operand.end(), 0);
    Cells before(40, -1);
    const auto fetched = ReceiveBuffer::of(before.data(), 1, *spaced);
    party.window->fence(false);
    party.window->accumulate(SendBuffer::of(operand.data(), 1, *spaced), &fetched,
                             party.place(0, 0, 1, uneven.get()),
                             Update(Recipe::of(*sum, *uneven, "type"), sum.get()), nullptr);
    party.window->fence(false);
    Cells after(40, -1);
    party.window->get(ReceiveBuffer::of(after.data(), 1, *spaced),
                      party.place(0, 0, 1, uneven.get()));
    party.window->fence(true);
    for (int index = 2; index < 40; ++index) {
      EXPECT_EQ(after[index], index % 2 == 0 ? party.size * index : -1);
      EXPECT_TRUE(index % 2 == 0 ? before[index] % index == 0 : before[index] == -1);
    }
  });
}

TEST(ExportedWindow, TheOriginChecksTheRangeOfUnequalParts) {
  on_exported_windows(3, 4, 2, [](Party& party) {
    party.window->lock_all(false);
    for (int target = 0; target < party.size; ++target) {
      const Cell one = 1;
      party.update(Builtin::sum, {&one, 1}, {}, party.place(target, 1 + target, 1));
      const Place beyond = party.place(target, 2 + target, 1);
      EXPECT_REFUSED(party.update(Builtin::sum, {&one, 1}, {}, beyond), rma_range, "the window");
      EXPECT_REFUSED(party.write(target, 2 + target, 1), rma_range, "the window of rank");
      EXPECT_REFUSED(party.read(target, 2 + target), rma_range, "the window of rank");
    }
    party.window->unlock_all();
  });
}

TEST(ExportedWindow, FindsKeysDeepInTheTree) {
  constexpr int children = ExportedWindow::children_per_rank;
  on_exported_windows(children * (children + 1) + 4, 1, 1, [](Party& party) {
    const int opposite = party.size - 1 - party.rank;
    party.window->lock(LockType::exclusive, opposite, false);
    party.write(opposite, 0, party.rank);
    party.window->unlock(opposite);
    party.barrier();
    EXPECT_EQ(party.memory[0], opposite);
  });
}

TEST(ExportedWindow, NoRankThatLoopsOnALockStarvesAnother) {
  for (const LockType looping : {LockType::exclusive, LockType::shared}) {
    for (const LockType lone : {LockType::exclusive, LockType::shared}) {
      bool has_had_it = false;
      on_exported_windows(6, 8, 1, [&](Party& party) {
        if (party.rank == 0) has_had_it = false;
        party.barrier();
        int turns = 0;
        for (; !has_had_it && turns < 1000; ++turns) {
          party.window->lock(party.rank == 5 ? lone : looping, 0, false);
          party.read(0, 0);
          has_had_it |= party.rank == 5 && turns == 2;
          party.window->unlock(0);
        }
        EXPECT_LT(turns, 1000);
      });
    }
  }
}

TEST(ExportedWindow, AReaderPassesAWriterThatWaits) {
  bool has_passed = false;
  on_exported_windows(3, 8, 1, [&](Party& party) {
    if (party.rank == 0) {
      has_passed = false;
      party.window->lock(LockType::shared, 2, false);
    }
    party.barrier();
    if (party.rank == 0) compute_until(party, [&] { return has_passed; });
    if (party.rank == 1) party.window->lock(LockType::exclusive, 2, false);
    for (int turn = 0; party.rank == 2 && turn < 64; ++turn) {
      party.window->lock(LockType::shared, 2, false);
      party.window->unlock(2);
    }
    has_passed |= party.rank == 2;
    if (party.rank != 2) party.window->unlock(2);
  });
}

// The rig finds a deadlock as the library does: all ranks sleep, and nothing is under way.
TEST(ExportedWindowDeathTest, RanksThatWaitForLocksSleep) {
  const Body body = [](Party& party) {
    party.window->lock(LockType::exclusive, party.rank, false);
    party.barrier();
    party.window->lock(LockType::shared, 1 - party.rank, false);
  };
  EXPECT_DEATH(on_exported_windows(2, 1, 1, body), "deadlock of 2 ranks");
}

TEST(ExportedWindow, ATransferThatFailsIsReported) {
  const Body body = [](Party& party) {
    const Cells cells(1000);
    party.window->lock_all(false);
    const Ref<OperationRequest> request = party.window->make_request();
    party.window->put(SendBuffer::of(std::span(cells)), party.place(1 - party.rank, 0, 1000),
                      request.get());
    party.endpoint().wait(*request);
    EXPECT_EQ(request->status().error, ErrorClass::other);
    EXPECT_REFUSED(party.window->flush_all(Completion::remote), other, "could not reach");
    party.window->unlock_all();
  };
  on_exported_windows(2, 1, 1000, body, RemoteAccess::puts_fail);
}

}  // namespace
}  // namespace tutti::rma
