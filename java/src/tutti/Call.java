package tutti;

import java.lang.ref.Reference;
import java.nio.Buffer;
import java.util.Arrays;

/**
 * One role's part in an operation. A wrong argument does not throw here: the role takes part with
 * the cause in hand, so that all roles throw and none is left waiting.
 */
final class Call {
  private static final boolean CHECKED = Native.isChecked();

  private final Kind kind;
  private final int root;
  private ElementType type = ElementType.BYTE;
  private int count;
  private int operator;
  private boolean varying;
  private Region source = Region.NONE;
  private Region destination = Region.NONE;
  private int[] sendCounts;
  private int[] receiveCounts;
  private String fault;

  Call(Kind kind, int root) {
    this.kind = kind;
    this.root = root;
  }

  /** The length of every block, or in a v form that of the buffer which is not divided by role. */
  Call count(int elements) {
    count = elements;
    return elements < 0 ? refuse("the count is " + elements) : this;
  }

  Call varying() {
    varying = true;
    return this;
  }

  Call from(Object data, int offset, long length) {
    source = region("source", data, offset, length);
    return this;
  }

  Call from(Object data, int offset, int[] counts) {
    sendCounts = counts == null ? new int[0] : counts.clone();
    return from(data, offset, total(sendCounts));
  }

  Call to(Object data, int offset, long length) {
    if (data instanceof Buffer buffer && buffer.isReadOnly()) {
      return refuse("the destination is a read-only buffer");
    }
    destination = region("destination", data, offset, length);
    return this;
  }

  Call to(Object data, int offset, int[] counts) {
    receiveCounts = counts == null ? new int[0] : counts.clone();
    return to(data, offset, total(receiveCounts));
  }

  /** Follows {@code from}. */
  Call with(Op op) {
    if (op == null) {
      return refuse("the operator is null");
    }
    operator = op.code;
    return op.needsIntegers() && type.isFloating()
        ? refuse(op + " needs integers, but the elements are of type " + type)
        : this;
  }

  /** Reduces a value and its index in place. */
  Call candidate(long[] pair, ElementType pairType, int operatorCode) {
    type = pairType;
    operator = operatorCode;
    source = new Region(pair, pairType, 0, 1);
    destination = source;
    return count(1);
  }

  Call refuse(String cause) {
    if (fault == null) {
      fault = cause;
    }
    return this;
  }

  /** Returns what {@link #complete} needs, which must then be called once. */
  long submit(long team, boolean blocking) {
    return Native.submit(team, blocking, kind.ordinal(), root, varying, count, type.ordinal(),
        operator, source.data(), source.isDirect(), source.offset(), source.length(), sendCounts,
        destination.data(), destination.isDirect(), destination.offset(), destination.length(),
        receiveCounts, fault, CHECKED ? lineOfCaller() : null);
  }

  /** Waits. Returns the handle of the new team after a split, or else 0. */
  long complete(long submitted) {
    try {
      Object array = destination.isDirect() ? null : destination.data();
      return Native.complete(submitted, array, destination.offset());
    } finally {
      // The collector would free the memory of a direct buffer that only MPI still uses.
      Reference.reachabilityFence(this);
    }
  }

  private Region region(String name, Object data, int offset, long length) {
    try {
      Region region = Region.checked(name, data, offset, length);
      if (source != Region.NONE && region.type() != type) {
        refuse("the source is of type " + type + ", but the destination of type " + region.type());
        return Region.NONE;
      }
      type = region.type();
      return region;
    } catch (TeamException wrong) {
      refuse(wrong.getMessage());
      return Region.NONE;
    }
  }

  /** As in "KMeans.java:41", for the innermost frame that is not of this library. */
  private static String lineOfCaller() {
    return StackWalker.getInstance(StackWalker.Option.RETAIN_CLASS_REFERENCE).walk(frames -> frames
        .filter(frame -> !isOfLibrary(frame.getDeclaringClass()))
        .map(frame -> frame.getFileName() == null || frame.getLineNumber() < 0
            ? frame.getClassName() + "." + frame.getMethodName()
            : frame.getFileName() + ":" + frame.getLineNumber())
        .findFirst()
        .orElse(""));
  }

  private static boolean isOfLibrary(Class<?> type) {
    return type.getPackage() == Call.class.getPackage()
        && type.getProtectionDomain() == Call.class.getProtectionDomain();
  }

  /** The native code names a count that is negative, or missing. */
  private static long total(int[] counts) {
    return Arrays.stream(counts).asLongStream().filter(each -> each > 0).sum();
  }
}
