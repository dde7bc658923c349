package tutti;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;

/** A role, and the form in which a test is to call its operations. */
record Player(Team team, int role, int size, int last, boolean asynchronous) {
  /** Runs the test for every role of teams of each layout, in both forms, each role in a thread. */
  static void onEveryLayout(Consumer<Player> test) {
    int places = Team.world().size();
    for (List<Team> roles : List.of(List.of(Team.world()), twoRolesEach(role -> role / 2),
        twoRolesEach(role -> role % places))) {
      roles.stream().map(team -> start(team, test)).toList().forEach(CompletableFuture::join);
    }
  }

  static List<Team> twoRolesEach(IntUnaryOperator placeOf) {
    Team world = Team.world();
    int[] places = IntStream.range(0, 2 * world.size()).map(placeOf).toArray();
    return Team.join(world.bcast(world.role() == 0 ? Roster.of(places) : null, 0));
  }

  private static CompletableFuture<Void> start(Team team, Consumer<Player> test) {
    return CompletableFuture.runAsync(() -> {
      try (team) {
        for (boolean asynchronous : new boolean[] {false, true}) {
          test.accept(new Player(team, team.role(), team.size(), team.size() - 1, asynchronous));
        }
      } catch (RuntimeException | Error error) {
        Main.fail(error);
      }
    }, work -> new Thread(work).start());
  }

  /** Performs an operation to its end, and returns its result. */
  Object play(Function<Collectives<?, ?>, Object> operation) {
    return asynchronous ? await(operation.apply(team.async())) : operation.apply(team);
  }

  Team split(int color, int newRole) {
    return asynchronous ? (Team) await(team.async().split(color, newRole))
        : team.split(color, newRole);
  }

  private static Object await(Object future) {
    try {
      return ((CompletableFuture<?>) future).join();
    } catch (CompletionException wrapper) {
      throw (RuntimeException) wrapper.getCause();
    }
  }
}
