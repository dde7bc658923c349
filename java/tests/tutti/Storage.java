package tutti;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;

import java.lang.reflect.Array;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.IntStream;

/** One way to hold small numbers. They start at {@link #OFFSET}, between two guards. */
record Storage(Class<?> type, int width, boolean direct) {
  static final int OFFSET = 1;
  private static final int GUARD = -99;

  private static final List<Storage> ALL = List.of(byte.class, short.class, int.class, long.class,
          float.class, double.class).stream()
      .flatMap(type -> List.of(false, true).stream().map(direct -> of(type, direct)))
      .toList();

  static void forEach(Consumer<Storage> test) {
    ALL.forEach(test);
  }

  static int[] sequence(int first, int count) {
    return IntStream.range(first, first + count).toArray();
  }

  /** The blocks of all roles, end to end. */
  static int[] joined(int size, Function<Integer, int[]> block) {
    return IntStream.range(0, size).flatMap(role -> Arrays.stream(block.apply(role))).toArray();
  }

  private static Storage of(Class<?> type, boolean direct) {
    int width = type == byte.class ? 1 : type == short.class ? 2
        : type == int.class || type == float.class ? 4 : 8;
    return new Storage(type, width, direct);
  }

  boolean isFloating() {
    return type == float.class || type == double.class;
  }

  Object blank(int count) {
    return holding(new int[count]);
  }

  Object holding(int... numbers) {
    int[] all = guarded(numbers);
    Object array = Array.newInstance(type, all.length);
    for (int index = 0; index < all.length; index++) {
      Array.setByte(array, index, (byte) all[index]);
    }
    return direct ? bufferOf(array, all.length) : array;
  }

  void expect(int[] numbers, Object data) {
    int[] all = guarded(numbers);
    Region region = Region.checked("result", data, 0, all.length);
    int[] found = new int[all.length];
    for (int index = 0; index < all.length; index++) {
      found[index] = isFloating() ? (int) region.doubleAt(index) : (int) region.longAt(index);
    }
    assertArrayEquals(all, found, this::toString);
  }

  private static int[] guarded(int[] numbers) {
    int[] all = new int[numbers.length + 2];
    Arrays.fill(all, GUARD);
    System.arraycopy(numbers, 0, all, OFFSET, numbers.length);
    return all;
  }

  /** At an odd address, and with its position at the end. */
  private Object bufferOf(Object array, int length) {
    ByteBuffer bytes = ByteBuffer.allocateDirect(length * width + 1).position(1).slice();
    bytes.order(ByteOrder.nativeOrder());
    return switch (type.getName()) {
      case "byte" -> bytes.put((byte[]) array);
      case "short" -> bytes.asShortBuffer().put((short[]) array);
      case "int" -> bytes.asIntBuffer().put((int[]) array);
      case "long" -> bytes.asLongBuffer().put((long[]) array);
      case "float" -> bytes.asFloatBuffer().put((float[]) array);
      default -> bytes.asDoubleBuffer().put((double[]) array);
    };
  }
}
