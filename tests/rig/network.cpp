#include "rig/network.hpp"

#include <algorithm>
#include <utility>

namespace tutti::rig {

using platform::Packet;
using platform::PacketKind;
namespace header = platform::header;

namespace {

constexpr int max_unread = 12;

}  // namespace

// The sizes are odd, so that pieces end inside numbers.
Network::Abilities Network::abilities() const {
  Abilities abilities{.largest_bulk = 9001, .sends_late_eager = kind_ != NetworkKind::packets};
  if (kind_ == NetworkKind::rdma) abilities.smallest_write = 20'000;
  if (kind_ == NetworkKind::stream) {
    abilities.smallest_in_place = 5000;
    abilities.largest_in_place = 30'001;
    abilities.overlaps_handshake = true;
  }
  return abilities;
}

platform::Outlet Network::claim(ProcessId to, Count bulk_bytes) {
  if (paths_[to.rank].unread == max_unread && !paths_[to.rank].is_cut) return {};
  claimed_ = std::make_shared<Datagram>();
  claimed_->bulk.resize(static_cast<std::size_t>(bulk_bytes));
  claimed_->from = rank_;
  claimed_->to = to.rank;
  return {&claimed_->packet, claimed_->bulk.data()};
}

void Network::publish() {
  send(std::exchange(claimed_, {}), [] {});
}

// The payload is read as late as can be, which shows a send that completes too early.
Network::Progress Network::send_in_place(ProcessId to, const Packet& packet,
                                         const std::byte* payload, platform::RequestId id) {
  if (claim(to, packet.length).packet == nullptr) return Progress::refused;
  const std::shared_ptr<Datagram> datagram = std::exchange(claimed_, {});
  datagram->packet = packet;
  send(datagram, [=, this] {
    std::copy_n(payload, datagram->bulk.size(), datagram->bulk.begin());
    add_event(to.rank, Packet::of(header::Sent{id, std::ssize(datagram->bulk)}));
  });
  return Progress::pending;
}

void Network::count(int to, Count messages, Count bytes) {
  if (cluster_.host_of(rank_) == cluster_.host_of(to)) return;
  traffic_.messages += messages;
  traffic_.bytes += bytes;
}

void Network::send(const std::shared_ptr<Datagram>& datagram,
                   const std::function<void()>& on_departure) {
  using enum PacketKind;
  const PacketKind kind = datagram->packet.kind;
  count(datagram->to, kind == eager || kind == eager_first || kind == request_to_send ? 1 : 0,
        datagram->packet.length);
  Path& path = paths_[datagram->to];
  if (path.is_cut) return add_event(datagram->to, Packet::of(header::PeerFailed{}));
  ++path.unread;
  path.last_arrival = std::max(path.last_arrival, scheduler_.now() + scheduler_.random_delay());
  scheduler_.at(path.last_arrival, [=, this] {
    if (paths_[datagram->to].is_cut) return;
    on_departure();
    end_of(datagram->to).arrive(datagram);
  });
}

void Network::arrive(const std::shared_ptr<Datagram>& datagram) {
  arrived_.push_back(datagram);
  ring_(rank_);
  const Count bytes = datagram->packet.bulk_bytes();
  if (kind_ != NetworkKind::stream || bytes <= largest_unsplit || scheduler_.one_in(2)) return;
  const Count first = scheduler_.below(bytes);
  arrive(std::make_shared<Datagram>(Datagram{platform::cut(datagram->packet, first),
                                             {datagram->bulk.begin() + first, datagram->bulk.end()},
                                             datagram->from,
                                             rank_,
                                             false}));
}

void Network::add_event(int from, const Packet& event) {
  arrive(std::make_shared<Datagram>(Datagram{event, {}, from, rank_, false}));
}

platform::Arrival Network::peek() {
  if (remote_memory_ != nullptr) remote_memory_->report_completions();
  if (arrived_.empty()) return {};
  const Datagram& datagram = *arrived_.front();
  const Packet& packet = datagram.packet;
  const ProcessId from{job_id, datagram.from};
  const bool is_piece = packet.kind == PacketKind::eager_next || packet.kind == PacketKind::data;
  if (kind_ == NetworkKind::stream && is_piece) {
    if (std::byte* destination = destinations_->destination_of(from, packet)) {
      std::copy_n(datagram.bulk.begin(), packet.length, destination);
      return {&packet, destination, from};
    }
  }
  return {&packet, datagram.bulk.data(), from};
}

void Network::consume() {
  const std::shared_ptr<Datagram> datagram = arrived_.front();
  arrived_.pop_front();
  if (datagram->takes_room && end_of(datagram->from).paths_[rank_].unread-- == max_unread) {
    ring_(datagram->from);
  }
}

std::uint64_t Network::expose(ProcessId /*from*/, std::span<std::byte> buffer,
                              platform::RequestId receive) {
  if (scheduler_.one_in(4)) return 0;
  exposed_[++last_key_] = {buffer, receive};
  return last_key_;
}

void Network::withdraw(std::uint64_t key) {
  [[maybe_unused]] const std::size_t erased = exposed_.erase(key);
  TUTTI_ASSERT(erased == 1);
}

bool Network::write(ProcessId to, std::uint64_t key, std::span<const std::byte> data,
                    platform::RequestId send) {
  if (scheduler_.one_in(4) || paths_[to.rank].is_cut) return false;
  count(to.rank, 0, std::ssize(data));
  scheduler_.at(scheduler_.now() + scheduler_.random_delay(), [=, this] {
    if (paths_[to.rank].is_cut) return;
    Network& other = end_of(to.rank);
    const Exposed exposed = other.exposed_.at(key);
    other.withdraw(key);
    TUTTI_ASSERT(exposed.buffer.size() == data.size());
    std::ranges::copy(data, exposed.buffer.begin());
    other.add_event(rank_, Packet::of(header::Written{exposed.receive, std::ssize(data)}));
    add_event(to.rank, Packet::of(header::Sent{send, std::ssize(data)}));
  });
  return true;
}

void Network::cut_off(int rank) {
  if (std::exchange(paths_[rank].is_cut, true)) return;
  add_event(rank, Packet::of(header::PeerFailed{}));
  end_of(rank).cut_off(rank_);
}

}  // namespace tutti::rig
