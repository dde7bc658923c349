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
  communicators_come_and_go();
}
