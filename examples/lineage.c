// Traces lineages back in time over a landscape until each one founds a species.
//
//     mpiexec -n 4 lineage
//
// Each rank owns a strip of the landscape, and passes on the lineages that wander out of it. Time
// advances in windows that open at the earliest event anywhere. Within a window ranks only poll,
// and they vote on when it is over. A lineage's random numbers depend on nothing but itself, so any
// number of ranks gives the same result, which is checked against a run with no messages.

#include <inttypes.h>
#include <math.h>
#include <mpi.h>
#include <stdalign.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>

enum { side = 64, lineage_count = side * side, mean_moves = 40, batch_limit = 64 };
enum { migration_tag, report_tag };
static const double window_length = 25;

/// 53 bytes of data. MPI pads a struct type as C does, so its extent is 56 with no resizing.
typedef struct {
  uint64_t random;
  double event_time, prior_time, distance;
  uint32_t origin_x, origin_y;
  uint32_t x, y, moves;
  int8_t speciated;
} Lineage;

typedef struct {
  double time;
  uint32_t rank;
} Event;

typedef struct {
  uint64_t species, checksum;
} Tally;

typedef struct {
  int rank, ranks;
  Lineage held[lineage_count];  // Residents, and emigrants that wait for the outbox.
  int held_count;
  Lineage outbox[batch_limit];
  Tally unreported, outgoing_report;
  Tally incoming_report, total;  // Used on rank 0.
  MPI_Request migration, report_send, report_receive;
} Strip;

static void require(bool condition, const char* complaint) {
  if (condition) return;
  fprintf(stderr, "lineage: %s\n", complaint);
  MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}

// The model.

/// Knuth's linear congruential generator, whose high bits are the good ones.
static uint32_t draw(Lineage* lineage, uint32_t limit) {
  lineage->random = lineage->random * 6364136223846793005U + 1442695040888963407U;
  return (uint32_t)(lineage->random >> 33) % limit;
}

static void schedule(Lineage* lineage) {
  lineage->prior_time = lineage->event_time;
  lineage->event_time -= log((draw(lineage, 1 << 30) + 1.0) / (1 << 30));
}

static Lineage first_lineage(uint32_t index) {
  const uint32_t x = index % side;
  const uint32_t y = index / side;
  Lineage lineage = {.random = index, .origin_x = x, .origin_y = y, .x = x, .y = y};
  schedule(&lineage);
  return lineage;
}

static void run_event(Lineage* lineage) {
  lineage->speciated = (int8_t)(draw(lineage, mean_moves) == 0);
  if (lineage->speciated) return;
  const int east = (int)draw(lineage, 7) - 3;
  const int north = (int)draw(lineage, 7) - 3;
  lineage->x = (lineage->x + side + east) % side;
  lineage->y = (lineage->y + side + north) % side;
  lineage->distance += hypot(east, north);
  ++lineage->moves;
  schedule(lineage);
}

static void count_species(Tally* tally, const Lineage* founder) {
  const uint64_t fields[] = {founder->random,
                             (uint64_t)(founder->event_time * 1e9),
                             (uint64_t)(founder->prior_time * 1e9),
                             (uint64_t)(founder->distance * 1e9),
                             founder->origin_x,
                             founder->origin_y,
                             founder->x,
                             founder->y,
                             founder->moves};
  uint64_t hash = 0;
  for (size_t index = 0; index < sizeof fields / sizeof *fields; ++index) {
    hash = hash * 1000003 + fields[index];
  }
  tally->checksum += hash;
  ++tally->species;
}

static Tally serial_tally(void) {
  Tally tally = {0};
  for (uint32_t index = 0; index < lineage_count; ++index) {
    Lineage lineage = first_lineage(index);
    while (!lineage.speciated) run_event(&lineage);
    count_species(&tally, &lineage);
  }
  return tally;
}

// Migration.

static int owner(const Strip* strip, const Lineage* lineage) {
  return (int)((int64_t)lineage->x * strip->ranks / side);
}

