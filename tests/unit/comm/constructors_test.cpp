// The constructors of communicators, on the rig.

#include "comm/constructors.hpp"

#include <algorithm>
#include <array>
#include <climits>
#include <functional>
#include <set>

#include "collective/call.hpp"
#include "unit/comm/member.hpp"
#include "unit/comm/scripted_key.hpp"

namespace tutti::comm {
namespace {

using group::Comparison;

Ref<const group::Group> group_of(const Member& member, const Ranks& world_ranks) {
  return include(member.world->group(), world_ranks);
}

/// The ranks of one colour, in the order that a split gives them.
template <class Colour, class Key>
Ranks expected_part(Ranks ranks, int colour, Colour colour_of, Key key_of) {
  std::erase_if(ranks, [&](int rank) { return colour_of(rank) != colour; });
  std::ranges::stable_sort(ranks, {}, key_of);
  return ranks;
}

/// The first `boundary` ranks and the others, with the last of each side as its leader.
Ref<Communicator> two_sides(Member& member, int boundary) {
  const bool left = member.rank < boundary;
  const Ref<Communicator> side = split(*member.world, left ? 0 : 1, 0);
  const Bridge bridge{member.world.get(), left ? member.size - 1 : boundary - 1, 9};
  const int leader = side->size() - 1;
  return create_intercommunicator(*side, leader, side->rank() == leader ? bridge : Bridge{});
}

TEST(Communicator, WorldAndSelfAreNamedAndCompared) {
  on_jobs_of({1, 3}, [](Member& member) {
    const Ref<Communicator> self = member.factory.make_self(member.handler);
    expect_working(*member.world, ranks_between(0, member.size));
    expect_working(*self, {member.rank});
    EXPECT_EQ(self->name(), "MPI_COMM_SELF");
    EXPECT_NE(self->context(), member.world->context());
    EXPECT_EQ(compare(*self, *self), Comparison::identical);
    EXPECT_EQ(compare(*self, *member.world),
              member.size == 1 ? Comparison::congruent : Comparison::unequal);
    EXPECT_EQ(self->route_to(no_process, 0).peer.rank, no_process);
    EXPECT_EQ(self->route_from(any_source, any_tag).peer.rank, any_source);
  });
}

TEST(Communicator, HasABoardFromTheStartIfItsParentHasOne) {
  for (const int size : {4, 21}) {
    on_job(size, [](Member& member) {
      Ranks backwards = ranks_between(0, member.size);
      std::ranges::reverse(backwards);
      const int boards = member.endpoint().peers().node_memory().boards_per_rank();
      for (int turn = 0; turn < boards / 2; ++turn) {
        // The ranks then differ in which of their boards are free.
        const Ref<Communicator> few = split(*member.world, member.rank < 2 ? 0 : undefined, 0);
        const Ref<Communicator> copy = dup(*member.world, member.handles(), nullptr);
        const Ref<Communicator> reversed = split(*copy, 0, -member.rank);
        const Ref<Communicator> chosen = create(*reversed, member.world->group());
        for (Communicator* made : {copy.get(), reversed.get(), chosen.get()}) {
          EXPECT_NE(made->channel().seat(), nullptr);
          expect_working(*made, made == reversed.get() ? backwards : ranks_between(0, member.size));
        }
        collective::run(member.world->channel(), collective::Kind::barrier, collective::barrier);
      }
    });
  }
}

TEST(Communicator, NoTwoRanksMintTheSameId) {
  std::multiset<ContextId> minted;
  on_job(7, [&](Member& member) {
    if (member.rank == 0) minted.insert(member.world->context());
    for (int turn = 0; turn < 50; ++turn) minted.insert(member.factory.mint_context());
  });
  for (const ContextId context : minted) {
    EXPECT_EQ(minted.count(context), 1U);
    EXPECT_EQ(context % message::contexts_per_communicator, 0U);
  }
}

TEST(Dup, InheritsTheErrorHandlerButNotNameOrHints) {
  on_jobs_of({1, 2, 5}, [](Member& member) {
    member.world->hints().no_any_tag = true;
    const Ref<Info> info = make_ref<Info>();
    info->set("mpi_assert_exact_length", "true");
    const Ref<Communicator> copy = dup(*member.world, member.handles(), info.get());

    expect_working(*copy, ranks_between(0, member.size));
    EXPECT_NE(copy->context(), member.world->context());
    EXPECT_EQ(compare(*copy, *member.world), Comparison::congruent);
    EXPECT_EQ(&copy->error_handler(), member.handler.get());
    EXPECT_EQ(copy->name(), "");
    EXPECT_FALSE(copy->hints().no_any_tag);
    EXPECT_TRUE(copy->hints().exact_length);
  });
}

TEST(Dup, ThatFailsOnOneRankCleansUpAndHoldsNoOtherBack) {
  on_jobs_of({3}, [](Member& member) {
    std::array values{1, 2};
    Deletions deleted;
    ScriptedKey good(deleted);
    ScriptedKey bad(deleted);
    bad.on_copy = [&] { return member.rank == 0 ? 42 : 0; };
    member.world->attributes().set(Member::world_handle, *good.keyval, values.data());
    member.world->attributes().set(Member::world_handle, *bad.keyval, values.data());

    Ref<Communicator> copy;
    const int code = code_thrown_by([&] { copy = dup(*member.world, member.handles()); });
    EXPECT_EQ(good.copied_from, Member::world_handle);
    if (member.rank != 0) {
      EXPECT_EQ(copy->attributes().find(*bad.keyval), &values[1]);
      return;
    }
    EXPECT_EQ(code, 42);
    ASSERT_EQ(deleted.size(), 1U);
    EXPECT_GE(deleted[0].first, HandleTable::lowest_handle);
    EXPECT_EQ(member.table.find(static_cast<Handle>(deleted[0].first)), nullptr);
  });
}

TEST(Dup, ManyAreInFlightAndStartInAnyOrderOnDifferentParents) {
  on_jobs_of({1, 2, 6}, [](Member& member) {
    constexpr int each = 10;
    std::array parents{split(*member.world, 0, -member.rank), split(*member.world, 0, 0)};
    std::array<std::vector<StartedDup>, 2> started;
    for (int turn = 0; turn < 2 * each; ++turn) {
      const int parent = (turn + member.rank) % 2;
      started[parent].push_back(start_dup(*parents[parent], member.handles()));
    }
    const std::array orders{members_of(parents[0]->group()), members_of(parents[1]->group())};
    parents = {};

    std::set<ContextId> contexts;
    for (const int parent : {0, 1}) {
      for (const StartedDup& one : started[parent]) {
        member.endpoint().wait(*one.request);
        expect_working(*one.communicator, orders[parent]);
        contexts.insert(one.communicator->context());
      }
    }
    EXPECT_EQ(contexts.size(), std::size_t{2} * each);
  });
}

TEST(Dup, CannotBeUsedBeforeItsRequestCompletes) {
  on_jobs_of({2}, [](Member& member) {
    // Rank 0 chooses the id, and does not start until rank 1 has looked.
    message::Endpoint& endpoint = member.endpoint();
    if (member.rank == 0)
      endpoint.wait(*endpoint.start_receive(member.world->route_from(1, 0), {}));
    const StartedDup started = start_dup(*member.world, member.handles());
    if (member.rank == 1) {
      EXPECT_REFUSED(started.communicator->channel(), comm, "MPI_Comm_idup");
      member.endpoint().send(member.world->route_to(0, 0), {});
    }
    member.endpoint().wait(*started.request);
    EXPECT_FALSE(started.communicator->is_pending());
  });
}

TEST(Dup, AHundredThousandAreAliveAtOnce) {
  on_job(2, [](Member& member) {
    std::vector<Ref<Communicator>> copies(100'000);
    for (Ref<Communicator>& copy : copies) copy = dup(*member.world, member.handles());
    expect_working(*copies.front(), {0, 1});
    expect_working(*copies.back(), {0, 1});
  });
}

TEST(Split, OrdersByKeyAndThenByRank) {
  on_jobs_of({1, 2, 3, 8, 17, 70}, [](Member& member) {
    const auto colour_of = [](int rank) { return rank % 7 == 2 ? undefined : rank * rank % 3; };
    const auto key_of = [](int rank) { return std::array{INT_MAX, 0, INT_MIN, 0, -1}[rank % 5]; };
    const int colour = colour_of(member.rank);
    const Ref<Communicator> part = split(*member.world, colour, key_of(member.rank));
    ASSERT_EQ(!part, colour == undefined);
    if (!part) return;
    expect_working(*part, expected_part(ranks_between(0, member.size), colour, colour_of, key_of));
  });
}

TEST(Split, KeepsStridedGroupsCompact) {
  on_jobs_of({12}, [](Member& member) {
    const Ref<Communicator> reversed = split(*member.world, 0, -member.rank);
    EXPECT_EQ(compare(*reversed, *member.world), Comparison::similar);
    const Ref<Communicator> thirds = split(*reversed, member.rank % 3, 0);
    ASSERT_NE(thirds->group().single_run(), nullptr);
    EXPECT_EQ(thirds->group().single_run()->stride, -3);
    EXPECT_EQ(split(*member.world, -5, 0)->size(), 12);
  });
}

TEST(Split, ByTypeFollowsTheHosts) {
  on_jobs_of({1, 6}, [](Member& member) {
    const platform::Bootstrap& bootstrap = member.endpoint().platform().bootstrap;
    const auto host_of = [&](int rank) {
      return bootstrap.host_of(member.world->group().at(rank));
    };
    const Ranks expected =
        expected_part(ranks_between(0, member.size), host_of(member.rank), host_of, std::negate());
    const Ref<Info> info = make_ref<Info>();
    const auto part = [&](SplitType type) {
      return split_by_type(*member.world, type, -member.rank, info.get());
    };
    expect_working(*part(SplitType::shared), expected);
    EXPECT_FALSE(part(SplitType::hardware_guided));
    info->set("mpi_hw_resource_type", "mpi_shared_memory");
    expect_working(*part(SplitType::hardware_guided), expected);
    expect_working(*part(SplitType::resource_guided), expected);
    EXPECT_EQ(!part(member.rank == 0 ? SplitType::none : SplitType::shared), member.rank == 0);
  });
}

TEST(Create, TakesADifferentGroupOnEachRank) {
  on_jobs_of({1, 2, 9}, [](Member& member) {
    const auto colour_of = [](int rank) { return rank % 3; };
    Ranks ranks =
        expected_part(ranks_between(0, member.size), member.rank % 3, colour_of, std::negate());
    if (member.rank % 3 == 1) ranks.clear();
    const Ref<Communicator> part = create(*member.world, *group_of(member, ranks));
    ASSERT_EQ(!part, ranks.empty());
    if (!part) return;
    expect_working(*part, ranks);
    if (member.size == 1) return;
    EXPECT_REFUSED(create(*part, member.world->group()), group, "not in the group of comm");
  });
}

TEST(Create, GroupInvolvesOnlyItsMembersAndCanBeRepeated) {
  on_jobs_of({5}, [](Member& member) {
    std::set<ContextId> contexts;
    for (const Ranks& ranks : {Ranks{3, 0, 1}, Ranks{3, 0, 1}, Ranks{3, 1}, Ranks{0, 1, 2, 3}}) {
      if (std::ranges::count(ranks, member.rank) == 0) continue;
      const Ref<Communicator> part = create_group(*member.world, *group_of(member, ranks), 4);
      expect_working(*part, ranks);
      EXPECT_TRUE(contexts.insert(part->context()).second);
    }
    EXPECT_FALSE(create_group(*member.world, *group::Group::empty(), 4));
  });
}

TEST(Intercommunicator, IsCreatedAndDuplicated) {
  on_jobs_of({2, 3, 7}, [](Member& member) {
    const int boundary = (member.size + 1) / 3;
    Ranks local = ranks_between(0, boundary);
    Ranks remote = ranks_between(boundary, member.size);
    if (member.rank >= boundary) std::swap(local, remote);

    const Ref<Communicator> inter = two_sides(member, boundary);
    const StartedDup started = start_dup(*inter, member.handles());
    const Ref<Communicator> copy = dup(*inter, member.handles());
    member.endpoint().wait(*started.request);
    for (const Ref<Communicator>& one : {inter, copy, started.communicator}) {
      expect_working(*one, local, remote);
    }
    EXPECT_EQ(compare(*inter, *copy), Comparison::congruent);
    EXPECT_EQ(compare(*inter, *member.world), Comparison::unequal);
  });
}

TEST(Intercommunicator, JoinsIrregularGroups) {
  on_jobs_of({64}, [](Member& member) {
    const auto colour_of = [](int rank) { return rank % 2; };
    const auto key_of = [](int rank) { return rank * rank * rank % 67; };
    const int colour = colour_of(member.rank);
    const Ranks local = expected_part(ranks_between(0, 64), colour, colour_of, key_of);
    const Ranks remote = expected_part(ranks_between(0, 64), 1 - colour, colour_of, key_of);
    const Ref<Communicator> side = split(*member.world, colour, key_of(member.rank));
    expect_working(*create_intercommunicator(*side, 0, {member.world.get(), remote[0], 0}), local,
                   remote);
  });
}

TEST(Intercommunicator, MergesWithTheHighGroupLast) {
  on_jobs_of({2, 5}, [](Member& member) {
    const int boundary = member.size / 2;
    const bool left = member.rank < boundary;
    const Ref<Communicator> inter = two_sides(member, boundary);
    Ranks order = ranks_between(0, member.size);
    expect_working(*merge(*inter, !left), order);
    expect_working(*merge(*inter, true), order);
    expect_working(*merge(*inter, false), order);
    std::ranges::rotate(order, order.begin() + boundary);
    expect_working(*merge(*inter, left), order);
  });
}

TEST(Intercommunicator, SplitsAndCreatesOnlyWhereBothSidesHaveMembers) {
  on_jobs_of({7}, [](Member& member) {
    const Ref<Communicator> inter = two_sides(member, 2);
    const auto colour_of = [](int rank) { return rank % 3; };
    const int colour = colour_of(member.rank);
    const Ranks local = expected_part(members_of(inter->group()), colour, colour_of, std::negate());
    const Ranks remote =
        expected_part(members_of(inter->peer_group()), colour, colour_of, std::negate());
    const Ref<Communicator> part = split(*inter, colour, -member.rank);
    ASSERT_EQ(!part, remote.empty());
    if (part) expect_working(*part, local, remote);

    const Ranks ours = member.rank < 2 ? Ranks{1} : Ranks{5, 2};
    const Ranks theirs = member.rank < 2 ? Ranks{5, 2} : Ranks{1};
    const Ref<Communicator> created = create(*inter, *group_of(member, ours));
    ASSERT_EQ(!created, std::ranges::count(ours, member.rank) == 0);
    if (created) expect_working(*created, ours, theirs);
    EXPECT_FALSE(create(*inter, *group_of(member, member.rank < 2 ? Ranks{} : ours)));
  });
}

TEST(Intercommunicator, IsRefusedOnEveryRankIfTheLeaderIsWrong) {
  on_jobs_of({3}, [](Member& member) {
    Communicator& world = *member.world;
    EXPECT_REFUSED(create_intercommunicator(world, 3, {}), rank, "local_leader is 3");
    const auto words = [&](const std::string& cause) {
      return member.rank == 1 ? cause : "on rank 1, which leads the call, " + cause;
    };
    EXPECT_REFUSED(create_intercommunicator(world, 1, {}), comm, words("peer_comm"));
    EXPECT_REFUSED(create_intercommunicator(world, 1, {&world, 8, 0}), rank,
                   words("remote_leader"));
    EXPECT_REFUSED(create_intercommunicator(world, 1, {&world, 0, any_tag}), tag, words("tag"));
    EXPECT_REFUSED(create_intercommunicator(world, 1, {&world, 1, 0}), comm, "in common");
  });
}

}  // namespace
}  // namespace tutti::comm
