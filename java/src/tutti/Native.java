package tutti;

import java.io.IOException;
import java.net.URISyntaxException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.CodeSource;

/** The JNI library. A team's handle is looked up on each use, so a stale one only throws. */
final class Native {
  private static final String LIBRARY = "tutti_java";

  static {
    Path beside = besideJar();
    if (beside != null && Files.isRegularFile(beside)) {
      System.load(beside.toString());
    } else {
      System.loadLibrary(LIBRARY);
    }
  }

  private Native() {}

  /** Null if the classes do not come from a file. */
  private static Path besideJar() {
    CodeSource code = Native.class.getProtectionDomain().getCodeSource();
    if (code == null || code.getLocation() == null
        || !code.getLocation().getProtocol().equals("file")) {
      return null;
    }
    try {
      Path jar = Path.of(code.getLocation().toURI()).toRealPath();
      return jar.resolveSibling(System.mapLibraryName(LIBRARY));
    } catch (IOException | URISyntaxException unusable) {
      return null;
    }
  }

  /** Whether the job runs under --check. */
  static native boolean isChecked();

  static native long world();

  static native long[] join(int[] places, long id);

  static native void release(long team);

  static native int size(long team);

  static native int role(long team);

  static native int place(long team, int role);

  static native long submit(long team, boolean blocking, int kind, int root, boolean varying,
      int count, int type, int operator, Object source, boolean sourceIsDirect, int sourceOffset,
      int sourceLength, int[] sendCounts, Object destination, boolean destinationIsDirect,
      int destinationOffset, int destinationLength, int[] receiveCounts, String fault, String line);

  /** A role of this place that has yet to make the same call, or -1. */
  static native int absentRole(long submitted);

  static native long complete(long submitted, Object destinationArray, int destinationOffset);
}
