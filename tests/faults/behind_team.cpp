// With an argument, the two roles gather in different teams. Without one, it is legal.

#include <tutti/team.hpp>
#include <utility>

int main(int count, char** /*words*/) {
  const auto team = tutti::Team::world();
  const auto other = team.split(0, team.role());
  const auto& chosen = count > 1 && team.role() == 1 ? other : team;
  const auto all = chosen.allgather(std::pair{1.0, 2});  // The line to report.
  return all.size() == 2 ? 0 : 1;
}
