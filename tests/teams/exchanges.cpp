#include <algorithm>
#include <list>

#include "harness.hpp"

namespace {

struct Particle {
  Particle(double its_mass, int its_id) : mass(its_mass), id(static_cast<char>(its_id)) {}
  bool operator==(const Particle&) const = default;

  double mass;
  char id;
};

/// Looks like a range of some of its members.
struct Body {
  double* begin() { return position.data(); }
  double* end() { return begin() + position.size(); }

  std::array<double, 3> position;
  int id;
};

std::string word(int role) { return std::string(role % 3 * 20, static_cast<char>('a' + role)); }

/// Lengths that differ by role, with empty blocks among them.
int share(int role) { return (role + 1) % 3; }
int share(int sender, int receiver) { return share(sender + 2 * receiver); }

/// The results of `block` for all roles, end to end.
Ints joined(int size, const std::function<Ints(int)>& block) {
  Ints all;
  for (int role = 0; role < size; ++role) {
    for (const int number : block(role)) all.push_back(number);
  }
  return all;
}

Ints shares(int size) {
  return joined(size, [](int role) { return Ints{share(role)}; });
}
Ints block_of(int role) { return sequence(10 * role, share(role)); }

Strings words(int size) {
  Strings all;
  for (int role = 0; role < size; ++role) all.push_back(word(role));
  return all;
}

void bcasts(const Player& p) {
  PLAY(p, barrier());
  for (const int root : {0, p.last}) {
    const bool is_root = p.role == root;
    Particle particle(p.role, p.role);
    PLAY(p, bcast(particle, root));
    expect(particle == Particle(root, root));
    Body body{{1.0 * p.role}, 100 + p.role};
    PLAY(p, bcast(body, root));
    expect(body.position[0] == root && body.id == 100 + root);
    std::vector particles(p.role + 1, Particle(1, p.role));
    PLAY(p, bcast(particles, root));
    expect(particles == std::vector(root + 1, Particle(1, root)));
    Ints fixed = sequence(p.role, 4);
    PLAY(p, bcast(std::span(fixed).first(3), root));
    expect(fixed == Ints{root, root + 1, root + 2, p.role + 3});
    Ints resized = sequence(1, is_root ? 70000 : p.role);
    PLAY(p, bcast(resized, root));
    expect(resized == sequence(1, 70000));
    expect(PLAY(p, bcast(word(p.role), root)) == word(root));
    const std::vector<Strings> original{{}, words(5), {""}};
    std::vector<Strings> nested = is_root ? original : std::vector<Strings>(p.role);
    PLAY(p, bcast(nested, root));
    expect(nested == original);
  }
}

void scatters(const Player& p) {
  for (const int root : {0, p.last}) {
    const auto at_root = [&](auto all) { return p.role == root ? all : decltype(all){}; };
    expect(PLAY(p, scatter(at_root(sequence(5, p.size)), root)) == 5 + p.role);
    expect(PLAY(p, scatter(at_root(words(p.size)), root)) == word(p.role));
    Ints pair(2);
    PLAY(p, scatter(at_root(sequence(0, 2 * p.size)), pair, root));
    expect(pair == sequence(2 * p.role, 2));
    const Ints all = at_root(joined(p.size, block_of));
    expect(PLAY(p, scatterv(all, at_root(shares(p.size)), root)) == block_of(p.role));
    Ints own(share(p.role));
    PLAY(p, scatterv(all, at_root(shares(p.size)), own, root));
    expect(own == block_of(p.role));
  }
}

void gathers(const Player& p) {
  const Ints all = joined(p.size, block_of);
  for (const int root : {0, p.last}) {
    const auto at_root = [&](auto value) { return p.role == root ? value : decltype(value){}; };
    expect(PLAY(p, gather(p.role, root)) == at_root(sequence(0, p.size)));
    expect(PLAY(p, gather(word(p.role), root)) == at_root(words(p.size)));
    Ints pairs = at_root(Ints(2 * p.size + 1, 2 * p.size));
    PLAY(p, gather(sequence(2 * p.role, 2), pairs, root));
    expect(pairs == at_root(sequence(0, 2 * p.size + 1)));
    expect(PLAY(p, gatherv(block_of(p.role), root)) == at_root(all));
    Ints blocks = at_root(Ints(all.size()));
    PLAY(p, gatherv(block_of(p.role), blocks, at_root(shares(p.size)), root));
    expect(blocks == at_root(all));
  }
}

void allgathers(const Player& p) {
  expect(PLAY(p, allgather(Particle(0.5, p.role))).at(p.last) == Particle(0.5, p.last));
  const std::vector<bool> is_last = PLAY(p, allgather(p.role == p.last));
  expect(std::ranges::count(is_last, true) == 1 && is_last.at(p.last));
  const std::vector<Ints> nested = PLAY(p, allgather(block_of(p.role)));
  const Ints all = joined(p.size, block_of);
  expect(std::ssize(nested) == p.size && nested[p.last] == block_of(p.last));
  expect(joined(p.size, [&](int role) { return nested[role]; }) == all);

  Ints in_place(2 * p.size);
  const std::span own = std::span(in_place).subspan(2 * p.role, 2);
  std::ranges::copy(sequence(2 * p.role, 2), own.begin());
  PLAY(p, allgather(own, in_place));
  expect(in_place == sequence(0, 2 * p.size));

  const Ints block = block_of(p.role);
  expect(PLAY(p, allgatherv(std::list(block.begin(), block.end()))) == all);
  expect(PLAY(p, allgatherv(Strings{word(p.role)})) == words(p.size));
  expect(PLAY(p, allgatherv(Ints{})).empty());
  Ints blocks(all.size());
  PLAY(p, allgatherv(block, blocks, shares(p.size)));
  expect(blocks == all);
}

void alltoalls(const Player& p) {
  const auto column = [&](int count) {
    return joined(p.size, [&](int role) { return sequence(100 * role + count * p.role, count); });
  };
  expect(PLAY(p, alltoall(sequence(100 * p.role, p.size))) == column(1));
  expect(PLAY(p, alltoall(words(p.size))) == Strings(p.size, word(p.role)));
  Ints in_place = sequence(100 * p.role, 2 * p.size);
  PLAY(p, alltoall(std::span(in_place), in_place));
  expect(in_place == column(2));

  const auto message = [](int from, int to) {
    return sequence(1000 * from + 10 * to, share(from, to));
  };
  const Ints sent = joined(p.size, [&](int to) { return message(p.role, to); });
  const Ints expected = joined(p.size, [&](int from) { return message(from, p.role); });
  const Ints send_counts = joined(p.size, [&](int to) { return Ints{share(p.role, to)}; });
  const Ints receive_counts = joined(p.size, [&](int from) { return Ints{share(from, p.role)}; });
  expect(PLAY(p, alltoallv(sent, send_counts)) == expected);
  Ints received(expected.size());
  PLAY(p, alltoallv(sent, send_counts, received, receive_counts));
  expect(received == expected);
  const auto spelled = [](const Ints& numbers) {
    Strings all;
    for (const int number : numbers) all.push_back(std::to_string(number));
    return all;
  };
  expect(PLAY(p, alltoallv(spelled(sent), send_counts)) == spelled(expected));
}

void all_exchanges(const Player& p) {
  for (const bool trust : {true, false}) {
    p.team.trust_arguments(trust);
    for (const auto test : {bcasts, scatters, gathers, allgathers, alltoalls}) test(p);
  }
}

}  // namespace

void test_exchanges() { on_every_layout(all_exchanges); }
