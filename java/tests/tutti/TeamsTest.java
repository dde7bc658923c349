package tutti;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static tutti.MisuseTest.expectRefusal;

import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import org.junit.jupiter.api.Test;

final class TeamsTest {
  private final Team world = Team.world();

  @Test
  void splits() {
    Player.onEveryLayout(p -> {
      int color = p.role() % 2;
      int members = (p.size() + 1 - color) / 2;
      try (Team half = p.split(color, members - 1 - p.role() / 2);
          Team alone = p.split(p.role() == 0 ? 0 : Team.NO_COLOR, 0)) {
        assertEquals(members, half.size());
        assertEquals(members - 1 - p.role() / 2, half.role());
        assertEquals(p.team().place(color), half.place(members - 1));
        assertEquals(color, half.allreduce(p.role(), Op.MIN));
        assertEquals(p.role() != 0, alone == null);
      }
    });
  }

  @Test
  void oneThreadDrivesSeveralRoles() {
    List<Team> roles = Player.twoRolesEach(role -> role % world.size());
    int[][] gathered = new int[2][2 * world.size()];
    List<CompletableFuture<Team>> halves = new ArrayList<>();
    Team.finish(() -> {
      for (int slot = 0; slot < 2; slot++) {
        try (Team role = roles.get(slot)) {
          assertEquals(world.role(), role.place(role.role()));
          role.async().allgather(new int[] {role.role()}, 0, gathered[slot], 0, 1);
          halves.add(role.async().split(slot, world.role()));
        }
      }
    });
    for (int slot = 0; slot < 2; slot++) {
      assertArrayEquals(Storage.sequence(0, 2 * world.size()), gathered[slot]);
      try (Team half = halves.get(slot).getNow(null)) {
        assertEquals(world.size(), half.allreduce(1, Op.SUM));
      }
    }
  }

  @Test
  void aStageMayWaitForALaterOperation() {
    int[] sum = {1};
    world.async().allreduce(sum, 0, sum, 0, 1, Op.SUM)
        .thenRun(() -> world.async().allreduce(sum, 0, sum, 0, 1, Op.SUM).join())
        .join();
    assertEquals(world.size() * world.size(), sum[0]);
  }

  @Test
  void rostersBuiltAtEachPlaceMeet() {
    int[] places = Storage.sequence(0, world.size());
    Roster first = Roster.of(places);
    // Only one place builds this one, which must not put the others out of step.
    Roster sent = world.bcast(world.role() == 0 ? Roster.of(places) : null, 0);
    for (Roster roster : List.of(first, sent, Roster.of(places))) {
      try (Team team = Team.join(roster).get(0)) {
        assertEquals(world.size(), team.allreduce(1, Op.SUM));
      }
    }
  }

  @Test
  void finishDoesNotWaitForStages() {
    List<Team> roles = Player.twoRolesEach(role -> role / 2);
    CompletableFuture<Void> released = new CompletableFuture<>();
    List<CompletableFuture<Void>> futures = new ArrayList<>();
    Team.finish(() -> {
      futures.add(roles.get(0).async().barrier());
      futures.add(futures.get(0).thenRun(released::join));
      roles.get(1).async().barrier();
    });
    assertTrue(futures.get(0).isDone() && !futures.get(1).isDone());
    released.complete(null);
    roles.forEach(Team::close);
  }

  @Test
  void finishLeavesOutErrorsThatWereThrown() {
    int[] data = {1};
    AsyncTeam async = world.async();
    expectRefusal("finish: 1 error\n  bcast: role 0: the root is -4", () -> Team.finish(() -> {
      assertThrows(CompletionException.class, async.bcast(data, 0, data, 0, 1, -1)::join);
      assertThrows(ExecutionException.class, async.bcast(data, 0, data, 0, 1, -2)::get);
      assertThrows(CompletionException.class,
          async.bcast(data, 0, data, 0, 1, -3).thenApply(unused -> 0)::join);
      async.bcast(data, 0, data, 0, 1, -4);
    }));
  }

  @Test
  void finishShowsAnExceptionThatLeftARoleOut() {
    List<Team> roles = Team.join(Roster.of(world.role(), world.role()));
    CompletableFuture<Void> shown = new CompletableFuture<>();
    shown.thenRun(() -> roles.get(1).async().barrier());
    PrintStream original = System.err;
    System.setErr(new PrintStream(new ByteArrayOutputStream()) {
      @Override
      public void println(Object line) {
        if (line.toString().contains("bad input")) {
          shown.complete(null);
        }
      }
    });
    try {
      assertThrows(IllegalStateException.class, () -> Team.finish(() -> {
        roles.get(0).async().barrier();
        throw new IllegalStateException("bad input");
      }));
    } finally {
      System.setErr(original);
    }
    assertTrue(shown.isDone());
    roles.forEach(Team::close);
  }

  @Test
  void theCollectorRunsWhileOperationsWait() {
    List<Team> roles = Player.twoRolesEach(role -> role / 2);
    int length = 1 << 20;
    byte[][] most = new byte[2][length];
    Team.finish(() -> {
      for (int slot = 0; slot < 2; slot++) {
        try (Team role = roles.get(slot)) {
          role.async().allreduce(ByteBuffer.allocateDirect(length).put(9, (byte) (9 - slot)), 0,
              most[slot], 0, length, Op.MAX).cancel(true);
        }
        System.gc();
      }
    });
    assertEquals(18, most[0][9] + most[1][9]);
  }

  @Test
  void scopesNestAndGatherErrors() {
    int[] sum = {1};
    AsyncTeam async = world.async();
    TeamException thrown = expectRefusal("finish: 2 errors", () -> Team.finish(() -> {
      async.bcast(sum, 0, sum, 0, 1, -5);
      Team.finish(() -> async.allreduce(sum, 0, sum, 0, 1, Op.SUM));
      assertEquals(world.size(), sum[0]);
      async.bcast(sum, 0, sum, 0, 1, -6);
    }));
    expectRefusal("the root is -6", () -> {
      throw thrown.getSuppressed()[1];
    });

    IllegalStateException own = new IllegalStateException();
    assertSame(own, assertThrows(IllegalStateException.class, () -> Team.finish(() -> {
      async.bcast(sum, 0, sum, 0, 1, -7);
      throw own;
    })));
    assertEquals(1, own.getSuppressed().length);
  }
}
