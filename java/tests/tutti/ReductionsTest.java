package tutti;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static tutti.ExchangesTest.everywhere;
import static tutti.Storage.OFFSET;

import java.util.Map;
import java.util.function.IntBinaryOperator;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

final class ReductionsTest {
  private static final Map<Op, IntBinaryOperator> MEANINGS = Map.of(
      Op.SUM, (left, right) -> left + right,
      Op.PRODUCT, (left, right) -> left * right,
      Op.MIN, Math::min,
      Op.MAX, Math::max,
      Op.LOGICAL_AND, (left, right) -> left != 0 && right != 0 ? 1 : 0,
      Op.LOGICAL_OR, (left, right) -> left != 0 || right != 0 ? 1 : 0,
      Op.LOGICAL_XOR, (left, right) -> (left != 0) != (right != 0) ? 1 : 0,
      Op.BIT_AND, (left, right) -> left & right,
      Op.BIT_OR, (left, right) -> left | right,
      Op.BIT_XOR, (left, right) -> left ^ right);

  /** No two operators have the same result on these. */
  private static int[] operands(int role) {
    return new int[] {role == 0 ? 6 : role == 1 ? -3 : 1, role == 1 ? 2 : 0};
  }

  private static int[] combined(Op op, int roles) {
    return IntStream.range(0, 2)
        .map(index -> IntStream.range(0, roles).map(role -> operands(role)[index])
            .reduce(MEANINGS.get(op)).orElse(0))
        .toArray();
  }

  @Test
  void everyOperator() {
    everywhere((p, s) -> {
      for (Op op : Op.values()) {
        if (!s.isFloating() || !op.needsIntegers()) {
          Object inPlace = s.holding(operands(p.role()));
          p.play(team -> team.allreduce(inPlace, OFFSET, inPlace, OFFSET, 2, op));
          s.expect(combined(op, p.size()), inPlace);
        }
      }
    });
  }

  @Test
  void reduceAndPrefixes() {
    everywhere((p, s) -> {
      Object own = s.holding(operands(p.role()));
      Object result = s.blank(2);
      p.play(team -> team.exscan(own, OFFSET, result, OFFSET, 2, Op.SUM));
      s.expect(combined(Op.SUM, p.role()), result);
      p.play(team -> team.scan(own, OFFSET, result, OFFSET, 2, Op.SUM));
      s.expect(combined(Op.SUM, p.role() + 1), result);
      p.play(team -> team.reduce(own, OFFSET, result, OFFSET, 2, Op.SUM, 0));
      s.expect(combined(Op.SUM, p.role() == 0 ? p.size() : p.role() + 1), result);
    });
  }

  @Test
  void singleValues() {
    Team world = Team.world();
    assertEquals(world.size() * (1L << 40), world.allreduce(1L << 40, Op.SUM));
    assertEquals(world.size() - 0.5, world.allreduce(world.role() + 0.5, Op.MAX));
  }

  @Test
  void searchesOfArrays() {
    everywhere((p, s) -> {
      int count = p.role() == p.last() ? 4 : 0;
      Object values = s.holding(-3, -1, -1, -5);
      Indexed most = (Indexed) p.play(team -> team.indexOfMax(values, OFFSET, count, 100));
      Indexed least = (Indexed) p.play(team -> team.indexOfMin(values, OFFSET, count, 100));
      assertEquals("-1 101, -5 103", most.value().intValue() + " " + most.index() + ", "
          + least.value().intValue() + " " + least.index());
    });
  }

  @Test
  void tiesAndNaNs() {
    Player.onEveryLayout(p -> {
      long big = Long.MAX_VALUE - p.last();
      assertEquals(new Indexed(Long.MAX_VALUE, p.last()),
          p.play(team -> team.indexOfMax(big + p.role(), p.role())));
      assertEquals(new Indexed(7L, -p.last()), p.play(team -> team.indexOfMin(7, -p.role())));
      assertEquals(new Indexed(7.0, -p.last()), p.play(team -> team.indexOfMax(7.0, -p.role())));
      double own = p.role() == p.last() ? 2 : Double.NaN;
      assertEquals(new Indexed(2.0, p.last()), p.play(team -> team.indexOfMin(own, p.role())));
      float[] values = {Float.NaN, -1, Float.NaN};
      assertEquals(new Indexed(-1.0, 1), p.play(team -> team.indexOfMax(values, 0, 3, 0)));
      assertEquals(Indexed.NONE,
          ((Indexed) p.play(team -> team.indexOfMax(values, 0, 0, 0))).index());
    });
  }
}
