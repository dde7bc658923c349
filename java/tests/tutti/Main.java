package tutti;

import static org.junit.platform.engine.discovery.DiscoverySelectors.selectClass;

import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;

/** Runs the tests on every rank, in the same order. The first failure ends the job. */
final class Main implements TestExecutionListener {
  private int passed;

  public static void main(String[] arguments) {
    Main listener = new Main();
    LauncherFactory.create().execute(
        LauncherDiscoveryRequestBuilder.request()
            .selectors(selectClass(ExchangesTest.class), selectClass(ReductionsTest.class),
                selectClass(MisuseTest.class), selectClass(TeamsTest.class))
            .build(),
        listener);
    System.out.println(listener.passed + " tests passed");
    if (listener.passed == 0) {
      System.exit(1);
    }
    // The exit has to complete this one.
    Team.world().async().allreduce(new int[1], 0, new int[1], 0, 1, Op.SUM);
  }

  /** For a thread whose failure would leave the other roles waiting. */
  static void fail(Throwable error) {
    error.printStackTrace();
    System.exit(1);
  }

  @Override
  public void executionFinished(TestIdentifier test, TestExecutionResult result) {
    result.getThrowable().ifPresent(Main::fail);
    passed += test.isTest() ? 1 : 0;
  }
}
