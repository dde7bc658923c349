#include "harness.hpp"

#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <thread>

namespace {

[[noreturn]] void fail(const std::string& what, const std::source_location& where) {
  std::fprintf(stderr, "%s:%u: %s\n", where.file_name(), where.line(), what.c_str());
  MPI_Abort(MPI_COMM_WORLD, 1);
  std::abort();
}

std::vector<Team> join_places(const Ints& places) {
  const Team world = Team::world();
  return Team::join(world.bcast(world.role() == 0 ? tutti::Roster(places) : tutti::Roster(), 0));
}

/// Three roles at the last place, which is also the first to appear, and one at every other.
std::vector<Team> uneven_roles() {
  const int last = Team::world().size() - 1;
  Ints places = sequence(0, last + 1);
  places.insert(places.begin(), {last, last});
  return join_places(places);
}

void play(const std::vector<Team>& roles, void (*test)(const Player&)) {
  const auto both_forms = [test](const Team& team) {
    for (const bool asynchronous : {false, true}) {
      test({team, team.role(), team.size(), team.size() - 1, asynchronous});
    }
  };
  std::vector<std::jthread> others;
  for (std::size_t slot = 1; slot < roles.size(); ++slot)
    others.emplace_back(both_forms, roles[slot]);
  both_forms(roles[0]);
}

/// Waits in some way for the first of two roles, which leaves nobody to call for the second.
void leave_a_role_out(std::string_view how) {
  const std::vector<Team> roles = paired_roles();
  int value = 0;
  if (how == "stuck_call") roles[0].barrier();
  if (how == "stuck_future") tutti::finish([&] { void(roles[0].async().bcast(value, 0)); });
  std::jthread rescuer;
  if (how.starts_with("late")) {
    rescuer = std::jthread([&] {
      std::this_thread::sleep_for(std::chrono::seconds(how == "late_call" ? 12 : 4));
      roles[1].barrier();
    });
  }
  if (how == "late_call") return roles[0].barrier();
  expect_refusal("bad input", [&] {
    tutti::finish([&] {
      roles[0].async().barrier().detach();
      throw tutti::TeamError("bad input");
    });
  });
}

/// The ways to end that CMakeLists.txt expects.
int end_badly(std::string_view how) {
  const Team world = Team::world();
  if (how == "exit" && world.role() == 1) return 3;
  if (how == "trust") {
    world.trust_arguments();
    world.bcast(0, world.role() == 1 ? 9 : 0);
  }
  if (how == "drop") void(world.async().bcast(0, 9));
  if (how.starts_with("stuck") || how.starts_with("late")) leave_a_role_out(how);
  world.barrier();
  return 0;
}

}  // namespace

void expect(bool holds, std::source_location where) {
  if (!holds) fail("this does not hold", where);
}

void expect_refusal(std::string_view part, const std::function<void()>& call,
                    std::source_location where) {
  try {
    call();
  } catch (const tutti::TeamError& error) {
    if (std::string_view(error.what()).find(part) != std::string_view::npos) return;
    fail("expected \"" + std::string(part) + "\" in: " + error.what(), where);
  }
  fail("nothing was thrown", where);
}

Ints sequence(int first, int count) {
  Ints numbers(count);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

std::vector<Team> paired_roles() {
  Ints places = sequence(0, 2 * Team::world().size());
  for (int& place : places) place /= 2;
  return join_places(places);
}

std::vector<Team> interleaved_roles() {
  Ints places = sequence(0, 2 * Team::world().size());
  for (int& place : places) place %= Team::world().size();
  return join_places(places);
}

void on_every_layout(void (*test)(const Player&)) {
  const Team world = Team::world();
  play({world}, test);
  play({world.split(0, world.size() - 1 - world.role())}, test);
  play(paired_roles(), test);
  play(interleaved_roles(), test);
  play(uneven_roles(), test);
}

int main(int argc, char** argv) {
  const std::string_view mode = argc > 1 ? argv[1] : "";
  if (mode == "single") {
    MPI_Init(&argc, &argv);
    const Team outlives_mpi = Team::world().split(0, Team::world().role());
    test_without_threads();
    return MPI_Finalize();
  }
  if (!mode.empty() && mode != "checked") return end_badly(mode);
  if (mode.empty()) test_costs();
  test_exchanges();
  test_reductions();
  test_misuse();
  test_teams();
  test_futures();
}
