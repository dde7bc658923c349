#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <utility>

#include "base/packer.hpp"
#include "base/types.hpp"
#include "collective/cost_model.hpp"
#include "host/bootstrap/wire.hpp"
#include "platform/clock.hpp"
#include "platform/judge.hpp"
#include "platform/packet.hpp"
#include "platform/topology_log.hpp"
#include "sim/omissions.hpp"
#include "sim/overheads.hpp"

// The memory that the scheduler shares with all ranks of a simulation. One rank has the turn at a
// time, so all of them use the same request block and boxes, which stay in the cache and cost none
// of them a page. Zeros are a valid state for every part.

namespace tutti::sim {

using platform::Nanoseconds;

inline constexpr Nanoseconds never = std::numeric_limits<Nanoseconds>::max();
/// About a century. Longer spans are cut to this, so that sums of two cannot overflow.
inline constexpr Nanoseconds longest_time = never / 3;

/// A rank that polls may run this far ahead of its mail, or this part of the loop's time.
inline constexpr Nanoseconds least_lead = 4'000;
inline constexpr Count lead_divisor = 32;

/// Rounds, and stays between 0 and `longest_time`.
inline Nanoseconds to_nanoseconds(double seconds) {
  const double rounded_up = seconds * 1e9 + 0.5;
  if (rounded_up >= static_cast<double>(longest_time)) return longest_time;
  return rounded_up > 0 ? static_cast<Nanoseconds>(rounded_up) : 0;
}
inline double to_seconds(Nanoseconds time) { return static_cast<double>(time) / 1e9; }
inline Nanoseconds later(Nanoseconds time, Nanoseconds span) {
  return std::min(time + span, longest_time);
}

/// What an MPI call takes that polls and finds nothing.
inline constexpr Nanoseconds poll_time = 18;

/// Holds the path of the segment's file.
inline constexpr const char* segment_variable = "TUTTI_SIMULATION";
/// Holds the slot of a spawned process.
inline constexpr const char* slot_variable = "TUTTI_SLOT";
/// Stands for the layout, and for the RankContext interface.
inline constexpr std::uint64_t segment_signature = 0x7475'7474'6973'0000 + protocol_version;

/// The job by which a rank and its proxy know each other. Real ones count rounds, from 1.
inline constexpr JobId proxy_job = 0;

/// A spawned job is this plus its first slot.
inline constexpr JobId spawned_jobs = JobId{1} << 30;

/// A word that processes sleep on.
class Futex {
 public:
  std::uint32_t value() const { return word_.load(); }
  void sleep_while(std::uint32_t seen) {
    syscall(SYS_futex, &word_, FUTEX_WAIT, seen, nullptr, nullptr, 0);
  }
  void set(std::uint32_t value) { word_.store(value); }
  /// Safe in a signal handler.
  void raise() {
    word_.fetch_add(1);
    syscall(SYS_futex, &word_, FUTEX_WAKE, 1, nullptr, nullptr, 0);
  }

 private:
  std::atomic<std::uint32_t> word_;
};

/// What holds for the whole simulation.
struct Header {
  std::uint64_t signature;
  std::uint64_t identity;  ///< Random.
  int ranks;               ///< Of the first job, whose ranks have the slots of the same numbers.
  int slots;
  int taken_slots;
  int used_hosts;
  bool measures_computation;
  bool has_proxies;
  bool is_light;         ///< The ranks are fibers of the scheduler's process.
  bool times_files;      ///< The machine has disks, or a shared file system.
  bool logs_topologies;  ///< The user will see what reordering would save.
  int cpu;           ///< Where everything runs: a hand-over between cores costs several times more.
  Nanoseconds date;  ///< What the calendar clock reads at time zero.
  std::uint64_t output_device, output_inode;  ///< Of the ranks' standard output, unless redirected.
  int spare_cpu;  ///< Where processes are born and die, if it is another.

  /// The process that may fork all ranks from itself.
  std::atomic<int> fork_server;
  std::atomic<bool> fork_server_is_open;
  std::atomic<int> fork_error;  ///< The errno with which the fork server gave up.

  Futex bell;  ///< Wakes the scheduler.
  std::atomic<int>
      first_wake_request;  ///< One more than the last rank that asked to be woken, or zero.

  // For the progress line.
  std::atomic<Nanoseconds> now;
  std::atomic<int> running_ranks;
  std::atomic<Count> messages;

  /// Set if the run is one of many, and must end even if the program does not.
  bool ends_endless_polling;
  Count most_messages;  ///< Zero for no limit.

