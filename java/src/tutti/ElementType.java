package tutti;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.nio.ShortBuffer;
import java.util.Locale;

/** In the order of the native table. */
enum ElementType {
  BYTE(byte[].class, ByteBuffer.class),
  SHORT(short[].class, ShortBuffer.class),
  INT(int[].class, IntBuffer.class),
  LONG(long[].class, LongBuffer.class),
  FLOAT(float[].class, FloatBuffer.class),
  DOUBLE(double[].class, DoubleBuffer.class),
  /** Two longs: a value and its index. */
  INDEXED_LONG(Void.class, Void.class),
  /** Two longs: the bits of a value, and its index. */
  INDEXED_DOUBLE(Void.class, Void.class);

  private static final ElementType[] ALL = values();

  private final Class<?> array;
  private final Class<?> buffer;

  ElementType(Class<?> array, Class<?> buffer) {
    this.array = array;
    this.buffer = buffer;
  }

  /** Null for anything but an array or a buffer of one of the types. */
  static ElementType of(Object data) {
    for (ElementType type : ALL) {
      if (type.array.isInstance(data) || type.buffer.isInstance(data)) {
        return type;
      }
    }
    return null;
  }

  boolean isFloating() {
    return this == FLOAT || this == DOUBLE;
  }

  /** Bytes have no order, whatever their buffer says. */
  ByteOrder orderOf(Object data) {
    return switch (this) {
      case SHORT -> ((ShortBuffer) data).order();
      case INT -> ((IntBuffer) data).order();
      case LONG -> ((LongBuffer) data).order();
      case FLOAT -> ((FloatBuffer) data).order();
      case DOUBLE -> ((DoubleBuffer) data).order();
      default -> ByteOrder.nativeOrder();
    };
  }

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