static MPI_Datatype make_lineage_type(void) {
  const int lengths[] = {1, 3, 2, 3, 1};
  const MPI_Aint offsets[] = {offsetof(Lineage, random), offsetof(Lineage, event_time),
                              offsetof(Lineage, origin_x), offsetof(Lineage, x),
                              offsetof(Lineage, speciated)};
  const MPI_Datatype types[] = {MPI_UINT64_T, MPI_DOUBLE, MPI_UINT32_T, MPI_UINT32_T, MPI_INT8_T};
  MPI_Datatype type;
  MPI_Type_create_struct(5, lengths, offsets, types, &type);
  MPI_Type_commit(&type);
  return type;
}

static bool is_complete(MPI_Request* request) {
  int complete;
  MPI_Test(request, &complete, MPI_STATUS_IGNORE);
  return complete;
}

/// Sends one batch to one rank, if the outbox is free. Returns whether a batch was or is under way.
static bool emigrate(Strip* strip) {
  if (strip->migration != MPI_REQUEST_NULL) {
    is_complete(&strip->migration);
    return true;
  }
  int count = 0;
  int destination = strip->rank;
  for (int index = strip->held_count - 1; index >= 0 && count < batch_limit; --index) {
    const int home = owner(strip, &strip->held[index]);
    if (home == strip->rank || (count > 0 && home != destination)) continue;
    destination = home;
    strip->outbox[count++] = strip->held[index];
    strip->held[index] = strip->held[--strip->held_count];
  }
  if (count == 0) return false;
  MPI_Datatype type = make_lineage_type();
  MPI_Issend(strip->outbox, count, type, destination, migration_tag, MPI_COMM_WORLD,
             &strip->migration);
  MPI_Type_free(&type);  // The pending send keeps it alive.
  return true;
}

/// Returns whether a batch arrived.
static bool immigrate(Strip* strip) {
  int found;
  int count;
  MPI_Message message;
  MPI_Status status;
  MPI_Improbe(MPI_ANY_SOURCE, migration_tag, MPI_COMM_WORLD, &found, &message, &status);
  if (!found) return false;
  MPI_Datatype type = make_lineage_type();
  MPI_Get_count(&status, type, &count);
  require(count > 0 && count <= lineage_count - strip->held_count, "a batch has the wrong size");
  MPI_Mrecv(&strip->held[strip->held_count], count, type, &message, MPI_STATUS_IGNORE);
  MPI_Type_free(&type);
  strip->held_count += count;
  return true;
}

// Reports of new species, for which rank 0 always has a receive posted.

static void await_report(Strip* strip) {
  MPI_Irecv(&strip->incoming_report, 2, MPI_UINT64_T, MPI_ANY_SOURCE, report_tag, MPI_COMM_WORLD,
            &strip->report_receive);
}

static void add_report(Strip* strip) {
  strip->total.species += strip->incoming_report.species;
  strip->total.checksum += strip->incoming_report.checksum;
}

/// Returns whether this rank has a report under way.
static bool exchange_reports(Strip* strip) {
  if (strip->rank == 0 && is_complete(&strip->report_receive)) {
    add_report(strip);
    await_report(strip);
  }
  if (!is_complete(&strip->report_send)) return true;
  if (strip->unreported.species == 0) return false;
  strip->outgoing_report = strip->unreported;
  strip->unreported = (Tally){0};
  MPI_Issend(&strip->outgoing_report, 2, MPI_UINT64_T, 0, report_tag, MPI_COMM_WORLD,
             &strip->report_send);
  return true;
}

static void stop_awaiting_reports(Strip* strip) {
  MPI_Status status;
  int cancelled;
  MPI_Cancel(&strip->report_receive);
  MPI_Wait(&strip->report_receive, &status);
  MPI_Test_cancelled(&status, &cancelled);
  if (!cancelled) add_report(strip);
}

// Time.

static MPI_Datatype event_type;

static void keep_earlier(void* offered, void* kept, int* count, MPI_Datatype* type) {
  require(*type == event_type, "the operation got a datatype handle that is not its own");
  require(((uintptr_t)offered | (uintptr_t)kept) % alignof(Event) == 0, "a buffer is misaligned");
  for (int index = 0; index < *count; ++index) {
    const Event* other = (const Event*)offered + index;
    Event* best = (Event*)kept + index;
    if (other->time < best->time || (other->time == best->time && other->rank < best->rank)) {
      *best = *other;
    }
  }
}

