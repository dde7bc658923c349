package tutti;

import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.LongFunction;

/**
 * One role of a team, and its blocking operations. A place, which is a process, may hold several
 * roles, and drive them from a thread each or through {@link #async()}.
 */
public final class Team extends Collectives<Void, Indexed> implements AutoCloseable {
  /** For {@link #split}: the role joins no team. */
  public static final int NO_COLOR = -1;

  private static final class World {
    static final Team TEAM = new Team(Native.world(), false);
  }

  private final long handle;
  private final boolean closable;
  private final int size;
  private final int role;
  /** Keeps the calls of several threads apart. */
  private final Object turn = new Object();
  /** Waits for this role's asynchronous operations, which end in order. Made on first use. */
  private ExecutorService waiter;

  private Team(long handle, boolean closable) {
    this.handle = handle;
    this.closable = closable;
    size = Native.size(handle);
    role = Native.role(handle);
  }

  /** One role at each place; with no launcher, a team of one. The first call is collective. */
  public static Team world() {
    return World.TEAM;
  }

  /**
   * This place's roles in a new team, in ascending order. Collective over the roster's places; at
   * any other it returns none.
   */
  public static List<Team> join(Roster roster) {
    int[] places = roster.places().stream().mapToInt(Integer::intValue).toArray();
    return Arrays.stream(Native.join(places, roster.id())).mapToObj(Team::adopt).toList();
  }

  /**
   * Runs the body, and waits for every operation that this thread started in it, outside inner
   * scopes, but not for stages chained to them. Errors that no {@code join} or {@code get} has
   * thrown become the suppressed ones of a TeamException, or of what the body throws.
   */
  public static void finish(Runnable body) {
    Scope.run(body);
  }

  @Override
  public int size() {
    return size;
  }

  @Override
  public int role() {
    return role;
  }

  /** The role in {@link #world()} of the process that holds {@code member}. */
  public int place(int member) {
    return Native.place(handle, member);
  }

  /** The same operations, which start now and return a future. */
  public AsyncTeam async() {
    return new AsyncTeam(this);
  }

  /**
   * The roles with one color form a team, in which their new roles are 0, 1, ... in any order.
   *
   * @return null for {@link #NO_COLOR}
   */
  public Team split(int color, int newRole) {
    return adopt(run(splitting(color, newRole)));
  }

  /** Returns the root's roster, which the others may pass as null. */
  public Roster bcast(Roster roster, int root) {
    long[] head = new long[2];
    if (role == root) {
      head = roster == null ? null : new long[] {roster.id(), roster.places().size()};
    }
    bcast(head, 0, head, 0, 2, root);
    int[] places = new int[(int) head[1]];
    if (role == root) {
      Arrays.setAll(places, roster.places()::get);
    }
    bcast(places, 0, places, 0, places.length, root);
    return new Roster(Arrays.stream(places).boxed().toList(), head[0]);
  }

  /** Combines one value from each role. */
  public long allreduce(long value, Op op) {
    long[] result = {value};
    allreduce(result, 0, result, 0, 1, op);
    return result[0];
  }

  /** Combines one value from each role. */
  public double allreduce(double value, Op op) {
    double[] result = {value};
    allreduce(result, 0, result, 0, 1, op);
    return result[0];
  }

  /** Gives this role up. What it has started still completes. The world is never closed. */
  @Override
  public void close() {
    if (!closable) {
      return;
    }
    synchronized (turn) {
      Native.release(handle);
      if (waiter != null) {
        waiter.shutdown();
      }
    }
  }

  @Override
  Void perform(Call call) {
    run(call);
    return null;
  }

  @Override
  Indexed search(Search search) {
    run(search.call);
    return search.result();
  }

  static Team adopt(long handle) {
    return handle == 0 ? null : new Team(handle, true);
  }

  static Call splitting(int color, int newRole) {
    return new Call(Kind.SPLIT, 0).count(2).from(new int[] {color, newRole}, 0, 2);
  }

  <T> CompletableFuture<T> start(Call call, LongFunction<T> result) {
    synchronized (turn) {
      long submitted = call.submit(handle, false);
      if (waiter == null) {
        waiter = Executors.newSingleThreadExecutor(Started::newThread);
      }
      Started<T> started = new Started<>(submitted, own -> result.apply(call.complete(own)));
      waiter.execute(started);
      Scope.adopt(started);
      return started.future;
    }
  }

  private long run(Call call) {
    synchronized (turn) {
      return call.complete(call.submit(handle, true));
    }
  }
}
