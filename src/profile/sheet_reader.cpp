#include "profile/sheet_reader.hpp"

#include <utility>

#include "base/text.hpp"
#include "os/system.hpp"

namespace tutti::profile {
namespace {

using host::recording::Event;
using host::recording::Sheet;

/// Four years. Sums of times over all sites and buckets of a rank stay in range.
constexpr Nanoseconds longest_run = Nanoseconds{1} << 57;

/// Of a time or a count.
Count bounded(Count value) { return std::clamp(value, {}, longest_run); }
Traffic bounded(const Traffic& traffic) {
  return {bounded(traffic.messages), bounded(traffic.bytes)};
}

template <class Part>
std::span<Part> used(std::span<Part> parts, Count count) {
  return parts.first(std::clamp<Count>(count, 0, std::ssize(parts)));
}

void halve_buckets(RankRecord& rank) {
  std::vector<Nanoseconds> halved(divide_up(std::ssize(rank.buckets), 2 * Count{call_kinds}) *
                                  call_kinds);
  for (std::size_t index = 0; index < rank.buckets.size(); ++index) {
    halved[index / call_kinds / 2 * call_kinds + index % call_kinds] += rank.buckets[index];
  }
  rank.buckets = std::move(halved);
  ++rank.bucket_shift;
}

/// Leaves them covering the rank's whole time.
void read_buckets(const Sheet& sheet, Nanoseconds last, RankRecord& rank) {
  rank.bucket_shift = std::clamp(sheet.heading.bucket_shift, 0, 57);
  for (const auto& bucket : used(sheet.buckets, ((last - rank.begin) >> rank.bucket_shift) + 1)) {
    for (const Nanoseconds time : bucket) {
      rank.buckets.push_back(std::clamp(time, {}, Nanoseconds{1} << rank.bucket_shift));
    }
  }
  const auto needed = [&] { return ((rank.end - rank.begin) >> rank.bucket_shift) + 1; };
  while (needed() > sheet.budget.buckets) halve_buckets(rank);
  rank.buckets.resize(needed() * call_kinds);
}

/// Counts the time from `from` to the rank's end as spent in a call.
void spend_the_rest(CallKind kind, Nanoseconds from, RankRecord& rank) {
  const Nanoseconds end = rank.end - rank.begin;
  for (from -= rank.begin; from < end;) {
    const Count bucket = from >> rank.bucket_shift;
    const Nanoseconds to = std::min((bucket + 1) << rank.bucket_shift, end);
    rank.buckets[bucket * call_kinds + static_cast<int>(kind)] += to - from;
    from = to;
  }
}

platform::TopologyRecord read_topologies(const host::recording::KeptTopologies& kept) {
  platform::TopologyRecord record{kept.notes.read(), {}, bounded(kept.untallied_bytes)};
  for (const auto& [topology, peer, bytes] :
       used(std::span<const platform::TopologyTraffic>(kept.traffic), kept.traffic_count)) {
    record.traffic.push_back({topology, peer, bounded(bytes)});
  }
  return record;
}

RegionUse read_region(const host::recording::RegionTally& tally) {
  RegionUse region{bounded(tally.entries), bounded(tally.time)};
  for (const Nanoseconds time : tally.in_mpi) region.in_mpi.push_back(bounded(time));
  return region;
}

/// Gives each message of the log to the call that it was part of.
class LogReader {
 public:
  LogReader(RankRecord& rank, Nanoseconds origin, int job_size)
      : rank_(rank), origin_(origin), job_size_(job_size) {}

  void read(const Sheet& sheet) {
    const host::recording::Budget& budget = sheet.budget;
    const Count count = bounded(sheet.heading.event_count);
    const Count head = std::min(count, budget.head_events());
    // The ring's oldest event is the one that a dying rank may have half overwritten.
    const Count gap = count > budget.events ? count - budget.events + 1 : 0;
    for (const Event& event : sheet.events.first(head)) add(event);
    if (gap > 0) {
      rank_.calls_before_gap = static_cast<int>(rank_.calls.size());
      for (auto& events : pending_) rank_.dropped_events += std::ssize(std::exchange(events, {}));
    }
    for (Count index = head + gap; index < count; ++index) add(sheet.events[budget.slot_of(index)]);
    rank_.dropped_events += gap + bounded(sheet.heading.unlaned_calls);
  }

  void add(const Call& call) {
    for (const Event* event : pending_[call.lane]) {
      const Event::Message& message = event->message;
      (event->type == Event::Type::send ? rank_.sends : rank_.receives)
          .push_back({message.peer, message.tag, message.channel, message.sequence, message.order,
                      event->bytes, static_cast<int>(rank_.calls.size())});
    }
    pending_[call.lane].clear();
    rank_.calls.push_back(call);
  }

 private:
  void add(const Event& event) {
    if (event.lane >= pending_.size()) return;
    if (event.type != Event::Type::call) {
      const int peer = event.message.peer;
      if (peer >= 0 && peer < job_size_) pending_[event.lane].push_back(&event);
    } else if (event.site < rank_.sites.size()) {
      const Nanoseconds last = origin_ + rank_.end;
      const Nanoseconds begin = std::clamp(event.call.begin, origin_ + rank_.begin, last);
      add({begin - origin_, std::clamp(event.call.end, begin, last) - origin_, event.bytes,
           rank_.sites[event.site].site, event.call.repeats, event.lane});
    }
  }

