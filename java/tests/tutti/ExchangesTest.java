package tutti;

import static tutti.Storage.OFFSET;
import static tutti.Storage.joined;
import static tutti.Storage.sequence;

import java.util.function.BiConsumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

final class ExchangesTest {
  static void everywhere(BiConsumer<Player, Storage> test) {
    Player.onEveryLayout(player -> Storage.forEach(storage -> test.accept(player, storage)));
  }

  /** Lengths that differ by role, with empty blocks among them. */
  private static int share(int role) {
    return (role + 1) % 3;
  }

  private static int[] shares(int size) {
    return IntStream.range(0, size).map(ExchangesTest::share).toArray();
  }

  private static int[] blockOf(int role) {
    return sequence(10 * role + 1, share(role));
  }

  private static int[] message(int from, int to) {
    return sequence(10 * from + to, share(from + 2 * to));
  }

  @Test
  void barrierAndBcast() {
    everywhere((p, s) -> {
      p.play(Collectives::barrier);
      Object source = p.role() == p.last() ? s.holding(4, 5, 6) : null;
      Object all = s.blank(3);
      p.play(team -> team.bcast(source, OFFSET, all, OFFSET, 3, p.last()));
      s.expect(sequence(4, 3), all);
    });
  }

  @Test
  void scatters() {
    everywhere((p, s) -> {
      boolean isRoot = p.role() == p.last();
      Object pairs = isRoot ? s.holding(sequence(1, 2 * p.size())) : null;
      Object pair = s.blank(2);
      p.play(team -> team.scatter(pairs, OFFSET, pair, OFFSET, 2, p.last()));
      s.expect(sequence(1 + 2 * p.role(), 2), pair);

      Object blocks = isRoot ? s.holding(joined(p.size(), ExchangesTest::blockOf)) : null;
      int[] counts = isRoot ? shares(p.size()) : null;
      Object own = s.blank(share(p.role()));
      p.play(team -> team.scatterv(blocks, OFFSET, counts, own, OFFSET, share(p.role()), p.last()));
      s.expect(blockOf(p.role()), own);
    });
  }

  @Test
  void gathers() {
    everywhere((p, s) -> {
      boolean isRoot = p.role() == p.last();
      int[] all = joined(p.size(), ExchangesTest::blockOf);
      Object pair = s.holding(sequence(1 + 2 * p.role(), 2));
      Object pairs = isRoot ? s.blank(2 * p.size()) : null;
      p.play(team -> team.gather(pair, OFFSET, pairs, OFFSET, 2, p.last()));
      Object own = s.holding(blockOf(p.role()));
      Object blocks = isRoot ? s.blank(all.length) : null;
      int[] counts = isRoot ? shares(p.size()) : null;
      p.play(team -> team.gatherv(own, OFFSET, share(p.role()), blocks, OFFSET, counts, p.last()));
      if (isRoot) {
        s.expect(sequence(1, 2 * p.size()), pairs);
        s.expect(all, blocks);
      }
    });
  }

  @Test
  void allgathers() {
    everywhere((p, s) -> {
      int[] own = IntStream.range(0, p.size()).map(role -> role == p.role() ? role : -1).toArray();
      Object inPlace = s.holding(own);
      p.play(team -> team.allgather(inPlace, OFFSET + p.role(), inPlace, OFFSET, 1));
      s.expect(sequence(0, p.size()), inPlace);

      int[] all = joined(p.size(), ExchangesTest::blockOf);
      Object block = s.holding(blockOf(p.role()));
      Object blocks = s.blank(all.length);
      p.play(team ->
          team.allgatherv(block, OFFSET, share(p.role()), blocks, OFFSET, shares(p.size())));
      s.expect(all, blocks);
    });
  }

  @Test
  void alltoalls() {
    everywhere((p, s) -> {
      Object row = s.holding(sequence(10 * p.role(), 2 * p.size()));
      Object column = s.blank(2 * p.size());
      p.play(team -> team.alltoall(row, OFFSET, column, OFFSET, 2));
      s.expect(joined(p.size(), from -> sequence(10 * from + 2 * p.role(), 2)), column);

      int[] expected = joined(p.size(), from -> message(from, p.role()));
      Object sent = s.holding(joined(p.size(), to -> message(p.role(), to)));
      Object received = s.blank(expected.length);
      int[] out = joined(p.size(), to -> new int[] {message(p.role(), to).length});
      int[] in = joined(p.size(), from -> new int[] {message(from, p.role()).length});
      p.play(team -> team.alltoallv(sent, OFFSET, out, received, OFFSET, in));
      s.expect(expected, received);
    });
  }
}
