#include "host/recording/sheet_writer.hpp"

#include <unistd.h>

#include <atomic>
#include <cstring>
#include <string>
#include <utility>

namespace tutti::host::recording {
namespace {

/// For the names of the sites that get no place.
constexpr Count spare_text_bytes = Count{64} * (most_sites - most_placed_sites);

/// The process may die at any instruction, so an entry is whole before it counts.
void publish(Count& count, Count more = 1) {
  std::atomic_signal_fence(std::memory_order_release);
  count += more;
}

int peer_key(int group, bool is_read) { return 2 * group + (is_read ? 1 : 0); }

}  // namespace

SheetWriter::SheetWriter(const Sheet& sheet, Nanoseconds now) : sheet_(sheet) {
  if (heading().writer == 0) {
    heading().begin = heading().last = now;
    // Thousands of buckets start at a microsecond, or the first calls would go into halving them.
    heading().bucket_shift = static_cast<int>(std::bit_width(sheet_.buckets.size() / 16));
  }
  heading().writer = getpid();
  heading().is_finished = heading().region.is_open = false;
  for (Lane& lane : heading().lanes) lane.is_open = false;
  for (std::uint32_t index = 0; index < heading().site_count; ++index) {
    const char* call = &sheet_.text[site(index).text];
    const std::size_t place = std::strlen(call) + 1;
    sites_.emplace(std::string_view(call, place + std::strlen(call + place)), index);
  }
  for (PeerTally& peer : sheet_.peers.first(heading().peer_count)) {
    peers_.emplace(peer_key(peer.group, peer.is_read), &peer.traffic);
  }
}

std::uint32_t SheetWriter::find_site(std::string_view call, std::string_view place) {
  const std::string name = std::string(call).append(1, '\0').append(place);
  if (const auto found = sites_.find(name); found != sites_.end()) return found->second;
  const Count text = heading().text_end;
  const bool is_full = heading().site_count >= most_placed_sites ||
                       text + std::ssize(name) >= text_bytes - spare_text_bytes;
  if (is_full && !place.empty()) return find_site(call, {});

  name.copy(&sheet_.text[text], name.size());
  publish(heading().text_end, std::ssize(name) + 1);
  const auto index = static_cast<std::uint32_t>(heading().site_count);
  site(index) = {.text = static_cast<std::uint32_t>(text), .kind = kind_of(call)};
  publish(heading().site_count);
  sites_.emplace(std::string_view(&sheet_.text[text], name.size()), index);
  return index;
}

void SheetWriter::spend(CallKind kind, Nanoseconds now) {
  const Nanoseconds end = now - heading().begin;
  while (end >> heading().bucket_shift >= std::ssize(sheet_.buckets)) halve_buckets();
  const int shift = heading().bucket_shift;
  for (Nanoseconds from = heading().last - heading().begin; from < end;) {
    const Count bucket = from >> shift;
    const Nanoseconds to = std::min((bucket + 1) << shift, end);
    sheet_.buckets[bucket][static_cast<int>(kind)] += to - from;
    from = to;
  }
  heading().last = now;
}

void SheetWriter::halve_buckets() const {
  const Count used = ((heading().last - heading().begin) >> heading().bucket_shift) + 1;
  for (Count index = 1; index < std::min(used, std::ssize(sheet_.buckets)); ++index) {
    for (int kind = 0; kind < call_kinds; ++kind) {
      sheet_.buckets[index / 2][kind] += std::exchange(sheet_.buckets[index][kind], 0);
    }
  }
  ++heading().bucket_shift;
}

void SheetWriter::count_size(SizeKind kind, Count bytes) const {
  const auto bits = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(bytes)));
  heading().sizes[static_cast<int>(kind)][std::min(bits, size_classes - 1)].add({1, bytes});
}

void SheetWriter::count_peer(int rank, bool is_read, Count bytes) {
  const int group = rank >> heading().peer_shift;
  if (const auto found = peers_.find(peer_key(group, is_read)); found != peers_.end()) {
    found->second->add({1, bytes});
  } else if (heading().peer_count < std::ssize(sheet_.peers)) {
    PeerTally& peer = sheet_.peers[heading().peer_count];
    peer = {group, is_read, {1, bytes}};
    publish(heading().peer_count);
    peers_.emplace(peer_key(group, is_read), &peer.traffic);
  } else {
    halve_peers();
    count_peer(rank, is_read, bytes);
  }
}

void SheetWriter::count_topology_traffic(ContextId topology, int rank, Count bytes) const {
  KeptTopologies& kept = sheet_.topologies;
  const auto entries = std::span(kept.traffic).first(kept.traffic_count);
  if (auto* entry = platform::TopologyTraffic::find(entries, topology, rank)) {
    entry->bytes += bytes;
  } else if (entries.size() < kept.traffic.size()) {
    kept.traffic[entries.size()] = {topology, rank, bytes};
    publish(kept.traffic_count);
  } else {
    kept.untallied_bytes += bytes;
  }
}

void SheetWriter::halve_peers() {
  Count count = 0;
  peers_.clear();
  for (PeerTally peer : sheet_.peers) {
    peer.group /= 2;
    Traffic*& traffic = peers_[peer_key(peer.group, peer.is_read)];
    if (traffic != nullptr) {
      traffic->add(peer.traffic);
    } else {
      sheet_.peers[count] = peer;
      traffic = &sheet_.peers[count++].traffic;
    }
  }
  heading().peer_count = count;
  ++heading().peer_shift;
}

void SheetWriter::log(const Event& event) {
  last_event_ = &sheet_.events[sheet_.budget.slot_of(heading().event_count)];
  *last_event_ = event;
  publish(heading().event_count);
}

}  // namespace tutti::host::recording
