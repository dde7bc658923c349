package tutti;

import java.util.concurrent.CompletableFuture;

/**
 * The operations of a {@link Team}, as futures that complete by themselves. An array that is a
 * source is read at once. Leave direct buffers and destinations alone until the future is complete.
 * Cancelling a future does not stop its operation.
 */
public final class AsyncTeam
    extends Collectives<CompletableFuture<Void>, CompletableFuture<Indexed>> {
  private final Team team;

  AsyncTeam(Team team) {
    this.team = team;
  }

  @Override
  public int size() {
    return team.size();
  }

  @Override
  public int role() {
    return team.role();
  }

  /** See {@link Team#split}. */
  public CompletableFuture<Team> split(int color, int newRole) {
    return team.start(Team.splitting(color, newRole), Team::adopt);
  }

  @Override
  CompletableFuture<Void> perform(Call call) {
    return team.start(call, unused -> null);
  }

  @Override
  CompletableFuture<Indexed> search(Search search) {
    return team.start(search.call, unused -> search.result());
  }
}
