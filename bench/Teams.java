// What a Team allreduce of 1 MiB costs in Java. teams.cpp times the C call in the same way.
// Usage: mpiexec -n 2 java -cp tutti.jar:programs.jar Teams [BATCHES]

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.DoubleBuffer;
import java.util.Arrays;
import tutti.Op;
import tutti.Team;

final class Teams {
  private static final int COUNT = 1 << 17;
  private static final int STEPS = 20;

  private Teams() {}

  public static void main(String[] arguments) {
    int batches = arguments.length > 0 ? Integer.parseInt(arguments[0]) : 401;
    double[] ones = new double[COUNT];
    Arrays.fill(ones, 1);
    double[] sums = new double[COUNT];
    DoubleBuffer directSums = newBuffer();
    measure("1 MiB, direct buffer", batches, newBuffer().put(ones), directSums);
    measure("1 MiB, array", batches, ones, sums);
    if (directSums.get(COUNT - 1) != Team.world().size() || sums[0] != Team.world().size()) {
      throw new AssertionError("a sum is wrong");
    }
  }

  private static DoubleBuffer newBuffer() {
    return ByteBuffer.allocateDirect(COUNT * Double.BYTES).order(ByteOrder.nativeOrder())
        .asDoubleBuffer();
  }

  private static void measure(String name, int batches, Object source, Object destination) {
    Team team = Team.world();
    double[] microseconds = new double[batches];
    for (int batch = 0; batch < batches; batch++) {
      team.barrier();
      long start = System.nanoTime();
      for (int step = 0; step < STEPS; step++) {
        team.allreduce(source, 0, destination, 0, COUNT, Op.SUM);
      }
      microseconds[batch] = (System.nanoTime() - start) / 1e3 / STEPS;
    }
    Arrays.sort(microseconds);
    if (team.role() == 0) {
      System.out.printf("%-28s Java %9.3f us%n", name, microseconds[batches / 2]);
    }
  }
}
