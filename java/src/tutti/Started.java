package tutti;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.function.Supplier;

/** An asynchronous operation. Running it waits for the operation, and completes its future. */
final class Started<T> implements Runnable {
  /** What a user chains to a future may wait for a later one, so it must not hold up the waiter. */
  private static final Executor COMPLETERS = Executors.newCachedThreadPool(Started::newThread);

  final CompletableFuture<T> future = new CompletableFuture<>();
  /** Has the error, or null. Unlike the user's future, nothing can complete it early. */
  final CompletableFuture<Throwable> outcome = new CompletableFuture<>();

  private final Supplier<T> await;

  Started(Supplier<T> await) {
    this.await = await;
  }

  static Thread newThread(Runnable work) {
    Thread thread = new Thread(work, "tutti-team");
    thread.setDaemon(true);
    return thread;
  }

  @Override
  public void run() {
    try {
      T result = await.get();
      conclude(() -> future.complete(result), null);
    } catch (RuntimeException | Error error) {
      conclude(() -> future.completeExceptionally(error), error);
    }
  }

  private void conclude(Runnable completion, Throwable error) {
    COMPLETERS.execute(() -> {
      completion.run();
      outcome.complete(error);
    });
  }
}
