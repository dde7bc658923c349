package tutti;

import java.io.Serializable;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * A team as a value, for its places to {@link Team#join}. Each of them builds an equal one, or one
 * caller builds it and sends it.
 *
 * @param places for each role, the role in {@link Team#world()} of the process that is to hold it
 * @param id tells apart rosters with the same places, so that threads can join them at once
 */
public record Roster(List<Integer> places, long id) implements Serializable {
  /** Rosters that arrive count too, so their receivers stay in step with their builder. */
  private static final Map<List<Integer>, Long> HIGHEST_IDS = new ConcurrentHashMap<>();

  /** Copies the places. */
  public Roster {
    places = List.copyOf(places);
    HIGHEST_IDS.merge(places, Math.max(id, 0), Math::max);
  }

  /**
   * Takes no communication. The id is one more than the highest that this process has seen with the
   * same places.
   */
  public static Roster of(int... places) {
    List<Integer> list = Arrays.stream(places).boxed().toList();
    return new Roster(list, HIGHEST_IDS.merge(list, 1L, Long::sum));
  }
}
