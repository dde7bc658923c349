#include <cmath>
#include <limits>

#include "harness.hpp"

namespace {

/// A run of roles. Only neighbours in the right order join to a valid one.
struct alignas(32) Run {
  bool operator==(const Run&) const = default;

  int first;
  int last;
  bool valid = true;
};

Run join_runs(const Run& left, const Run& right) {
  return {left.first, right.last, left.valid && right.valid && left.last + 1 == right.first};
}

int triangle(int count) { return count * (count + 1) / 2; }

void predefined_operators(const Player& p) {
  expect(PLAY(p, allreduce(p.role + 1, tutti::sum)) == triangle(p.size));
  expect(PLAY(p, allreduce(2.0, tutti::product)) == 1 << p.size);
  expect(PLAY(p, allreduce(static_cast<signed char>(-p.role), tutti::min)) == -p.last);
  expect(PLAY(p, allreduce(p.role == 0 ? ~0ULL : 1ULL, tutti::max)) == ~0ULL);
  const int bit = 1 << p.role;
  const int all_bits = (1 << p.size) - 1;
  expect(PLAY(p, allreduce(bit | 1, tutti::bit_or)) == all_bits);
  expect(PLAY(p, allreduce(~bit, tutti::bit_and)) == ~all_bits);
  expect(PLAY(p, allreduce(5, tutti::bit_xor)) == p.size % 2 * 5);
  expect(PLAY(p, allreduce(bit, tutti::logical_and)) == 1);
  expect(PLAY(p, allreduce(bit, tutti::logical_xor)) == p.size % 2);
  expect(PLAY(p, allreduce(p.role == p.last, tutti::logical_or)));
  const double time = p.role < p.size / 2 ? 2.5 : 1.5;
  expect(PLAY(p, allreduce(std::pair{time, p.role}, tutti::min)) == std::pair{1.5, p.size / 2});
}

void callables_keep_role_order(const Player& p) {
  const Run own{p.role, p.role};
  const auto stateless = [](const Run& left, const Run& right) { return join_runs(left, right); };
  expect(PLAY(p, allreduce(own, stateless)) == Run{0, p.last});
  expect(PLAY(p, allreduce(own, join_runs)) == Run{0, p.last});
  expect(PLAY(p, scan(own, join_runs)) == Run{0, p.role});
  const std::optional<Run> before = PLAY(p, exscan(own, join_runs));
  expect(p.role == 0 ? !before : before == Run{0, p.role - 1});
  for (const int root : {0, p.last}) {
    const std::optional<Run> all = PLAY(p, reduce(own, join_runs, root));
    expect(p.role == root ? all == Run{0, p.last} : !all);
  }
  const auto add_modulo = [modulus = p.size + 1](int left, int right) {
    return (left + right) % modulus;
  };
  expect(PLAY(p, allreduce(p.role + 1, tutti::commutative(add_modulo))) ==
         triangle(p.size) % (p.size + 1));
}

void elementwise(const Player& p) {
  for (const int length : {0, 3, 20000}) {
    const Ints own = sequence(p.role + 1, length);
    const auto sums = [length](int roles) {
      Ints totals;
      for (int index = 0; index < length; ++index)
        totals.push_back(triangle(roles) + roles * index);
      return totals;
    };
    expect(PLAY(p, allreduce(own, tutti::sum)) == sums(p.size));
    expect(PLAY(p, scan(own, tutti::sum)) == sums(p.role + 1));
    expect(PLAY(p, exscan(own, tutti::sum)).value_or(sums(0)) == sums(p.role));
    expect(PLAY(p, reduce(own, tutti::sum, p.last)).value_or(own) ==
           (p.role == p.last ? sums(p.size) : own));
    for (const bool in_place : {false, true}) {
      Ints result;
      const auto source = [&] { return std::span<const int>(in_place ? result : own); };
      result = own;
      PLAY(p, allreduce(source(), result, tutti::sum));
      expect(result == sums(p.size));
      result = own;
      PLAY(p, reduce(source(), result, tutti::sum, p.last));
      expect(result == (p.role == p.last ? sums(p.size) : own));
      result = own;
      PLAY(p, scan(source(), result, tutti::sum));
      expect(result == sums(p.role + 1));
      result = own;
      PLAY(p, exscan(source(), result, tutti::sum));
      expect(result == (p.role == 0 ? own : sums(p.role)));
    }
  }
  expect(PLAY(p, allreduce(std::array{1, p.role}, tutti::max)) == std::array{1, p.last});
  using Two = std::array<int, 2>;
  const auto ends = [](const Two& left, const Two& right) { return Two{left[0], right[1]}; };
  expect(PLAY(p, allreduce(Two{p.role, p.role}, ends)) == Two{0, p.last});
  expect(PLAY(p, allreduce(std::array<short, 1>{1}, std::plus<>()))[0] == p.size);
  Ints shifted{1, 2, 3};
  PLAY(p,
       allreduce(std::span<const int>(shifted).first(2), std::span(shifted).last(2), tutti::sum));
  expect(shifted == Ints{1, p.size, 2 * p.size});
}

void indices(const Player& p) {
  using Found = tutti::Indexed<double>;
  constexpr double nan = std::numeric_limits<double>::quiet_NaN();
  expect(PLAY(p, index_of_max(1.0 * p.role)) == Found{1.0 * p.last, p.last});
  expect(PLAY(p, index_of_min(1.0 * p.role, 50 - p.role)) == Found{0, 50});
  expect(PLAY(p, index_of_max(7.0, 50 - p.role)) == Found{7, 50 - p.last});
  expect(PLAY(p, index_of_min(7.0, 50 - p.role)) == Found{7, 50 - p.last});
  expect(PLAY(p, index_of_max(p.role == p.last ? -1.0 : nan)) == Found{-1, p.last});
  expect(PLAY(p, index_of_min(p.role == p.last ? 1.0 : nan)) == Found{1, p.last});
  const Found only_nans = PLAY(p, index_of_max(nan));
  expect(std::isnan(only_nans.value) && only_nans.index == 0);
  const auto part = p.role == p.last ? std::vector{nan, -4.0, -2.0, -2.0} : std::vector<double>{};
  expect(PLAY(p, index_of_max(part, 10 * p.role)) == Found{-2, 10 * p.last + 2});
  expect(PLAY(p, index_of_min(part, 10 * p.role)) == Found{-4, 10 * p.last + 1});
  expect(PLAY(p, index_of_min(std::vector<double>{}, 0)).index == Found::none);
}

}  // namespace

void test_reductions() {
  for (const auto test : {predefined_operators, callables_keep_role_order, elementwise, indices}) {
    on_every_layout(test);
  }
}
