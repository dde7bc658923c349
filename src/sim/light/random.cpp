// The C library's random numbers, with a state for each light rank. Programs seed them with the
// rank, and would get other numbers from a state that all ranks share.

#include <array>
#include <cstdlib>

#include "sim/light/program.hpp"
#include "sim/preload/real.hpp"

namespace tutti::sim {
namespace {

struct Generators {
  // As the C library's own start.
  Generators() { initstate_r(1, reinterpret_cast<char*>(table.data()), sizeof table, &random); }
  /// Its first word is the kind of generator.
  char* state_in_use() const { return reinterpret_cast<char*>(random.state - 1); }

  std::array<std::int32_t, 32> table{};
  random_data random{};
  drand48_data drand48{};
};

Generators& generators() {
  [[gnu::tls_model("initial-exec")]] static constinit thread_local Generators* own = nullptr;
  if (own == nullptr) own = new Generators;
  return *own;
}

template <class Number, class State>
Number draw(int (*generate)(State*, Number*), State& state) {
  Number number{};
  generate(&state, &number);
  return number;
}

}  // namespace

// The C library's headers name the parameters with reserved words.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,cert-msc30-c,cert-msc50-cpp,modernize-avoid-c-arrays)

TUTTI_EXPORT long random() noexcept {
  return is_light_rank_running() ? draw(random_r, generators().random) : TUTTI_REAL(random)();
}

TUTTI_EXPORT void srandom(unsigned seed) noexcept {
  if (!is_light_rank_running()) return TUTTI_REAL(srandom)(seed);
  srandom_r(seed, &generators().random);
}

TUTTI_EXPORT int rand() noexcept { return static_cast<int>(random()); }
TUTTI_EXPORT void srand(unsigned seed) noexcept { srandom(seed); }

TUTTI_EXPORT double drand48() noexcept {
  return is_light_rank_running() ? draw(drand48_r, generators().drand48) : TUTTI_REAL(drand48)();
}

TUTTI_EXPORT long lrand48() noexcept {
  return is_light_rank_running() ? draw(lrand48_r, generators().drand48) : TUTTI_REAL(lrand48)();
}

TUTTI_EXPORT long mrand48() noexcept {
  return is_light_rank_running() ? draw(mrand48_r, generators().drand48) : TUTTI_REAL(mrand48)();
}

TUTTI_EXPORT void srand48(long seed) noexcept {
  if (!is_light_rank_running()) return TUTTI_REAL(srand48)(seed);
  srand48_r(seed, &generators().drand48);
}

TUTTI_EXPORT char* initstate(unsigned seed, char* state, std::size_t bytes) noexcept {
  if (!is_light_rank_running()) return TUTTI_REAL(initstate)(seed, state, bytes);
  char* before = generators().state_in_use();
  return initstate_r(seed, state, bytes, &generators().random) == 0 ? before : nullptr;
}

TUTTI_EXPORT char* setstate(char* state) noexcept {
  if (!is_light_rank_running()) return TUTTI_REAL(setstate)(state);
  char* before = generators().state_in_use();
  return setstate_r(state, &generators().random) == 0 ? before : nullptr;
}

TUTTI_EXPORT unsigned short* seed48(unsigned short seed[3]) noexcept {
  if (!is_light_rank_running()) return TUTTI_REAL(seed48)(seed);
  seed48_r(seed, &generators().drand48);
  return generators().drand48.__old_x;
}

TUTTI_EXPORT void lcong48(unsigned short parameters[7]) noexcept {
  if (!is_light_rank_running()) return TUTTI_REAL(lcong48)(parameters);
  lcong48_r(parameters, &generators().drand48);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name,cert-msc30-c,cert-msc50-cpp,modernize-avoid-c-arrays)

}  // namespace tutti::sim
