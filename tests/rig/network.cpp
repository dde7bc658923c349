#include "rig/network.hpp"

#include <algorithm>
#include <utility>

namespace tutti::rig {
namespace {

constexpr int max_unread = 12;

}  // namespace

platform::Outlet NetworkLink::claim(ProcessId to, Count bulk_bytes) {
  if (paths_[to.rank].unread == max_unread) return {};
  claimed_ = std::make_shared<Datagram>();
  claimed_->bulk.resize(static_cast<std::size_t>(bulk_bytes));
  claimed_->from = rank_;
  claimed_->to = to.rank;
  return {&claimed_->packet, claimed_->bulk.data()};
}

void NetworkLink::count(const Datagram& datagram) {
  using enum platform::PacketKind;
  if (cluster_.host_of(datagram.from) == cluster_.host_of(datagram.to)) return;
  const platform::PacketKind kind = datagram.packet.kind;
  if (kind == whole || kind == first || kind == offer) ++traffic_.messages;
  traffic_.bytes += datagram.packet.length;
}

void NetworkLink::publish() {
  count(*claimed_);
  Path& path = paths_[claimed_->to];
  ++path.unread;
  path.last_arrival = std::max(path.last_arrival, scheduler_.now() + scheduler_.random_delay());
  scheduler_.at(path.last_arrival, [this, datagram = std::exchange(claimed_, {})] {
    links_[static_cast<std::size_t>(datagram->to)]->arrived_.push_back(datagram);
    ring_(datagram->to);
  });
}

platform::Arrival NetworkLink::peek() {
  if (arrived_.empty()) return {};
  const Datagram& datagram = *arrived_.front();
  return {&datagram.packet, datagram.bulk.data(), {job_id, datagram.from}};
}

void NetworkLink::consume() {
  const int from = arrived_.front()->from;
  arrived_.pop_front();
  if (links_[static_cast<std::size_t>(from)]->paths_[rank_].unread-- == max_unread) ring_(from);
}

}  // namespace tutti::rig
