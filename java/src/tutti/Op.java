package tutti;

/** How a reduction combines two elements. The logical and bitwise ones need an integer type. */
public enum Op {
  SUM(1),
  PRODUCT(2),
  MIN(3),
  MAX(4),
  /** The logical operators take 0 as false, and any other value as true. */
  LOGICAL_AND(5),
  LOGICAL_OR(6),
  LOGICAL_XOR(7),
  BIT_AND(8),
  BIT_OR(9),
  BIT_XOR(10);

  /** As in the C++ enumeration Builtin. */
  final int code;

  Op(int code) {
    this.code = code;
  }

  boolean needsIntegers() {
    return compareTo(LOGICAL_AND) >= 0;
  }
}