  RankRecord& rank_;
  Nanoseconds origin_;
  int job_size_;
  std::array<std::vector<const Event*>, host::recording::most_lanes> pending_;
};

}  // namespace

SheetReader::SheetReader(Nanoseconds origin, Nanoseconds end, int job_size, DescribePlace describe)
    : origin_(origin), end_(end), job_size_(job_size), describe_(std::move(describe)) {
  record_.sizes.resize(std::size_t{host::recording::size_kinds} * host::recording::size_classes);
}

void SheetReader::read(int rank_number, const Sheet& sheet) {
  const host::recording::Heading& heading = sheet.heading;
  if (heading.writer == 0) return;
  RankRecord& rank = record_.ranks.emplace_back();
  rank.rank = rank_number;
  rank.is_finished = heading.is_finished != 0;
  rank.provider.assign(heading.provider.begin(), std::ranges::find(heading.provider, '\0'));
  rank.device.assign(heading.device.begin(), std::ranges::find(heading.device, '\0'));
  rank.begin = std::clamp(heading.begin, origin_, origin_ + longest_run) - origin_;
  const Nanoseconds last =
      std::clamp(heading.last, origin_ + rank.begin, origin_ + longest_run) - origin_;
  rank.end = last;
  if (!rank.is_finished) rank.end = std::max(last, end_ - origin_);

  read_sites(sheet, rank);
  read_traffic(sheet, rank);
  rank.topologies = read_topologies(sheet.topologies);
  const std::vector<Call> unfinished = open_calls(sheet, last, rank);
  read_buckets(sheet, last, rank);
  rank.region = read_region(heading.region);
  const Nanoseconds rest_of_region = heading.region.is_open != 0 ? rank.end - last : 0;
  rank.region.time += rest_of_region;
  if (!unfinished.empty()) {
    const CallKind kind = host::recording::kind_of(record_.sites[unfinished[0].site].call);
    spend_the_rest(kind, last, rank);
    rank.region.in_mpi[static_cast<int>(kind)] += rest_of_region;
  }
  LogReader log(rank, origin_, job_size_);
  log.read(sheet);
  for (const Call& call : unfinished) log.add(call);
}

int SheetReader::find_site(const Sheet& sheet, std::uint32_t text) {
  const std::span<const char> letters = used(sheet.text, sheet.heading.text_end);
  std::string_view rest(letters.data(), letters.size());
  rest.remove_prefix(std::min<std::size_t>(text, rest.size()));
  SiteName name;
  name.call = take_field(rest, '\0');
  name.place = take_field(rest, '\0');
  const auto [found, is_new] = sites_.try_emplace(name, static_cast<int>(record_.sites.size()));
  if (is_new) record_.sites.push_back({name.call, name.place.empty() ? "" : describe_(name.place)});
  return found->second;
}

void SheetReader::read_sites(const Sheet& sheet, RankRecord& rank) {
  for (const host::recording::SiteTally& tally : used(sheet.sites, sheet.heading.site_count)) {
    rank.sites.push_back({find_site(sheet, tally.text), bounded(tally.calls), 0,
                          bounded(tally.time), bounded(tally.longest),
                          bounded(tally.computing_before), bounded(tally.bytes),
                          bounded(tally.region_calls), bounded(tally.region_time)});
  }
}

void SheetReader::read_traffic(const Sheet& sheet, RankRecord& rank) {
  rank.peer_shift = std::clamp(sheet.heading.peer_shift, 0, 30);
  for (const host::recording::PeerTally& peer : used(sheet.peers, sheet.heading.peer_count)) {
    if (peer.group < 0 || peer.group > (job_size_ - 1) >> rank.peer_shift) continue;
    rank.peers.push_back({peer.group, peer.is_read != 0, bounded(peer.traffic)});
  }
  for (std::size_t index = 0; const auto& classes : sheet.heading.sizes) {
    for (const Traffic& traffic : classes) record_.sizes[index++].add(bounded(traffic));
  }
  record_.to_other_jobs.add(bounded(sheet.heading.to_other_jobs));
}

/// Also adds them to their sites.
std::vector<Call> SheetReader::open_calls(const Sheet& sheet, Nanoseconds last,
                                          RankRecord& rank) const {
  const Count open = std::ranges::count_if(sheet.heading.lanes, &host::recording::Lane::is_open);
  std::vector<Call> calls;
  for (std::uint8_t index = 0; index < host::recording::most_lanes; ++index) {
    const host::recording::Lane& lane = sheet.heading.lanes[index];
    if (lane.is_open == 0 || lane.site >= rank.sites.size()) continue;
    SiteUse& use = rank.sites[lane.site];
    const Nanoseconds begin =
        std::clamp(lane.begin, origin_ + rank.begin, origin_ + rank.end) - origin_;
    const Nanoseconds time =
        bounded(sheet.heading.shared_time) - bounded(lane.shared_begin) + (rank.end - last) / open;
    use.add({.calls = 1, .unfinished = 1, .time = time, .longest = rank.end - begin});
    if (sheet.heading.region.is_open != 0) use.add({.region_calls = 1, .region_time = time});
    calls.push_back(
        {.begin = begin, .end = rank.end, .site = use.site, .lane = index, .is_unfinished = true});
  }
  return calls;
}

}  // namespace tutti::profile
