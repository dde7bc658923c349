#include "harness.hpp"

namespace {

using tutti::Future;

Team copy_of_world() { return Team::from_comm(MPI_COMM_WORLD); }

void one_thread_drives_several_roles() {
  const std::vector<Team> roles = interleaved_roles();
  const int size = roles[0].size();
  std::vector<Ints> sums(roles.size(), Ints(2));
  std::vector<Future<Ints>> gathered;
  std::vector<Future<Team>> halves;
  tutti::finish([&] {
    for (std::size_t slot = 0; slot < roles.size(); ++slot) {
      const tutti::AsyncTeam role = roles[slot].async();
      gathered.push_back(role.allgatherv(Ints{roles[slot].role()}));
      halves.push_back(role.split(static_cast<int>(slot), Team::world().role()));
      role.allreduce(Ints{1, 2}, sums[slot], tutti::sum).detach();
    }
  });
  for (std::size_t slot = 0; slot < roles.size(); ++slot) {
    expect(sums[slot] == Ints{size, 2 * size});
    expect(gathered[slot].ready() && gathered[slot].get() == sequence(0, size));
    expect(halves[slot].get().allreduce(1, tutti::sum) == size / 2);
  }
}

void places_wait_in_any_order() {
  const std::array teams{copy_of_world(), copy_of_world()};
  const int role = teams[0].role();
  const int size = teams[0].size();
  std::vector<Future<Ints>> futures;
  for (int round = 0; round < 12; ++round) {
    const tutti::AsyncTeam team = teams[round % 2].async();
    const int own = round + role;
    futures.push_back(round % 3 == 0 ? team.allgather(own) : team.allgatherv(Ints{own}));
  }
  for (int step = 0; step < 12; ++step) {
    const int round = role % 2 == 0 ? step : 11 - step;
    expect(futures[round].get() == sequence(round, size));
  }
}

/// Odd places wait for an operation of several steps while even ones are in a blocking call.
void blocking_calls_keep_others_moving(const Team& blocked) {
  const Team world = Team::world();
  Future<Ints> gathered = world.async().allgatherv(Ints{world.role()});
  if (world.role() % 2 == 1) gathered.wait();
  expect(blocked.allreduce(1, tutti::sum) == world.size());
  expect(gathered.get() == sequence(0, world.size()));
}

void blocking_calls_do_not_wait_for_other_teams() {
  const Team world = Team::world();
  const Team other = copy_of_world();
  if (world.role() % 2 == 1) other.barrier();
  Future<Ints> gathered = world.async().allgatherv(Ints{world.role()});
  if (world.role() % 2 == 0) other.barrier();
  expect(gathered.get() == sequence(0, world.size()));
}

void futures_keep_buffers_safe() {
  const Team world = Team::world();
  Ints source(5000, 1);
  Future<Ints> sum = world.async().allreduce(source, tutti::sum);
  source.assign(5000, 0);
  while (!sum.ready()) continue;
  expect(sum.get() == Ints(5000, world.size()) && !sum.valid());
  expect_refusal("this future is empty", [&] { sum.wait(); });

  Ints result(1);
  { const Future<> dropped = world.async().allreduce(Ints{1}, result, tutti::sum); }
  expect(result[0] == world.size());
  Future<> replaced = world.async().allreduce(Ints{2}, result, tutti::sum);
  replaced = Future<>();
  expect(result[0] == 2 * world.size());
}

void scopes_nest_and_gather_errors() {
  const tutti::AsyncTeam world = Team::world().async();
  const int size = Team::world().size();
  Ints inner(1);
  Ints outer(1);
  std::size_t errors = 0;
  try {
    tutti::finish([&] {
      world.gather(1, -5).detach();
      tutti::finish([&] { world.allreduce(Ints{1}, inner, tutti::sum).detach(); });
      expect(inner[0] == size);
      expect_refusal("finish: 1 error\n  gather: role 0: the root is -6",
                     [&] { tutti::finish([&] { world.gather(1, -6).detach(); }); });
      expect_refusal("the root is -7", [&] { world.gather(1, -7).get(); });
      void(world.gather(1, -8));
      world.allreduce(Ints{2}, outer, tutti::sum).detach();
      throw tutti::TeamError("from the body");
    });
  } catch (const tutti::FinishError& error) {
    for (const char* part : {"from the body", "the root is -5", "the root is -8"}) {
      expect_refusal(part, [&] { std::rethrow_exception(error.errors().at(errors)); });
      ++errors;
    }
    expect(error.errors().size() == errors);
  }
  expect(errors == 3 && outer[0] == 2 * size);
}

void an_exception_waits_for_local_buffers() {
  const Team world = Team::world();
  Ints result(1);
  try {
    tutti::finish([&] {
      const std::shared_ptr<void> on_leaving(nullptr, [&](void*) { expect(result[0] != 0); });
      const Future<> sum = world.async().allreduce(Ints{1}, result, tutti::sum);
      throw 7;
    });
  } catch (const int thrown) {
    result[0] += thrown;
  }
  expect(result[0] == world.size() + 7);
}

/// An operation is complete only after a wait, so each result shows that a destructor has waited.
void futures_that_borrow_wait_in_a_scope() {
  const Team world = Team::world();
  const tutti::AsyncTeam team = world.async();
  const auto is_idle = [] { return tutti::detail::unfinished_operations == 0; };
  tutti::finish([&] {
    Ints numbers{1};
    void(team.allreduce(numbers, numbers, tutti::sum));
    expect(numbers[0] == world.size());
    int value = world.role();
    void(team.bcast(value, 0));
    expect(value == 0);
    void(team.allgatherv(std::span(numbers)));
    expect(is_idle());
    void(team.allreduce(numbers, [&value](int left, int right) { return left + right + value; }));
    expect(is_idle());
  });
}

void detaching_needs_a_scope() {
  const Team world = Team::world();
  Ints sum{1};
  Future<> future = world.async().allreduce(sum, sum, tutti::sum);
  expect_refusal("in no finish scope", [&] { future.detach(); });
  tutti::finish([&] { future.detach(); });
  expect(sum[0] == world.size() && !future.valid());
  expect_refusal("this future is empty", [&] { tutti::finish([&] { future.detach(); }); });
}

void scopes_work_while_an_exception_is_passing() {
  const std::vector<Team> roles = paired_roles();
  std::vector<Ints> sums(2, Ints{1});
  const auto add_up = [&](void*) {
    tutti::finish([&] {
      for (std::size_t slot = 0; slot < 2; ++slot) {
        void(roles[slot].async().barrier());
        roles[slot].async().allreduce(sums[slot], sums[slot], tutti::sum).detach();
      }
    });
  };
  expect_refusal("passing", [&] {
    const std::shared_ptr<void> on_leaving(nullptr, add_up);
    throw tutti::TeamError("passing");
  });
  expect(sums == std::vector<Ints>(2, Ints{roles[0].size()}));
}

}  // namespace

void test_without_threads() {
  one_thread_drives_several_roles();
  places_wait_in_any_order();
  blocking_calls_keep_others_moving(Team::world());
  blocking_calls_keep_others_moving(copy_of_world());
  futures_keep_buffers_safe();
  scopes_nest_and_gather_errors();
  an_exception_waits_for_local_buffers();
  futures_that_borrow_wait_in_a_scope();
  detaching_needs_a_scope();
  scopes_work_while_an_exception_is_passing();
}

void test_futures() {
  test_without_threads();
  blocking_calls_do_not_wait_for_other_teams();
}
