#include <algorithm>
#include <thread>

#include "harness.hpp"

namespace {

void splits(const Player& p) {
  const int color = p.role % 2;
  const int members = (p.size + 1 - color) / 2;
  const Team half = PLAY(p, split(100 * color, members - 1 - p.role / 2));
  expect(half.size() == members && half.role() == members - 1 - p.role / 2);
  const Ints old_roles = half.allgather(p.role);
  for (int role = 0; role < members; ++role) {
    expect(old_roles[role] == 2 * (members - 1 - role) + color);
    expect(half.place(role) == p.team.place(old_roles[role]));
  }
  const Team alone = PLAY(p, split(p.role == p.last ? 0 : Team::no_color, 0));
  expect(p.role == p.last ? alone.size() == 1 : !alone);
}

void rosters_give_places_their_roles() {
  const Team world = Team::world();
  const int last = world.size() - 1;
  const tutti::Roster own({last, 0, last});
  const std::vector<Team> roles = Team::join(world.allgather(own)[last]);
  Ints expected;
  for (int role = 0; role < 3; ++role) {
    if (own.places()[role] == world.role()) expected.push_back(role);
  }
  expect(roles.size() == expected.size());
  for (std::size_t slot = 0; slot < roles.size(); ++slot) {
    const Team& team = roles[slot];
    expect(team.role() == expected[slot] && team.size() == 3);
    expect(Ints{team.place(0), team.place(1), team.place(2)} == own.places());
  }
}

void rosters_built_at_each_place_meet() {
  const Team world = Team::world();
  Ints places = sequence(0, world.size());
  std::ranges::reverse(places);
  const auto sum_in = [](const tutti::Roster& roster, int value) {
    return Team::join(roster).at(0).allreduce(value, tutti::sum);
  };
  expect(sum_in(tutti::Roster(places), 1) == world.size());
  // Only one place builds this one, which must not put the others out of step.
  const auto sent = world.bcast(world.role() == 0 ? tutti::Roster(places) : tutti::Roster(), 0);
  const tutti::Roster built(places);
  const std::jthread other([&] { expect(sum_in(sent, 2) == 2 * world.size()); });
  expect(sum_in(built, 3) == 3 * world.size());
}

void a_team_that_was_moved_from_is_none() {
  std::vector teams{Team::world(), Team::world(), Team()};
  const Team constructed = std::move(teams[0]);
  teams[2] = std::move(teams[1]);
  for (const Team& moved : std::span(teams).first(2)) {
    expect(!moved && moved.size() == 0 && moved.role() == -1);
    expect_refusal("this is no team", [&] { moved.allreduce(1, tutti::sum); });
  }
  expect(constructed.allreduce(1, tutti::sum) == teams[2].size());
}

int note_deletion(MPI_Comm /*comm*/, int /*key*/, void* flag, void* /*state*/) {
  *static_cast<bool*>(flag) = true;
  return MPI_SUCCESS;
}

void communicators_come_and_go() {
  const Team world = Team::world();
  MPI_Comm reversed = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, 0, -world.role(), &reversed);
  Team team = Team::from_comm(reversed);
  MPI_Comm_free(&reversed);
  expect(team.role() == world.size() - 1 - world.role() && team.place(0) == world.size() - 1);
  int first_place = world.role();
  MPI_Bcast(&first_place, 1, MPI_INT, 0, team.comm());
  expect(first_place == team.place(0));

  bool freed = false;
  int key = MPI_KEYVAL_INVALID;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, note_deletion, &key, nullptr);
  MPI_Comm_set_attr(team.comm(), key, &freed);
  auto places = team.async().allgatherv(Ints{world.role()});
  team = Team();
  expect(!freed);
  expect(places.get().back() == 0);
  expect(freed);
  MPI_Comm_free_keyval(&key);
}

}  // namespace

void test_teams() {
  on_every_layout(splits);
  rosters_give_places_their_roles();
  rosters_built_at_each_place_meet();
  a_team_that_was_moved_from_is_none();
  communicators_come_and_go();
}
