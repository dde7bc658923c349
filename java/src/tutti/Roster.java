package tutti;

import java.io.Serializable;
import java.util.Arrays;
import java.util.List;

/**
 * A team as a value: one caller makes it, sends it, and its places {@link Team#join} it.
 *
 * @param places for each role, the role in {@link Team#world()} of the process that is to hold it
 * @param id tells apart rosters that were made separately, so that threads can join them at once
 */
public record Roster(List<Integer> places, long id) implements Serializable {
  /** Copies the places. */
  public Roster {
    places = List.copyOf(places);
  }

  /** Makes a roster with a new id. Takes no communication. */
  public static Roster of(int... places) {
    return new Roster(Arrays.stream(places).boxed().toList(), Native.newRosterId());
  }
}
