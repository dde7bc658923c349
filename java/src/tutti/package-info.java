/**
 * Teams: collective operations on arrays and direct buffers, over Tutti's MPI library.
 *
 * <p>Start at {@link tutti.Team#world()}. {@link tutti.Collectives} has the operations.
 */
package tutti;
