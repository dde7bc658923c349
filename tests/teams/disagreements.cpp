// Wrong programs for test_checking.py. The arguments name a scene, a form and a layout. The last
// role makes the call that is marked as odd.

#include <cstdio>
#include <functional>
#include <string_view>
#include <thread>
#include <tutti/team.hpp>

namespace {

using tutti::max;
using tutti::sum;

template <class Team>
void play(std::string_view scene, const Team& team, bool odd) {
  const auto in = [&](std::string_view name, bool side) { return scene == name && odd == side; };
  const auto one = [](auto&& call) {
    if constexpr (requires { call().get(); }) {
      call().get();
    } else {
      call();
    }
  };
  // clang-format off
  if (in("operation", false)) one([&] { return team.allreduce(1, sum); });
  if (in("operation", true)) one([&] { return team.barrier(); });
  if (in("operator", false)) one([&] { return team.allreduce(std::pair{1, 2L}, tutti::min); });
  if (in("operator", true)) one([&] { return team.allreduce(std::pair{1, 2L}, max); });
  if (in("functor", false)) one([&] { return team.allreduce(1, std::plus<int>()); });
  if (in("functor", true)) one([&] { return team.allreduce(1, std::multiplies<int>()); });
  if (in("type", false)) one([&] { return team.allreduce(1, sum); });
  if (in("type", true)) one([&] { return team.allreduce(1.0F, sum); });
  if (in("struct", false)) one([&] { return team.index_of_max(1.0); });
  if (in("struct", true)) one([&] { return team.index_of_max(1.0F); });
  if (in("size", false)) one([&] { return team.allreduce(std::array{1, 2}, sum); });
  if (in("size", true)) one([&] { return team.allreduce(std::array{1, 2, 3}, sum); });
  if (in("form", false)) one([&] { return team.allreduce(1, sum); });
  if (in("form", true)) one([&] { return team.allreduce(std::vector{1}, sum); });
  if (in("root", false)) one([&] { return team.reduce(1, sum, 0); });
  if (in("root", true)) one([&] { return team.reduce(1, sum, 1); });
  // clang-format on
}

}  // namespace

int main(int /*count*/, char** words) {
  const std::string_view scene = words[1];
  const bool asynchronous = words[2] == std::string_view("async");
  const std::string_view layout = words[3];
  const std::vector<tutti::Team> roles = layout == "shared"
                                             ? tutti::Team::join(tutti::Roster({0, 1, 1}))
                                             : std::vector{tutti::Team::world()};
  std::vector<std::jthread> threads;
  for (const tutti::Team& team : roles) {
    threads.emplace_back([&] {
      if (layout == "trusted") team.trust_arguments();
      const bool odd = team.role() == team.size() - 1;
      try {
        asynchronous ? play(scene, team.async(), odd) : play(scene, team, odd);
      } catch (const tutti::TeamError& error) {
        if (odd) std::puts(error.what());
      }
    });
  }
}