  /// How the ranks' output fares, if `tutti sim` passes it on to files.
  struct Relay {
    std::array<bool, 2> takes;  ///< Standard output, and standard error.
    std::atomic<bool> is_busy;  ///< It has read what it has yet to write.
    std::atomic<int> error;     ///< The errno of a write that failed.
    int failed_stream;
    bool is_reported;
  } relay;

  Omissions omissions;

  std::array<char, 4096> program;  ///< The path that the fork server was started with.
  Overheads overheads;
  collective::CostModel cost_model;  ///< Among the hosts of the first job.
};

/// Why a rank gives the turn back.
enum class Operation : std::uint8_t {
  wait,     ///< Until `until`, or for mail if `for_mail`.
  pause,    ///< Until the rank's own time, so that others can take what it has sent.
  flush,    ///< Empty the outbox. No other rank runs meanwhile.
  fetch,    ///< Fill the inbox afresh, in the same way.
  compute,  ///< For `work`, on cores or storage that others use too.
  leave,    ///< For good: only the kernel's part of a successful exit is left.
  abort,    ///< With `status` and `text`.
  spawn,    ///< For the `request_bytes` in the empty outbox. A `text` comes back if it fails.
};

/// The bytes of a diagnosis::Question or Testimony.
class ByteBuffer {
 public:
  void write(std::string_view bytes) { size_ = bytes.copy(bytes_.data(), bytes_.size()); }
  /// Leaves it empty.
  std::string_view take() {
    return {bytes_.data(), std::min(std::exchange(size_, 0), bytes_.size())};
  }

 private:
  std::size_t size_;
  std::array<char, platform::Judge::max_testimony_bytes> bytes_;
};

/// What a rank asks of a resource that it shares with others.
struct Work {
  enum class Kind : std::uint8_t { compute, read, write };

  Kind kind;
  Count amount;  ///< Nanoseconds of one core, or bytes.
  double cores;  ///< How many the computing can use at once.
};

/// What a rank says when it waits in place of polling.
struct Parking {
  Nanoseconds polled_until;  ///< Its time if no mail comes sooner.
  Nanoseconds worked_until;  ///< When it may last have stored to shared memory, or zero.
};

/// What a rank that keeps the turn has found out about itself.
enum class Spin : std::uint8_t {
  none,
  likely,   ///< Its registers hardly change, and it looks at shared memory.
  certain,  ///< Its registers and memory repeat, and only another rank could change that.
};

/// What the scheduler and the rank that has the turn tell each other.
struct RequestBlock {
  Operation operation;
  bool for_mail;
  std::uint32_t missing_messages;  ///< As in Patience.
  int status;
  Nanoseconds until;
  Work work;
  bool is_parked;  ///< The wait stands for polling, so `until` is no event of its own.
  Parking parking;
  std::atomic<Count> polls;  ///< The calls that have polled in vain in this turn.
  std::atomic<Spin> spin;

  Nanoseconds now;      ///< When the turn began.
  Nanoseconds horizon;  ///< Unless it is zero, a parked rank is to poll on until then.
  bool questioned;      ///< The rank is to read the segment's question, and leave its testimony.
  bool more_mail;       ///< Besides what is in the inbox.

  Count outbox_end;
  Count request_bytes;
  Count inbox_next, inbox_end;
  std::array<char, 2048> text;

  bool has_mail() const { return more_mail || inbox_next < inbox_end; }
};

/// A packet in a box. Its bulk follows it.
struct Frame {
  Nanoseconds sent;
  int peer;   ///< A slot, or that plus the number of slots for its proxy.
  int round;  ///< The sender's.
  platform::Packet packet;

