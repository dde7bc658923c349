package tutti;

/**
 * A value and where it is.
 *
 * @param value a Double if the elements are floats or doubles, and otherwise a Long
 * @param index {@link #NONE} if there were no values at all
 */
public record Indexed(Number value, long index) {
  /** The index of no value. */
  public static final long NONE = Long.MAX_VALUE;
}
