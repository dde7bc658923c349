package tutti;

import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;

/** The operations that a thread has started inside one {@link Team#finish}. */
final class Scope {
  private static final ThreadLocal<Scope> INNERMOST = new ThreadLocal<>();

  private final List<CompletableFuture<Throwable>> outcomes = new ArrayList<>();

  private Scope() {}

  static void adopt(Started<?> started) {
    Scope scope = INNERMOST.get();
    if (scope != null) {
      scope.outcomes.add(started.outcome);
    }
  }

  static void run(Runnable body) {
    Scope outer = INNERMOST.get();
    Scope scope = new Scope();
    INNERMOST.set(scope);
    try {
      body.run();
    } catch (Throwable thrown) {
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

  private List<Throwable> await() {
    return outcomes.stream().map(CompletableFuture::join).filter(Objects::nonNull).toList();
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