  std::byte* bulk() { return reinterpret_cast<std::byte*>(this + 1); }
  static Count size_for(Count bulk_bytes) {
    return Count{sizeof(Frame)} + round_up(bulk_bytes, cache_line);
  }
};

/// The ranks of one job, which have consecutive slots.
struct JobSlots {
  int first_slot;
  int size;
  int hosts;
};

/// One rank's own state.
struct alignas(cache_line) RankSlot {
  Futex turn;                    ///< Not zero while the rank has it.
  std::atomic<int> process;      ///< That was started as this rank.
  std::atomic<int> mpi_process;  ///< That has the MPI library; behind a script it is another.
  int round;                     ///< Counts the MPI programs that the rank has run.
  std::atomic<Nanoseconds> clock;
  std::atomic<Nanoseconds> computed;
  Nanoseconds other_threads;  ///< Real CPU time of those that did not initialise MPI.
  /// The parts of those two in the timed region. While it is open, less their present values.
  Nanoseconds region_time, region_computed;
  double speed;     ///< Of the host, in flop/s.
  double slowdown;  ///< From this machine's time to the host's.
  double cores;     ///< That its threads have, unless it shares them. Zero counts as one.
  JobSlots job;
  int local_rank;  ///< Among those of its job on its host.
  int local_size;
  std::uint32_t host_name;
  int next_wake_request;
  std::atomic<bool> wants_wake;
  bool active;            ///< Between MPI_Init and MPI_Finalize.
  bool shares_cores;      ///< Its host has more ranks than cores.
  bool may_request_wake;  ///< A thread may call MPI while another waits.
  bool shares_memory;     ///< It has a shared window.
  bool has_region;
  bool is_in_region;

  host::wire::Place place(int number) const {
    return {number - job.first_slot, job.size, local_rank, local_size};
  }

  void set_in_region(bool is_in) {
    if (std::exchange(is_in_region, is_in) == is_in) return;
    has_region = true;
    region_time += is_in ? -clock : +clock;
    region_computed += is_in ? -computed : +computed;
  }

  void advance_clock(Nanoseconds time) {
    Nanoseconds seen = clock.load(std::memory_order_relaxed);
    while (seen < time && !clock.compare_exchange_weak(seen, time)) {
    }
  }
};

/// A view of the segment. The file starts with the pages that allocations are folded onto.
class SharedSegment {
 public:
  static constexpr Count fold_bytes = 16 * mebibyte;
  static constexpr Count box_bytes = 272 * kibibyte;
  static constexpr Count largest_bulk = 128 * kibibyte;
  /// For spawned processes. None is used twice, and those that are never used cost nothing.
  static constexpr int spare_slots = 4096;

  SharedSegment() = default;
  explicit SharedSegment(void* start) : front_(static_cast<Front*>(start)) {}

  static Count bytes_for(int slots, Count name_bytes) {
    return Count{sizeof(Front)} + slots * Count{sizeof(RankSlot) + sizeof(int)} + name_bytes;
  }

  Header& header() const { return front_->header; }
  RequestBlock& request_block() const { return front_->block; }
  ByteBuffer& question() const { return front_->question; }
  ByteBuffer& testimony() const { return front_->testimony; }
  /// Of the rank that has the turn.
  platform::TopologyNotes& topology_notes() const { return front_->topology_notes; }
  Frame& outbox(Count offset) const { return frame_at(front_->outbox, offset); }
  Frame& inbox(Count offset) const { return frame_at(front_->inbox, offset); }
  RankSlot& slot(int rank) const { return reinterpret_cast<RankSlot*>(front_ + 1)[rank]; }
  /// By slot. Apart from the slots, as a rank may read them all.
  int* hosts() const { return reinterpret_cast<int*>(&slot(header().slots)); }
  /// The shorthand of the network, and then the names of the hosts. Each ends in a zero.
  char* names() const { return reinterpret_cast<char*>(hosts() + header().slots); }
  char* request() const { return reinterpret_cast<char*>(front_->outbox.data()); }

  static int slot_of(ProcessId process) {
    if (process.job < spawned_jobs) return process.rank;
    return static_cast<int>(process.job - spawned_jobs) + process.rank;
  }
  ProcessId process_at(int number, int round) const {
    if (number < header().ranks) return {static_cast<JobId>(round), number};
    const int first = slot(number).job.first_slot;
    return {spawned_jobs + static_cast<JobId>(first), number - first};
  }

  /// Asks for the turn on behalf of a thread whose rank has given it back.
  void request_wake(int rank) const {
    if (slot(rank).wants_wake.exchange(true)) return;
    int first = header().first_wake_request.load();
    do {
      slot(rank).next_wake_request = first;
    } while (!header().first_wake_request.compare_exchange_weak(first, rank + 1));
    header().bell.raise();
  }

 private:
  using Box = std::array<std::byte, box_bytes>;

  struct Front {
    Header header;
    RequestBlock block;
    alignas(cache_line) Box outbox;
    Box inbox;
    ByteBuffer question, testimony;
    platform::TopologyNotes topology_notes;
  };

  static Frame& frame_at(Box& box, Count offset) {
    return *reinterpret_cast<Frame*>(box.data() + offset);
  }

  Front* front_ = nullptr;
};

}  // namespace tutti::sim
