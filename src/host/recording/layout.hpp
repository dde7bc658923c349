#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <tuple>

#include "base/packer.hpp"
#include "base/types.hpp"
#include "host/recording/call_kind.hpp"
#include "platform/clock.hpp"
#include "platform/topology_log.hpp"

// The memory in which the ranks of a host take down what they do: a cover, and a sheet for each
// rank. The launcher owns it, so a rank that is killed has lost nothing. It is backed only where it
// is touched, and zeros are a valid state for every part.

namespace tutti::host::recording {

using platform::Nanoseconds;

/// Holds the path of the memory's file.
inline constexpr const char* path_variable = "TUTTI_RECORDING";
inline constexpr std::uint64_t signature = 0x7475'7474'6972'0000 + protocol_version;

/// The most threads of a rank whose calls are on the timeline at once.
inline constexpr int most_lanes = 64;
inline constexpr int most_placed_sites = 4096;
/// Further sites count under their call alone, and MPI has fewer calls than this leaves room for.
inline constexpr int most_sites = most_placed_sites + 1024;
inline constexpr Count text_bytes = 512 * kibibyte;

/// How much a rank may keep. The larger the job, the less that is.
struct Budget {
  Count events = 0;
  Count buckets = 0;  ///< Even.
  Count peers = 0;

  static Budget of(int ranks, Count job_events) {
    return {.events = std::max<Count>(job_events / ranks, 32),
            .buckets = Count{std::clamp(std::bit_floor((1U << 20) / ranks), 32U, 8192U)},
            .peers = std::max(std::min((1 << 21) / ranks, 2 * ranks), 32)};
  }

  /// The first half of the log keeps the start of the run, and the second is a ring for its end.
  Count head_events() const { return events / 2; }
  Count slot_of(Count event) const {
    if (event < events) return event;
    return head_events() + (event - head_events()) % (events - head_events());
  }
};

struct Cover {
  std::uint64_t signature;
  int ranks;
  Budget budget;
  bool has_sheets;
  std::array<char, 64> spool;  ///< The path of the file for --record. Empty if there is none.
};

struct Traffic {
  Count messages;
  Count bytes;

  void add(const Traffic& more) {
    messages += more.messages;
    bytes += more.bytes;
  }
  static auto fields(auto& self) { return std::tie(self.messages, self.bytes); }
};

enum class SizeKind : std::uint8_t { message, collective, one_sided };
inline constexpr int size_kinds = 3;
/// Class 0 is for no bytes, and class n for those from 2^(n-1) to below 2^n, or more in the last.
inline constexpr int size_classes = 42;

/// No bool, as the launcher must be able to read any byte that a rank may have left.
using Flag = std::uint8_t;

/// The call that a thread is in.
struct Lane {
  Nanoseconds begin;
  Nanoseconds shared_begin;  ///< The `shared_time` then.
  std::uint32_t site;
  Flag is_open;
};

struct SiteTally {
  std::uint32_t text;  ///< Where the call's name is, and the place after it. Each ends in a zero.
  CallKind kind;
  Count calls;
  Nanoseconds time;
  Nanoseconds longest;
  Nanoseconds computing_before;  ///< From the end of the calls before.
  Count bytes;
  Count region_calls;  ///< Those in the timed region.
  Nanoseconds region_time;
};

/// What went to the ranks from `group << peer_shift` on, or was read from them.
struct PeerTally {
  int group;
  Flag is_read;
  Traffic traffic;
};

/// The time in MPI during one stretch of the run, by kind of call.
using Bucket = std::array<Nanoseconds, call_kinds>;

/// The time in the timed region, up to `Heading::last`.
struct RegionTally {
  Flag is_open;
  Count entries;
  Nanoseconds time;
  Bucket in_mpi;
};

/// A message belongs to the next call of its lane, as a call is logged when it ends.
struct Event {
  enum class Type : std::uint8_t { call, send, receive };

  struct Call {
    Nanoseconds begin, end;
    std::uint32_t repeats;  ///< Polls in vain that follow each other closely are one event.
  };
  struct Message {
    int peer;
    int tag;
    std::uint32_t channel;   ///< A hash of the job and the communicator.
    std::uint32_t sequence;  ///< How many with this peer, tag and channel came before.
    std::uint64_t order;     ///< Of a receive, as in Profiler::on_receive.
  };

  Type type;
  std::uint8_t lane;
  std::uint16_t site;
  Count bytes;
  union {
    Call call;
    Message message;
  };
};

struct Heading {
  int writer;        ///< The process, or zero if the rank has recorded nothing.
  Flag is_finished;  ///< It has finalised MPI, and not used it since.
  Nanoseconds begin;
  Nanoseconds last;  ///< When a call last began or ended. The buckets are filled up to here.
  /// Runs during calls, at one over the number of threads that are in one. Measured by it, the
  /// times of the sites add up to the rank's time in MPI.
  Nanoseconds shared_time;
  int bucket_shift;  ///< A bucket is 2 to this power wide, and the first starts at `begin`.
  int peer_shift;
  int lane_count;
  Count site_count, text_end, peer_count;
  Count event_count;    ///< With those that were overwritten.
  Count unlaned_calls;  ///< Which are not in the log either.
  Traffic to_other_jobs;
  RegionTally region;
  std::array<std::array<Traffic, size_classes>, size_kinds> sizes;
  std::array<Lane, most_lanes> lanes;
  std::array<char, 48> provider, device;  ///< Between hosts. Zeros follow each, if there is room.
};

/// As in platform::TopologyRecord.
struct KeptTopologies {
  Count traffic_count;
  Count untallied_bytes;
  std::array<platform::TopologyTraffic, platform::TopologyTraffic::most> traffic;
  platform::TopologyNotes notes;
};

/// A view of one rank's part.
struct Sheet {
  static constexpr Count alignment = 64 * kibibyte;  ///< The largest page.

  Sheet(std::byte* start, const Budget& limits)
      : budget(limits),
        heading(take<Heading>(start, 1)[0]),
        topologies(take<KeptTopologies>(start, 1)[0]),
        sites(take<SiteTally>(start, most_sites)),
        text(take<char>(start, text_bytes)),
        peers(take<PeerTally>(start, budget.peers)),
        buckets(take<Bucket>(start, budget.buckets)),
        events(take<Event>(start, budget.events)) {}

  static Count bytes_for(const Budget& budget) {
    return round_up(
        Count{sizeof(Heading) + sizeof(KeptTopologies) + most_sites * sizeof(SiteTally)} +
            text_bytes + budget.peers * Count{sizeof(PeerTally)} +
            budget.buckets * Count{sizeof(Bucket)} + budget.events * Count{sizeof(Event)},
        alignment);
  }
  static Count offset_of(int rank, const Budget& budget) {
    return alignment + rank * bytes_for(budget);
  }

  Budget budget;
  Heading& heading;
  KeptTopologies& topologies;
  std::span<SiteTally> sites;
  std::span<char> text;
  std::span<PeerTally> peers;
  std::span<Bucket> buckets;
  std::span<Event> events;

 private:
  template <class Part>
  static std::span<Part> take(std::byte*& rest, Count count) {
    const std::span parts(reinterpret_cast<Part*>(rest), static_cast<std::size_t>(count));
    rest += parts.size_bytes();
    return parts;
  }
};

}  // namespace tutti::host::recording
