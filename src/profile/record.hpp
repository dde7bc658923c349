#pragma once

#include <string>
#include <tuple>
#include <vector>

#include "host/recording/layout.hpp"
#include "replay/stream.hpp"

// What a host has recorded, in the form in which it is sent to the launcher. A change to these
// fields is a change to `protocol_version`.

namespace tutti::profile {

using host::recording::call_kinds;
using host::recording::CallKind;
using host::recording::Traffic;
using platform::Nanoseconds;

struct SiteName {
  std::string call;
  std::string place;  ///< As in "heat.c:41". Empty if it is not known.

  auto operator<=>(const SiteName&) const = default;
  static auto fields(auto& self) { return std::tie(self.call, self.place); }
};

/// One rank's calls from one site.
struct SiteUse {
  int site = 0;
  Count calls = 0;
  Count unfinished = 0;  ///< Of those, the ones that the end of the job cut short.
  Nanoseconds time = 0;
  Nanoseconds longest = 0;
  Nanoseconds computing_before = 0;
  Count bytes = 0;
  Count region_calls = 0;  ///< Those in the timed region.
  Nanoseconds region_time = 0;

  void add(const SiteUse& more) {
    calls += more.calls;
    unfinished += more.unfinished;
    time += more.time;
    longest = std::max(longest, more.longest);
    computing_before += more.computing_before;
    bytes += more.bytes;
    region_calls += more.region_calls;
    region_time += more.region_time;
  }
  static auto fields(auto& self) {
    return std::tie(self.site, self.calls, self.unfinished, self.time, self.longest,
                    self.computing_before, self.bytes, self.region_calls, self.region_time);
  }
};

/// As in host::recording::PeerTally.
struct PeerUse {
  int group = 0;
  bool is_read = false;
  Traffic traffic{};

  static auto fields(auto& self) { return std::tie(self.group, self.is_read, self.traffic); }
};

struct Call {
  Nanoseconds begin = 0;
  Nanoseconds end = 0;
  Count bytes = 0;
  int site = 0;
  std::uint32_t repeats = 1;
  std::uint8_t lane = 0;
  bool is_unfinished = false;

  static auto fields(auto& self) {
    return std::tie(self.begin, self.end, self.bytes, self.site, self.repeats, self.lane,
                    self.is_unfinished);
  }
};

/// One end of a message, as in host::recording::Event.
struct MessageEnd {
  int peer = 0;
  int tag = 0;
  std::uint32_t channel = 0;
  std::uint32_t sequence = 0;
  std::uint64_t order = 0;
  Count bytes = 0;
  int call = 0;  ///< That started the send, or completed the receive.

  static auto fields(auto& self) {
    return std::tie(self.peer, self.tag, self.channel, self.sequence, self.order, self.bytes,
                    self.call);
  }
};

/// One rank's time in the timed region.
struct RegionUse {
  Count entries = 0;
  Nanoseconds time = 0;
  std::vector<Nanoseconds> in_mpi;  ///< By kind of call.

  static auto fields(auto& self) { return std::tie(self.entries, self.time, self.in_mpi); }
};

struct RankRecord {
  int rank = 0;
  Nanoseconds begin = 0;  ///< When MPI_Init returned.
  Nanoseconds end = 0;
  bool is_finished = false;
  std::string provider, device;  ///< Between hosts, if there are several.
  std::vector<SiteUse> sites;
  int peer_shift = 0;
  std::vector<PeerUse> peers;
  platform::TopologyRecord topologies;
  RegionUse region;
  int bucket_shift = 0;
  std::vector<Nanoseconds> buckets;  ///< For each, a time for every kind of call.

  std::vector<Call> calls;  ///< In the order in which they ended.
  std::vector<MessageEnd> sends, receives;
  Count dropped_events = 0;
  int calls_before_gap = -1;  ///< Negative unless events were dropped in between.

  Nanoseconds time_in(CallKind kind) const;
  Nanoseconds time_in_mpi() const;
  Nanoseconds computing() const { return std::max<Nanoseconds>(end - begin - time_in_mpi(), 0); }

  static auto fields(auto& self) {
    return std::tie(self.rank, self.begin, self.end, self.is_finished, self.provider, self.device,
                    self.sites, self.peer_shift, self.peers, self.topologies, self.region,
                    self.bucket_shift, self.buckets, self.calls, self.sends, self.receives,
                    self.dropped_events, self.calls_before_gap);
  }
};

/// Its times count from the start of the job on this host.
struct HostRecord {
  Nanoseconds date = 0;  ///< What the host's calendar clock read then.
  int cores = 0;         ///< That the ranks could use. Zero in a simulation.
  std::vector<SiteName> sites;
  std::vector<RankRecord> ranks;
  std::vector<Traffic> sizes;  ///< For each kind of size, every class.
  Traffic to_other_jobs{};
  std::vector<replay::Stream> streams;  ///< For --record.

  static auto fields(auto& self) {
    return std::tie(self.date, self.cores, self.sites, self.ranks, self.sizes, self.to_other_jobs,
                    self.streams);
  }
};

}  // namespace tutti::profile
