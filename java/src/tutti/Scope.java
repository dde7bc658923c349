package tutti;

import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/** The operations that a thread has started inside one {@link Team#finish}. */
final class Scope {
  private static final ThreadLocal<Scope> INNERMOST = new ThreadLocal<>();
  /** How long another thread gets to make an absent role's call, before a wait is reported. */
  private static final long PATIENCE = TimeUnit.SECONDS.toNanos(2);

  private final List<Started<?>> operations = new ArrayList<>();

  private Scope() {}

  static void adopt(Started<?> started) {
    Scope scope = INNERMOST.get();
    if (scope != null) {
      scope.operations.add(started);
    }
  }

  static void run(Runnable body) {
    Scope outer = INNERMOST.get();
    Scope scope = new Scope();
    INNERMOST.set(scope);
    try {
      body.run();
    } catch (Throwable thrown) {
      scope.reportIfStuck(thrown);
      scope.await().stream().filter(error -> error != thrown).forEach(thrown::addSuppressed);
      throw thrown;
    } finally {
      INNERMOST.set(outer);
    }
    List<Throwable> errors = scope.await();
    if (!errors.isEmpty()) {
      throw summaryOf(errors);
    }
  }

  /** Shows what the body threw if that may have left a role of this place out for good. */
  private void reportIfStuck(Throwable thrown) {
    long end = System.nanoTime() + PATIENCE;
    for (Started<?> started : operations) {
      for (int role = started.absentRole(); role >= 0; role = started.absentRole()) {
        if (System.nanoTime() - end >= 0) {
          System.err.println("tutti: finish waits for an operation which role " + role
              + " of this place has not called. Its body threw:");
          thrown.printStackTrace();
          return;
        }
        LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(1));
      }
    }
  }

  private List<Throwable> await() {
    return operations.stream().map(Started::awaitUnseenError).filter(Objects::nonNull).toList();
  }

  private static TeamException summaryOf(List<Throwable> errors) {
    StringBuilder message = new StringBuilder("finish: " + errors.size());
    message.append(errors.size() == 1 ? " error" : " errors");
    errors.forEach(error -> message.append("\n  ").append(error.getMessage()));
    TeamException summary = new TeamException(message.toString());
    errors.forEach(summary::addSuppressed);
    return summary;
  }
}
