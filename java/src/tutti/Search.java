package tutti;

/** One role's part in indexOfMax or indexOfMin. */
final class Search {
  /** As in the C++ enumeration Builtin. */
  private static final int INDEX_OF_MAX = 11;

  private static final int INDEX_OF_MIN = 12;

  final Call call = new Call(Kind.ALLREDUCE, 0);
  private final long[] pair = {0, Indexed.NONE};
  private final boolean largest;
  private boolean floating;

  Search(boolean largest, Object values, int offset, int count, long firstIndex) {
    this.largest = largest;
    try {
      Region region = Region.checked("source", values, offset, count);
      floating = region.type().isFloating();
      if (count > 0) {
        int best = bestIn(region);
        pair[0] = floating ? Double.doubleToLongBits(region.doubleAt(best)) : region.longAt(best);
        pair[1] = firstIndex + best;
      }
    } catch (TeamException wrong) {
      call.refuse(wrong.getMessage());
    }
    call.candidate(pair, floating ? ElementType.INDEXED_DOUBLE : ElementType.INDEXED_LONG,
        largest ? INDEX_OF_MAX : INDEX_OF_MIN);
  }

  /** Once the call is complete. */
  Indexed result() {
    if (floating) {
      return new Indexed(Double.longBitsToDouble(pair[0]), pair[1]);
    }
    return new Indexed(pair[0], pair[1]);
  }

  private int bestIn(Region region) {
    int best = 0;
    for (int index = 1; index < region.length(); index++) {
      if (beats(region, index, best)) {
        best = index;
      }
    }
    return best;
  }

  private boolean beats(Region region, int challenger, int holder) {
    if (!floating) {
      long next = region.longAt(challenger);
      return largest ? next > region.longAt(holder) : next < region.longAt(holder);
    }
    double next = region.doubleAt(challenger);
    double best = region.doubleAt(holder);
    if (Double.isNaN(best)) {
      return !Double.isNaN(next);
    }
    return largest ? next > best : next < best;
  }
}
