package tutti;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.IntBuffer;
import java.util.Arrays;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;

/** In each case only the last role is at fault. All must throw, and the team must go on working. */
final class MisuseTest {
  static TeamException expectRefusal(String part, Executable call) {
    TeamException thrown = assertThrows(TeamException.class, call);
    assertTrue(thrown.getMessage().contains(part), thrown.getMessage());
    return thrown;
  }

  private static void refused(Player p, String part, Function<Collectives<?, ?>, Object> wrong) {
    int[] out = new int[1];
    expectRefusal("role " + p.last() + ": " + part, () -> p.play(p.role() == p.last() ? wrong
        : team -> team.allreduce(new int[] {1}, 0, out, 0, 1, Op.SUM)));
    assertArrayEquals(new int[1], out);
  }

  private static void refusedBuffer(Player p, String part, Object destination, int offset) {
    refused(p, part, team -> team.allreduce(new int[1], 0, destination, offset, 1, Op.SUM));
  }

  @Test
  void wrongBuffers() {
    ByteBuffer bytes = ByteBuffer.allocateDirect(8);
    IntBuffer swapped = bytes.order(ByteOrder.nativeOrder() == ByteOrder.BIG_ENDIAN
        ? ByteOrder.LITTLE_ENDIAN : ByteOrder.BIG_ENDIAN).asIntBuffer();
    IntBuffer good = bytes.order(ByteOrder.nativeOrder()).asIntBuffer().limit(1);
    Player.onEveryLayout(p -> {
      refusedBuffer(p, "the destination is null", null, 0);
      refusedBuffer(p, "the destination is a char[]", new char[1], 0);
      refusedBuffer(p, "the source is of type int, but the destination of type long",
          new long[1], 0);
      refusedBuffer(p, "the destination has 1 elements, so 1 from offset -1", new int[1], -1);
      refusedBuffer(p, "the destination has 1 elements", new int[1], Integer.MAX_VALUE);
      refusedBuffer(p, "the destination has 1 elements", good, 1);
      refusedBuffer(p, "the destination is a buffer that is not direct", IntBuffer.allocate(1), 0);
      refusedBuffer(p, "the destination is a buffer that is not in native byte order", swapped, 0);
      refusedBuffer(p, "the destination is a read-only buffer", good.asReadOnlyBuffer(), 0);
      assertEquals(p.size(), p.team().allreduce(1, Op.SUM));
    });
  }

  @Test
  void wrongArguments() {
    Player.onEveryLayout(p -> {
      int[] data = new int[p.size()];
      int[] negative = new int[p.size()];
      Arrays.fill(negative, -1);
      refused(p, "the count is -1", team -> team.scan(data, 0, data, 0, -1, Op.SUM));
      refused(p, "the source has", team -> team.alltoall(data, 0, data, 0, Integer.MAX_VALUE));
      refused(p, "the root is -1", team -> team.bcast(data, 0, data, 0, 1, -1));
      refused(p, "the root is " + p.size(), team -> team.gather(data, 0, data, 0, 1, p.size()));
      refused(p, "the operator is null", team -> team.scan(data, 0, data, 0, 1, null));
      refused(p, "BIT_OR needs integers",
          team -> team.scan(new float[1], 0, new float[1], 0, 1, Op.BIT_OR));
      refused(p, "the source has 0 counts", team -> team.alltoallv(data, 0, null, data, 0, data));
      refused(p, "the destination's count for role 0 is -1",
          team -> team.allgatherv(data, 0, 0, data, 0, negative));
      refused(p, "the source is a java.lang.String", team -> team.indexOfMax("text", 0, 1, 0));
      expectRefusal("expects 0 elements from role " + p.last() + ", which sends 1", () -> p.play(
          team -> team.allgatherv(data, 0, p.role() == p.last() ? 1 : 0, data, 0, data)));
      expectRefusal("is missing", () -> p.split(0, p.role() == p.last() ? p.size() : p.role()));
      if (p.size() > 1) {
        expectRefusal("both ask for new role 0", () -> p.split(0, p.role() % p.last()));
        Object mixed = p.role() == p.last() ? new float[1] : new int[1];
        expectRefusal("element type", () -> p.play(team -> team.bcast(mixed, 0, mixed, 0, 1, 0)));
      }
    });
  }

  @Test
  void closedTeamsAndWrongRoles() {
    Team team = Team.world().split(0, Team.world().role());
    expectRefusal("the role is -1", () -> team.place(-1));
    team.close();
    team.close();
    expectRefusal("closed", team::barrier);
    expectRefusal("closed", () -> team.async().barrier());
    expectRefusal("is to live at place 99", () -> Team.join(Roster.of(0, 99)));
    expectRefusal("the source is null", () -> Team.world().bcast(null, 0));
  }
}
