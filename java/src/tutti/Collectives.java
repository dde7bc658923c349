package tutti;

/**
 * The operations of a team. All its roles call the same ones in the same order.
 *
 * <p>A source or destination is an array of byte, short, int, long, float or double, or a direct
 * buffer of one of these in native byte order. Offsets and counts are in elements. An offset counts
 * from the start of a buffer, whose position is neither used nor changed, and whose limit is its
 * length. Source and destination may overlap. What a role does not use may be null.
 *
 * <p>If any role's arguments are wrong, or the roles disagree on the operation, root, count, type
 * or operator, all get a {@link TeamException} with the cause, and no destination changes.
 *
 * @param <D> what most operations return: nothing, or a future of nothing
 * @param <I> what the searches return: an {@link Indexed}, or a future of one
 */
public abstract sealed class Collectives<D, I> permits Team, AsyncTeam {
  Collectives() {}

  /** The number of roles. */
  public abstract int size();

  /** This role, from 0. */
  public abstract int role();

  abstract D perform(Call call);

  abstract I search(Search search);

  /** Completes when all roles have called it. */
  public D barrier() {
    return perform(new Call(Kind.BARRIER, 0));
  }

  /** Copies the root's source to every destination, its own included. */
  public D bcast(Object source, int sourceOffset, Object destination, int destinationOffset,
      int count, int root) {
    Call call = new Call(Kind.BCAST, root).count(count);
    if (role() == root) {
      call.from(source, sourceOffset, count);
    }
    return perform(call.to(destination, destinationOffset, count));
  }

  /** Gives role r the r-th block of {@code count} elements of the root's source. */
  public D scatter(Object source, int sourceOffset, Object destination, int destinationOffset,
      int count, int root) {
    Call call = new Call(Kind.SCATTER, root).count(count);
    if (role() == root) {
      call.from(source, sourceOffset, (long) count * size());
    }
    return perform(call.to(destination, destinationOffset, count));
  }

  /** Gives role r the next {@code counts[r]} elements of the root's source, its {@code count}. */
  public D scatterv(Object source, int sourceOffset, int[] counts, Object destination,
      int destinationOffset, int count, int root) {
    Call call = new Call(Kind.SCATTER, root).varying().count(count);
    if (role() == root) {
      call.from(source, sourceOffset, counts);
    }
    return perform(call.to(destination, destinationOffset, count));
  }

  /** Gives the root {@code count} elements from each role, in role order. */
  public D gather(Object source, int sourceOffset, Object destination, int destinationOffset,
      int count, int root) {
    Call call = new Call(Kind.GATHER, root).count(count).from(source, sourceOffset, count);
    if (role() == root) {
      call.to(destination, destinationOffset, (long) count * size());
    }
    return perform(call);
  }

  /** Gives the root each role's {@code count} elements, which it expects in {@code counts}. */
  public D gatherv(Object source, int sourceOffset, int count, Object destination,
      int destinationOffset, int[] counts, int root) {
    Call call = new Call(Kind.GATHER, root).varying().count(count);
    call.from(source, sourceOffset, count);
    if (role() == root) {
      call.to(destination, destinationOffset, counts);
    }
    return perform(call);
  }

  /** Like {@link #gather}, to every role. */
  public D allgather(Object source, int sourceOffset, Object destination, int destinationOffset,
      int count) {
    Call call = new Call(Kind.ALLGATHER, 0).count(count).from(source, sourceOffset, count);
    return perform(call.to(destination, destinationOffset, (long) count * size()));
  }

  /** Like {@link #gatherv}, to every role. */
  public D allgatherv(Object source, int sourceOffset, int count, Object destination,
      int destinationOffset, int[] counts) {
    Call call = new Call(Kind.ALLGATHER, 0).varying().count(count);
    call.from(source, sourceOffset, count);
    return perform(call.to(destination, destinationOffset, counts));
  }

  /** Gives role r the r-th block of {@code count} elements of every source, in role order. */
  public D alltoall(Object source, int sourceOffset, Object destination, int destinationOffset,
      int count) {
    long length = (long) count * size();
    Call call = new Call(Kind.ALLTOALL, 0).count(count).from(source, sourceOffset, length);
    return perform(call.to(destination, destinationOffset, length));
  }

  /** Sends {@code sendCounts[r]} elements to role r, and expects {@code receiveCounts[r]}. */
  public D alltoallv(Object source, int sourceOffset, int[] sendCounts, Object destination,
      int destinationOffset, int[] receiveCounts) {
    Call call = new Call(Kind.ALLTOALL, 0).varying().from(source, sourceOffset, sendCounts);
    return perform(call.to(destination, destinationOffset, receiveCounts));
  }

  /** Combines the sources element by element, for the root. */
  public D reduce(Object source, int sourceOffset, Object destination, int destinationOffset,
      int count, Op op, int root) {
    Call call = new Call(Kind.REDUCE, root).count(count).from(source, sourceOffset, count).with(op);
    return perform(role() == root ? call.to(destination, destinationOffset, count) : call);
  }

  /** Combines the sources element by element, for every role. */
  public D allreduce(Object source, int sourceOffset, Object destination, int destinationOffset,
      int count, Op op) {
    Call call = new Call(Kind.ALLREDUCE, 0).count(count).from(source, sourceOffset, count).with(op);
    return perform(call.to(destination, destinationOffset, count));
  }

  /** Combines the sources of the roles up to this one. */
  public D scan(Object source, int sourceOffset, Object destination, int destinationOffset,
      int count, Op op) {
    Call call = new Call(Kind.SCAN, 0).count(count).from(source, sourceOffset, count).with(op);
    return perform(call.to(destination, destinationOffset, count));
  }

  /** Combines the sources of the roles before this one. Role 0 does not use its destination. */
  public D exscan(Object source, int sourceOffset, Object destination, int destinationOffset,
      int count, Op op) {
    Call call = new Call(Kind.EXSCAN, 0).count(count).from(source, sourceOffset, count).with(op);
    return perform(role() != 0 ? call.to(destination, destinationOffset, count) : call);
  }

  /**
   * Finds the largest of the values of all roles, whose counts may differ. This role's have the
   * indices from {@code firstIndex} on. The smallest index wins a tie, and a NaN loses to every
   * number.
   */
  public I indexOfMax(Object values, int offset, int count, long firstIndex) {
    return search(new Search(true, values, offset, count, firstIndex));
  }

  /** With one value from each role. */
  public I indexOfMax(double value, long index) {
    return indexOfMax(new double[] {value}, 0, 1, index);
  }

  /** With one value from each role. */
  public I indexOfMax(long value, long index) {
    return indexOfMax(new long[] {value}, 0, 1, index);
  }

  /** Like {@link #indexOfMax(Object, int, int, long)}, for the smallest value. */
  public I indexOfMin(Object values, int offset, int count, long firstIndex) {
    return search(new Search(false, values, offset, count, firstIndex));
  }

  /** With one value from each role. */
  public I indexOfMin(double value, long index) {
    return indexOfMin(new double[] {value}, 0, 1, index);
  }

  /** With one value from each role. */
  public I indexOfMin(long value, long index) {
    return indexOfMin(new long[] {value}, 0, 1, index);
  }
}
