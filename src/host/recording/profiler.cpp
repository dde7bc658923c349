#include "host/recording/profiler.hpp"

#include <utility>

namespace tutti::host::recording {
namespace {

/// Less time than this between two polls is the loop's own, and no work.
constexpr Nanoseconds longest_poll_gap = 2'000;

std::uint64_t mix(std::uint64_t hash, std::uint64_t more) {
  hash = (hash ^ more) * 0x9e37'79b9'7f4a'7c15;
  return hash ^ (hash >> 32);
}

}  // namespace

std::size_t SheetProfiler::Hash::operator()(const SiteKey& key) const noexcept {
  return mix(reinterpret_cast<std::uintptr_t>(key.call) << 20, key.site.file + key.site.offset);
}

std::size_t SheetProfiler::Hash::operator()(const Stream& stream) const noexcept {
  return mix(mix(mix(stream.channel, stream.peer), stream.tag), static_cast<int>(stream.type));
}

SheetProfiler::SheetProfiler(const Sheet& sheet, JobId job, platform::Clock& clock,
                             platform::Sites& sites)
    : job_(job),
      clock_(clock),
      sites_(sites),
      writer_(sheet, clock.now()),
      most_streams_(std::clamp<Count>(sheet.budget.events, 256, 1 << 16)),
      last_left_(writer_.heading().last) {}

void SheetProfiler::note_network(std::string_view provider, std::string_view device) const {
  Heading& heading = writer_.heading();
  heading.provider = heading.device = {};
  provider.copy(heading.provider.data(), heading.provider.size());
  device.copy(heading.device.data(), heading.device.size());
}

SheetProfiler::OpenCall& SheetProfiler::own_call() {
  static constinit thread_local OpenCall call{};
  return call;
}

const SheetProfiler::KnownSite& SheetProfiler::find_site(const SiteKey& key) {
  if (const auto found = known_sites_.find(key); found != known_sites_.end()) return found->second;
  const std::string_view call = key.call;
  const KnownSite site{writer_.find_site(call, sites_.place_of(key.site)), is_poll(call),
                       call == "MPI_Finalize" || call == "MPI_Session_finalize"};
  return known_sites_.emplace(key, site).first->second;
}

/// A thread keeps its lane, until there have been so many threads that lanes are shared.
int SheetProfiler::choose_lane(int last) const {
  Heading& heading = writer_.heading();
  if (last >= 0 && last < heading.lane_count && !heading.lanes[last].is_open) return last;
  if (heading.lane_count < most_lanes) return heading.lane_count++;
  for (int lane = 0; lane < most_lanes; ++lane) {
    if (!heading.lanes[lane].is_open) return lane;
  }
  return -1;
}

/// Accounts for the time up to now. A rank is in MPI while any of its threads is.
Nanoseconds SheetProfiler::advance() {
  Heading& heading = writer_.heading();
  const Nanoseconds now = std::max(clock_.now(), heading.last);
  if (heading.region.is_open) heading.region.time += now - heading.last;
  if (open_calls_ > 0) {
    heading.shared_time += (now - heading.last) / open_calls_;
    if (heading.region.is_open)
      heading.region.in_mpi[static_cast<int>(current_kind_)] += now - heading.last;
    writer_.spend(current_kind_, now);
  }
  heading.last = now;
  return now;
}

void SheetProfiler::enter(const char* call, platform::Site site) {
  Heading& heading = writer_.heading();
  OpenCall& own = own_call();
  const KnownSite& known = find_site({call, site});
  own = {.site = known,
         .begin = advance(),
         .shared_begin = heading.shared_time,
         .is_in_region = heading.region.is_open != 0,
         .lane = choose_lane(own.lane)};
  SiteTally& tally = writer_.site(known.index);
  if (open_calls_++ == 0) tally.computing_before += own.begin - last_left_;
  current_kind_ = tally.kind;
  if (tally.kind != CallKind::other) heading.is_finished = false;
  if (own.lane >= 0) heading.lanes[own.lane] = {own.begin, own.shared_begin, known.index, true};
}

void SheetProfiler::leave() {
  Heading& heading = writer_.heading();
  const OpenCall& own = own_call();
  const Nanoseconds end = advance();
  SiteTally& tally = writer_.site(own.site.index);
  ++tally.calls;
  tally.time += heading.shared_time - own.shared_begin;
  tally.longest = std::max(tally.longest, end - own.begin);
  tally.bytes += own.bytes;
  if (own.is_in_region && heading.region.is_open) {
    ++tally.region_calls;
    tally.region_time += heading.shared_time - own.shared_begin;
  }
  last_left_ = end;
  heading.is_finished |= own.site.finalises;
  if (own.lane >= 0) {
    log_call(own, end);
    heading.lanes[own.lane].is_open = false;
  } else {
    ++heading.unlaned_calls;
  }
  if (--open_calls_ == 0) return;
  for (const Lane& lane : std::span(heading.lanes).first(heading.lane_count)) {
    if (lane.is_open) current_kind_ = writer_.site(lane.site).kind;
  }
}

void SheetProfiler::on_region(bool is_open) {
  advance();
  RegionTally& region = writer_.heading().region;
  region.is_open = is_open;
  if (is_open) ++region.entries;
}

void SheetProfiler::log_call(const OpenCall& call, Nanoseconds end) {
  const bool is_vain_poll = call.site.is_poll && !call.has_traffic;
  Event* last = writer_.last_event();
  if (std::exchange(last_was_vain_poll_, is_vain_poll) && is_vain_poll &&
      last->site == call.site.index && last->lane == call.lane &&
      call.begin - last->call.end < longest_poll_gap && last->call.repeats < UINT32_MAX) {
    last->call.end = end;
    ++last->call.repeats;
    return;
  }
  writer_.log({.type = Event::Type::call,
               .lane = static_cast<std::uint8_t>(call.lane),
               .site = static_cast<std::uint16_t>(call.site.index),
               .bytes = call.bytes,
               .call = {call.begin, end, 1}});
}

void SheetProfiler::on_send(ProcessId to, const Envelope& envelope, Count bytes) {
  writer_.count_size(SizeKind::message, bytes);
  count_traffic(to, false, bytes);
  log_message(Event::Type::send, to, envelope, bytes, 0);
}

void SheetProfiler::on_receive(ProcessId from, const Envelope& envelope, Count bytes,
                               std::uint64_t order) {
  log_message(Event::Type::receive, from, envelope, bytes, order);
}

void SheetProfiler::on_collective(Count bytes) {
  writer_.count_size(SizeKind::collective, bytes);
  own_call().bytes += bytes;
}

void SheetProfiler::on_one_sided(ProcessId target, Count bytes, bool is_get) {
  writer_.count_size(SizeKind::one_sided, bytes);
  count_traffic(target, is_get, bytes);
  own_call().bytes += bytes;
}

void SheetProfiler::on_topology_traffic(ContextId topology, ProcessId peer, Count bytes) {
  if (peer.job == job_ && bytes > 0) writer_.count_topology_traffic(topology, peer.rank, bytes);
}

// Traffic comes with its topology, so the communicators that are made from one need no note.
void SheetProfiler::note(const platform::TopologyNote& note) {
  if (note.part) writer_.add_note(note);
}

void SheetProfiler::count_traffic(ProcessId peer, bool is_read, Count bytes) {
  if (peer.job == job_) {
    writer_.count_peer(peer.rank, is_read, bytes);
  } else {
    writer_.heading().to_other_jobs.add({1, bytes});
  }
}

void SheetProfiler::log_message(Event::Type type, ProcessId peer, const Envelope& envelope,
                                Count bytes, std::uint64_t order) {
  OpenCall& own = own_call();
  own.bytes += bytes;
  own.has_traffic = true;
  if (peer.job != job_) return;
  const auto channel = static_cast<std::uint32_t>(mix(mix(0, job_), envelope.context));
  const std::uint32_t sequence = next_sequence({type, peer.rank, envelope.tag, channel});
  if (own.lane < 0) return;
  last_was_vain_poll_ = false;
  writer_.log({.type = type,
               .lane = static_cast<std::uint8_t>(own.lane),
               .bytes = bytes,
               .message = {peer.rank, envelope.tag, channel, sequence, order}});
}

// The table fills up if a program has a new tag for every step. Then zero is the right answer.
std::uint32_t SheetProfiler::next_sequence(const Stream& stream) {
  if (sequences_.size() < most_streams_) return sequences_[stream]++;
  const auto found = sequences_.find(stream);
  return found != sequences_.end() ? found->second++ : 0;
}

}  // namespace tutti::host::recording
