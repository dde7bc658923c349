// What a Team allreduce costs beside the C call. Teams.java has the Java case.
// Usage: mpiexec -n 2 teams [BATCHES]

#include <cstdio>
#include <cstdlib>
#include <tutti/team.hpp>

namespace {

template <class Step>
double seconds_per_step(int steps, const Step& step) {
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  for (int done = 0; done < steps; ++done) step();
  return (MPI_Wtime() - start) / steps;
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

/// The two take turns, so that a change in the machine's speed meets both.
template <class InC, class InTeam>
void compare(const char* name, int batches, int steps, const InC& in_c, const InTeam& in_team) {
  std::vector<double> c_times;
  std::vector<double> team_times;
  for (int batch = 0; batch < batches; ++batch) {
    c_times.push_back(seconds_per_step(steps, in_c));
    team_times.push_back(seconds_per_step(steps, in_team));
  }
  if (tutti::Team::world().role() != 0) return;
  std::printf("%-28s C %9.3f µs   Team %9.3f µs   ratio %.3f\n", name, median(c_times) * 1e6,
              median(team_times) * 1e6, median(team_times) / median(c_times));
}

void require(bool holds) {
  if (holds) return;
  std::fputs("teams: a sum is wrong\n", stderr);
  std::exit(1);
}

// The C calls use the team's communicator, as the place of a board in memory changes its speed.
void compare_vectors(const char* name, const tutti::Team& team, int batches, int steps, int count) {
  const std::vector<double> ones(count, 1);
  std::vector<double> sums(count);
  const MPI_Comm comm = team.comm();
  compare(
      name, batches, steps,
      [&] { MPI_Allreduce(ones.data(), sums.data(), count, MPI_DOUBLE, MPI_SUM, comm); },
      [&] { team.allreduce(ones, sums, tutti::sum); });
  require(sums.back() == team.size());
}

}  // namespace

int main(int argc, char** argv) {
  const int batches = argc > 1 ? std::atoi(argv[1]) : 201;
  if (batches < 1) {
    std::fputs("usage: teams [BATCHES]\n", stderr);
    return 2;
  }
  const auto team = tutti::Team::world();
  const MPI_Comm comm = team.comm();
  const double one = 1;
  compare(
      "one double", batches, 5000,
      [&] {
        double sum = 0;
        MPI_Allreduce(&one, &sum, 1, MPI_DOUBLE, MPI_SUM, comm);
        require(sum == team.size());
      },
      [&] { require(team.allreduce(one, tutti::sum) == team.size()); });
  compare_vectors("4 doubles", team, batches, 5000, 4);
  compare_vectors("1 MiB", team, batches, 20, 1 << 17);
  team.trust_arguments();
  compare_vectors("4 doubles, trust_arguments", team, batches, 5000, 4);
}