static Event earliest_event(const Strip* strip, MPI_Op earlier) {
  Event mine = {INFINITY, strip->rank};
  Event earliest;
  for (int index = 0; index < strip->held_count; ++index) {
    mine.time = fmin(mine.time, strip->held[index].event_time);
  }
  MPI_Allreduce(&mine, &earliest, 1, event_type, earlier, MPI_COMM_WORLD);
  require(earliest.rank == mine.rank ? earliest.time == mine.time : earliest.time <= mine.time,
          "the earliest event is wrong");
  return earliest;
}

/// Runs each resident until it passes the horizon, leaves the strip or founds a species.
static void run_residents(Strip* strip, double horizon) {
  for (int index = strip->held_count - 1; index >= 0; --index) {
    Lineage* lineage = &strip->held[index];
    while (!lineage->speciated && lineage->event_time < horizon &&
           owner(strip, lineage) == strip->rank) {
      run_event(lineage);
    }
    if (lineage->speciated) {
      count_species(&strip->unreported, lineage);
      *lineage = strip->held[--strip->held_count];
    }
  }
}

/// Each rank votes on whether it has been busy since its last vote. A synchronous send completes
/// only once it is matched, so if none has, no lineage can still be on its way.
static void run_window(Strip* strip, double horizon) {
  bool busy = true, vote, anyone_busy = true;
  run_residents(strip, horizon);
  while (anyone_busy) {
    MPI_Request ballot;
    vote = busy;
    busy = false;
    MPI_Iallreduce(&vote, &anyone_busy, 1, MPI_C_BOOL, MPI_LOR, MPI_COMM_WORLD, &ballot);
    do {
      while (immigrate(strip)) {
        run_residents(strip, horizon);
        busy = true;
      }
      busy |= emigrate(strip);
      busy |= exchange_reports(strip);
    } while (!is_complete(&ballot));
  }
}

/// Returns the number of windows.
static int simulate(Strip* strip) {
  const int lengths[] = {1, 1};
  const MPI_Aint offsets[] = {offsetof(Event, time), offsetof(Event, rank)};
  const MPI_Datatype types[] = {MPI_DOUBLE, MPI_UINT32_T};
  MPI_Type_create_struct(2, lengths, offsets, types, &event_type);
  MPI_Type_commit(&event_type);
  MPI_Op earlier;
  MPI_Op_create(keep_earlier, /*commute=*/true, &earlier);
  if (strip->rank == 0) await_report(strip);

  int windows = 0;
  double horizon = 0;
  for (;; ++windows) {
    const Event earliest = earliest_event(strip, earlier);
    if (isinf(earliest.time)) break;
    require(earliest.time >= horizon, "a window closed while a lineage was on its way");
    horizon = earliest.time + window_length;
    run_window(strip, horizon);
  }

  if (strip->rank == 0) stop_awaiting_reports(strip);
  MPI_Op_free(&earlier);
  MPI_Type_free(&event_type);
  return windows;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  static Strip strip;
  MPI_Comm_rank(MPI_COMM_WORLD, &strip.rank);
  MPI_Comm_size(MPI_COMM_WORLD, &strip.ranks);
  strip.migration = strip.report_send = strip.report_receive = MPI_REQUEST_NULL;
  for (uint32_t index = 0; index < lineage_count; ++index) {
    const Lineage lineage = first_lineage(index);
    if (owner(&strip, &lineage) == strip.rank) strip.held[strip.held_count++] = lineage;
  }

  const int windows = simulate(&strip);

  bool correct = true;
  if (strip.rank == 0) {
    const Tally expected = serial_tally();
    correct = strip.total.species == expected.species && strip.total.checksum == expected.checksum;
    printf("lineage: %" PRIu64 " species after %d windows, checksum %016" PRIx64 ": %s\n",
           strip.total.species, windows, strip.total.checksum, correct ? "correct" : "WRONG");
  }
  MPI_Finalize();
  return correct ? EXIT_SUCCESS : EXIT_FAILURE;
}
