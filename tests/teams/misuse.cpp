// In each case only the last role is at fault. All must throw, and the team must go on working.

#include "harness.hpp"

namespace {

void wrong_arguments(const Player& p) {
  const int off = p.role == p.last ? 1 : 0;
  const std::string blamed = "role " + std::to_string(p.last) + ": ";
  const Ints ones(p.size, 1);
  Ints out(p.size, -1);
  const std::span<int> short_out = std::span(out).first(p.size - off);
  const Ints short_in(p.size - off, 1);

  const std::string bad_root = blamed + "the root is -1, but the team has roles 0 to";
  expect_refusal("bcast: " + bad_root, [&] { PLAY(p, bcast(out, -off)); });
  expect_refusal("reduce: " + bad_root, [&] { PLAY(p, reduce(ones, tutti::sum, -off)); });
  expect_refusal("scatter: " + bad_root, [&] { PLAY(p, scatter(Strings(p.size), -off)); });
  expect_refusal("the root is " + std::to_string(p.size), [&] { PLAY(p, gather(1, p.size)); });

  const std::string too_short = blamed + "the destination is too short";
  expect_refusal(too_short, [&] { PLAY(p, allreduce(ones, short_out, tutti::sum)); });
  expect_refusal(too_short, [&] { PLAY(p, gather(Ints{1}, short_out, p.last)); });
  expect_refusal(too_short, [&] { PLAY(p, allgatherv(Ints{1}, short_out, ones)); });

  expect_refusal(blamed + "the source has", [&] { PLAY(p, scatter(short_in, p.last)); });
  expect_refusal(blamed + "the source has", [&] { PLAY(p, alltoall(Strings(p.size + off))); });
  expect_refusal(blamed + "the source is too short", [&] { PLAY(p, alltoallv(short_in, ones)); });
  expect_refusal("counts, but the team has", [&] { PLAY(p, alltoallv(ones, short_in)); });
  expect_refusal("count for role 0 is -1", [&] { PLAY(p, alltoallv(ones, Ints(p.size, -off))); });
  expect_refusal("expects 1 elements from role " + std::to_string(p.last) + ", which sends 2",
                 [&] { PLAY(p, gatherv(Ints(1 + off), out, ones, 0)); });
  expect_refusal(blamed + "it expects 0 elements from role 0, which sends 1",
                 [&] { PLAY(p, scatterv(ones, ones, std::span(out).first(1 - off), 0)); });

  expect(out == Ints(p.size, -1));
  expect(PLAY(p, allreduce(1, tutti::sum)) == p.size);
}

void disagreements(const Player& p) {
  if (p.size == 1) return;
  const bool odd_one = p.role == p.last;
  const Ints one{1};
  expect_refusal("disagree on the root: 0 and 1", [&] { PLAY(p, gather(1, odd_one ? 1 : 0)); });
  expect_refusal("number of elements: one has 0 and another 9000",
                 [&] { PLAY(p, allreduce(Ints(odd_one ? 0 : 9000), tutti::sum)); });
  expect_refusal("disagree on the operator", [&] {
    odd_one ? PLAY(p, allreduce(one, tutti::max)) : PLAY(p, allreduce(one, tutti::sum));
  });
  expect_refusal("disagree on the element type",
                 [&] { odd_one ? void(PLAY(p, gather(1.0F, 0))) : void(PLAY(p, gather(1, 0))); });
  expect_refusal("different operations: allreduce and scan", [&] {
    odd_one ? PLAY(p, scan(one, tutti::sum)) : PLAY(p, allreduce(one, tutti::sum));
  });
  expect_refusal("both ask for new role 0 in color 4",
                 [&] { PLAY(p, split(4, odd_one ? 0 : p.role)); });
  expect(PLAY(p, allreduce(1, tutti::sum)) == p.size);
}

/// The last role has an `Odd` where the others have a `Usual`.
template <class Usual, class Odd>
void expect_unlike(const Player& p, const Usual& usual, const Odd& odd) {
  const auto refuses = [&](const auto& original) {
    const char* cause = "disagree on the element type";
    auto value = original;
    expect_refusal(cause, [&] { p.team.bcast(value, 0); });
    expect(value == original);
    expect_refusal(cause, [&] { p.team.allgather(value); });
    expect_refusal(cause, [&] { p.team.alltoall(std::vector(p.size, value)); });
  };
  p.role == p.last ? refuses(odd) : refuses(usual);
}

void types_inside_vectors(const Player& p) {
  if (p.size == 1 || p.asynchronous) return;
  const std::vector<Ints> nested{{7}};
  expect_unlike(p, Ints{1}, std::vector{1.0F});
  expect_unlike(p, nested, std::vector<std::vector<long>>{{1}});
  expect_unlike(p, nested, Ints{1});
}

void checking_all_arguments(const Player& p) {
  if (p.size == 1) return;
  const bool odd_one = p.role == p.last;
  // Through another handle, as copies are the same role.
  Team(p.team).check_all_arguments();
  expect_refusal("disagree on the operator", [&] {
    odd_one ? PLAY(p, allreduce(1, tutti::max)) : PLAY(p, allreduce(1, tutti::sum));
  });
  expect_refusal("disagree on the element type", [&] {
    odd_one ? void(PLAY(p, allreduce(1.0F, tutti::sum))) : void(PLAY(p, allreduce(1, tutti::sum)));
  });
  expect_refusal("different operations: barrier and allreduce",
                 [&] { odd_one ? PLAY(p, barrier()) : void(PLAY(p, allreduce(1, tutti::sum))); });
  expect(PLAY(p, allreduce(1, tutti::sum)) == p.size);
  p.team.check_all_arguments(false);
}

void wrong_splits(const Player& p) {
  const int off = p.role == p.last ? 1 : 0;
  expect_refusal("one of those is missing", [&] { PLAY(p, split(0, p.role + off)); });
  expect_refusal("negative color -2", [&] { PLAY(p, split(-2 * off, p.role)); });
  expect(PLAY(p, split(0, p.role)).size() == p.size);
}

}  // namespace

void test_misuse() {
  for (const auto test :
       {wrong_arguments, disagreements, types_inside_vectors, checking_all_arguments, wrong_splits})
    on_every_layout(test);
  expect_refusal("barrier: this is no team", [] { Team().barrier(); });
  expect_refusal("allreduce: this is no team", [] { Team().allreduce(1, tutti::sum); });
  expect_refusal("the role is -1", [] { Team::world().place(-1); });
  expect_refusal("is to live at place 99", [] { Team::join(tutti::Roster({0, 99})); });
  expect_refusal("no places", [] { Team::join({}); });
  expect_refusal("MPI_COMM_NULL", [] { Team::from_comm(MPI_COMM_NULL); });
}
