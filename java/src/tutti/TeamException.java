package tutti;

/** Misuse of a team. If an operation is refused, all its roles get one with the same message. */
public final class TeamException extends RuntimeException {
  private static final long serialVersionUID = 1;

  TeamException(String message) {
    super(message);
  }
}
