// k-means with teams: each role has a share of the points, and all move the centres together.
// kmeans.cpp is the same program.
//
//     tutti run -n 4 java -cp build/lib/tutti.jar examples/KMeans.java

import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import tutti.Op;
import tutti.Team;

final class KMeans {
  private static final int POINT_COUNT = 60_000;
  private static final int CLUSTER_COUNT = 6;
  private static final double RING_RADIUS = 10;

  private record Point(double x, double y) {
    double distance(Point other) {
      return Math.sqrt((x - other.x) * (x - other.x) + (y - other.y) * (y - other.y));
    }
  }

  private final Team team = Team.world();
  private final List<Point> centres = new ArrayList<>();
  private final List<Point> points;
  private final int firstIndex;

  private KMeans() {
    int[] ownCount = {(POINT_COUNT + team.role()) / team.size()};
    int[] before = {0};
    team.exscan(ownCount, 0, before, 0, 1, Op.SUM);
    firstIndex = before[0];
    points = IntStream.range(0, ownCount[0]).mapToObj(own -> pointAt(firstIndex + own)).toList();
  }

  public static void main(String[] arguments) {
    KMeans means = new KMeans();
    means.chooseFirstCentres();
    int rounds = 1;
    while (means.improve() > 1e-9) {
      rounds++;
    }
    double error = IntStream.range(0, CLUSTER_COUNT).mapToObj(KMeans::trueCentre)
        .mapToDouble(means::gap).max().orElseThrow();
    boolean correct = error < 0.01;
    if (means.team.role() == 0) {
      System.out.printf("kmeans: %d points on %d roles, %d rounds, centres within %.4f: %s%n",
          POINT_COUNT, means.team.size(), rounds, error, correct ? "correct" : "WRONG");
    }
    System.exit(correct ? 0 : 1);
  }

  /** The clusters lie on a ring. */
  private static Point trueCentre(int cluster) {
    double angle = 2 * Math.PI * cluster / CLUSTER_COUNT;
    return new Point(RING_RADIUS * Math.cos(angle), RING_RADIUS * Math.sin(angle));
  }

  /** Depends on the index alone, so every number of roles has the same points. */
  private static Point pointAt(int index) {
    Point centre = trueCentre(index % CLUSTER_COUNT);
    return new Point(centre.x + 2 * Math.sin(index * 1.7), centre.y + 2 * Math.sin(index * 2.9));
  }

  private int nearest(Point point) {
    int best = 0;
    for (int cluster = 1; cluster < centres.size(); cluster++) {
      if (point.distance(centres.get(cluster)) < point.distance(centres.get(best))) {
        best = cluster;
      }
    }
    return best;
  }

  private double gap(Point point) {
    return point.distance(centres.get(nearest(point)));
  }

  /** Starts from point 0, and keeps adding the point that is farthest from all centres. */
  private void chooseFirstCentres() {
    centres.add(pointAt(0));
    while (centres.size() < CLUSTER_COUNT) {
      double[] gaps = points.stream().mapToDouble(this::gap).toArray();
      centres.add(pointAt((int) team.indexOfMax(gaps, 0, gaps.length, firstIndex).index()));
    }
  }

  /** Moves each centre to the mean of its points, and returns the longest move. */
  private double improve() {
    double[] sums = new double[2 * CLUSTER_COUNT];
    long[] counts = new long[CLUSTER_COUNT];
    for (Point point : points) {
      int cluster = nearest(point);
      sums[2 * cluster] += point.x;
      sums[2 * cluster + 1] += point.y;
      counts[cluster]++;
    }
    Team.finish(() -> {
      team.async().allreduce(sums, 0, sums, 0, sums.length, Op.SUM);
      team.async().allreduce(counts, 0, counts, 0, counts.length, Op.SUM);
    });
    double longest = 0;
    for (int cluster = 0; cluster < CLUSTER_COUNT; cluster++) {
      long count = counts[cluster];
      if (count > 0) {
        Point mean = new Point(sums[2 * cluster] / count, sums[2 * cluster + 1] / count);
        longest = Math.max(longest, centres.set(cluster, mean).distance(mean));
      }
    }
    return longest;
  }
}
