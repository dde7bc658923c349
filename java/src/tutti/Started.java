package tutti;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.LongFunction;

/** An asynchronous operation. Running it waits for the operation, and completes its future. */
final class Started<T> implements Runnable {
  /** What a user chains to a future may wait for a later one, so it must not hold up the waiter. */
  private static final Executor COMPLETERS = Executors.newCachedThreadPool(Started::newThread);

  final CompletableFuture<T> future = new Watched<>();
  /** Has the error, or null. Unlike the user's future, nothing can complete it early. */
  private final CompletableFuture<Throwable> outcome = new CompletableFuture<>();

  private final long submitted;
  /** Null once it has run, so that a future does not hold on to the operation's buffers. */
  private LongFunction<T> await;
  private volatile boolean errorWasSeen;

  Started(long submitted, LongFunction<T> await) {
    this.submitted = submitted;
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
      T result = await.apply(submitted);
      conclude(() -> future.complete(result), null);
    } catch (RuntimeException | Error error) {
      conclude(() -> future.completeExceptionally(error), error);
    } finally {
      await = null;
    }
  }

  /** A role of this place that has yet to make the same call, or -1. */
  int absentRole() {
    return Native.absentRole(submitted);
  }

  /** Waits until the future is done, but not for its stages. Returns an error that nobody saw. */
  Throwable awaitUnseenError() {
    Throwable error = outcome.join();
    // The future is the completer's next step. Joining it could run its stages on this thread.
    while (!future.isDone()) {
      Thread.yield();
    }
    return errorWasSeen ? null : error;
  }

  private void conclude(Runnable completion, Throwable error) {
    COMPLETERS.execute(() -> {
      outcome.complete(error);
      completion.run();
    });
  }

  /** The future, or a stage of it. Notes when it throws the operation's error to a caller. */
  private final class Watched<U> extends CompletableFuture<U> {
    @Override
    public <V> CompletableFuture<V> newIncompleteFuture() {
      return new Watched<>();
    }

    @Override
    public U join() {
      try {
        return super.join();
      } catch (CompletionException thrown) {
        throw noted(thrown);
      }
    }

    @Override
    public U getNow(U valueIfAbsent) {
      return isDone() ? join() : valueIfAbsent;
    }

    @Override
    public U get() throws InterruptedException, ExecutionException {
      try {
        return super.get();
      } catch (ExecutionException thrown) {
        throw noted(thrown);
      }
    }

    @Override
    public U get(long timeout, TimeUnit unit)
        throws InterruptedException, ExecutionException, TimeoutException {
      try {
        return super.get(timeout, unit);
      } catch (ExecutionException thrown) {
        throw noted(thrown);
      }
    }

    private <E extends Exception> E noted(E thrown) {
      if (thrown.getCause() != null && thrown.getCause() == outcome.getNow(null)) {
        errorWasSeen = true;
      }
      return thrown;
    }
  }
}
