package tutti;

/** A wrong program for --check to report. Its argument is "blocking" or "async". */
final class Disagreement {
  private Disagreement() {}

  public static void main(String[] arguments) {
    Team world = Team.world();
    Collectives<?, ?> form = arguments[0].equals("async") ? world.async() : world;
    Team.finish(() -> {
      if (world.role() == 0) {
        form.barrier();
      } else {
        form.allreduce(new int[1], 0, new int[1], 0, 1, Op.SUM);
      }
    });
  }
}
