// k-means with teams: each role has a share of the points, and all move the centres together.
// KMeans.java is the same program.
//
//     mpicxx -std=c++20 -O2 kmeans.cpp -o kmeans && mpiexec -n 4 ./kmeans

#include <cmath>
#include <cstdio>
#include <numbers>
#include <tutti/team.hpp>

namespace {

constexpr int point_count = 60000;
constexpr int cluster_count = 6;
constexpr double ring_radius = 10;

struct Point {
  double x = 0;
  double y = 0;
};

/// The points that are nearest to one centre.
struct Tally {
  Tally operator+(const Tally& other) const {
    return {{sum.x + other.sum.x, sum.y + other.sum.y}, count + other.count};
  }

  Point sum;
  long count = 0;
};

double distance(Point from, Point to) { return std::hypot(from.x - to.x, from.y - to.y); }

/// The clusters lie on a ring.
Point true_centre(int cluster) {
  const double angle = 2 * std::numbers::pi * cluster / cluster_count;
  return {ring_radius * std::cos(angle), ring_radius * std::sin(angle)};
}

/// Depends on the index alone, so every number of roles has the same points.
Point point_at(int index) {
  const Point centre = true_centre(index % cluster_count);
  return {centre.x + 2 * std::sin(index * 1.7), centre.y + 2 * std::sin(index * 2.9)};
}

int nearest(const std::vector<Point>& centres, Point point) {
  const auto away = [point](Point centre) { return distance(centre, point); };
  return static_cast<int>(std::ranges::min_element(centres, {}, away) - centres.begin());
}

/// Starts from point 0, and keeps adding the point that is farthest from all centres.
std::vector<Point> first_centres(const tutti::Team& team, const std::vector<Point>& points,
                                 int first_index) {
  std::vector<Point> centres{point_at(0)};
  while (centres.size() < cluster_count) {
    std::vector<double> gaps;
    for (const Point point : points)
      gaps.push_back(distance(point, centres[nearest(centres, point)]));
    centres.push_back(point_at(static_cast<int>(team.index_of_max(gaps, first_index).index)));
  }
  return centres;
}

/// Moves each centre to the mean of its points, and returns the longest move.
double improve(const tutti::Team& team, const std::vector<Point>& points,
               std::vector<Point>& centres) {
  std::vector<Tally> tallies(centres.size());
  for (const Point point : points) {
    Tally& tally = tallies[nearest(centres, point)];
    tally = tally + Tally{point, 1};
  }
  team.allreduce(tallies, tallies, tutti::sum);
  double longest = 0;
  for (std::size_t cluster = 0; const auto& [sum, count] : tallies) {
    const Point mean = count == 0 ? centres[cluster] : Point{sum.x / count, sum.y / count};
    longest = std::max(longest, distance(std::exchange(centres[cluster++], mean), mean));
  }
  return longest;
}

}  // namespace

int main() {
  const auto team = tutti::Team::world();
  const int own_count = (point_count + team.role()) / team.size();
  const int first_index = team.exscan(own_count, tutti::sum).value_or(0);
  std::vector<Point> points;
  for (int index = 0; index < own_count; ++index) points.push_back(point_at(first_index + index));

  std::vector<Point> centres = first_centres(team, points, first_index);
  int rounds = 1;
  while (improve(team, points, centres) > 1e-9) ++rounds;

  double error = 0;
  for (int cluster = 0; cluster < cluster_count; ++cluster) {
    const Point wanted = true_centre(cluster);
    error = std::max(error, distance(wanted, centres[nearest(centres, wanted)]));
  }
  const bool correct = error < 0.01;
  if (team.role() == 0) {
    std::printf("kmeans: %d points on %d roles, %d rounds, centres within %.4f: %s\n", point_count,
                team.size(), rounds, error, correct ? "correct" : "WRONG");
  }
  return correct ? 0 : 1;
}
