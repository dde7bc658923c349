package tutti;

import java.lang.reflect.Array;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.nio.ShortBuffer;

/** Elements of an array or a direct buffer. Native code relies on its bounds. */
record Region(Object data, ElementType type, int offset, int length) {
  static final Region NONE = new Region(null, null, 0, 0);

  /** Throws a TeamException that calls the region {@code name}, unless it exists. */
  static Region checked(String name, Object data, int offset, long length) {
    ElementType type = ElementType.of(data);
    if (type == null) {
      throw new TeamException("the " + name + " is "
          + (data == null ? "null" : "a " + data.getClass().getTypeName())
          + ", but must be an array or a direct buffer of byte, short, int, long, float or double");
    }
    if (data instanceof Buffer buffer && !buffer.isDirect()) {
      throw new TeamException("the " + name + " is a buffer that is not direct");
    }
    if (data instanceof Buffer && type.orderOf(data) != ByteOrder.nativeOrder()) {
      throw new TeamException("the " + name + " is a buffer that is not in native byte order");
    }
    int limit = data instanceof Buffer buffer ? buffer.limit() : Array.getLength(data);
    if (offset < 0 || length < 0 || offset + length > limit) {
      throw new TeamException("the " + name + " has " + limit + " elements, so " + length
          + " from offset " + offset + " are out of bounds");
    }
    return new Region(data, type, offset, (int) length);
  }

  boolean isDirect() {
    return data instanceof Buffer;
  }

  /** For an integer type. */
  long longAt(int index) {
    int at = offset + index;
    if (!isDirect()) {
      return Array.getLong(data, at);
    }
    return switch (type) {
      case BYTE -> ((ByteBuffer) data).get(at);
      case SHORT -> ((ShortBuffer) data).get(at);
      case INT -> ((IntBuffer) data).get(at);
      default -> ((LongBuffer) data).get(at);
    };
  }

  /** For a floating type. */
  double doubleAt(int index) {
    int at = offset + index;
    if (!isDirect()) {
      return Array.getDouble(data, at);
    }
    return data instanceof FloatBuffer floats ? floats.get(at) : ((DoubleBuffer) data).get(at);
  }
}
