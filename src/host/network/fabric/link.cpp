// Sending and receiving. link_faults.cpp and link_parting.cpp have the rest of FabricLink.

#include "host/network/fabric/link.hpp"

#include <sched.h>

#include <algorithm>
#include <cstring>

#include "base/error.hpp"
#include "base/memcheck.hpp"
#include "host/network/fabric/link_state.hpp"

namespace tutti::host::network {

using platform::Nanoseconds;
using platform::Packet;
using platform::PacketKind;

namespace {

/// Below this, a delivery's own handshake and registration cost more than two copies.
constexpr std::size_t smallest_delivery = 32 * kibibyte;
constexpr std::size_t largest_piece = 1024 * mebibyte;
constexpr std::size_t send_frames = 128;
constexpr std::size_t receive_frames = 64;
/// So that a few peers that are busy cannot hold up the frames for all others.
constexpr int frames_per_peer = 16;

/// A socket has room for this much, so `flush` spends no system call on a short exchange.
constexpr std::size_t bytes_that_leave_alone = 4 * kibibyte;

/// How long `flush` waits for a peer that takes nothing.
constexpr Nanoseconds longest_stall = 20 * millisecond;
/// No descriptor tells when a refused send can be tried again.
constexpr Nanoseconds short_sleep = millisecond;
constexpr Nanoseconds long_sleep = 250 * millisecond;
/// Each check is a system call for each job that is connected.
constexpr unsigned tendings_per_check = 4096;

static_assert(send_frames + receive_frames + 2 * Deliveries::most_at_once <=
              FabricLink::most_operations);

}  // namespace

FabricLink::FabricLink(Port& port, Directory& directory, platform::Clock& clock, ProcessId self,
                       std::uint64_t mark, Nanoseconds patience)
    : port_(port),
      directory_(directory),
      clock_(clock),
      self_(self),
      mark_(mark),
      patience_(patience),
      frame_bytes_(std::min(largest_frame, port.info().ep_attr->max_msg_size)),
      frames_(new Frame[send_frames + receive_frames]),
      deliveries_(port, directory, ~mark),
      patrol_(directory, clock, self, patience) {
  if (frame_bytes_ < 2 * Frame::overhead) {
    fail(ErrorClass::other, "libfabric's provider {} carries only {} bytes at a time",
         port.provider(), frame_bytes_);
  }
  signal_.descriptor = port.descriptor();
  signal_.longest_sleep = short_sleep;
  const std::span all(frames_.get(), send_frames + receive_frames);
  frame_memory_ = port.register_memory(std::as_bytes(all), FI_SEND | FI_RECV);
  for (Frame& frame : all.first(send_frames)) spare_frames_.push_back(&frame);
  const std::size_t room = std::max<std::size_t>(port.info().rx_attr->size / 2, 1);
  for (Frame& frame : all.last(std::min(receive_frames, room))) post_receive(frame);
}

FabricLink::~FabricLink() = default;

FabricLink::Abilities FabricLink::abilities() const {
  return {.largest_bulk = static_cast<Count>(frame_bytes_ - Frame::overhead) & -cache_line,
          .smallest_write = is_under_memcheck() ? never : Count{smallest_delivery}};
}

FabricLink::Remote& FabricLink::remote(ProcessId process) {
  std::unique_ptr<Remote>& known = remotes_[process];
  if (!known) known = std::make_unique<Remote>(Remote{.id = process});
  return *known;
}

FabricLink::Remote& FabricLink::addressed(ProcessId process) {
  Remote& peer = remote(process);
  if (peer.address) return peer;
  const Card card = directory_.card_of(process);
  peer.address = port_.add_peer(card.address.data());
  peer.mark = card.mark;
  peer.doubted_port = card.listener;
  peer.piece_bytes = std::min<std::size_t>(
      {largest_piece, card.largest_message, port_.info().ep_attr->max_msg_size});
  return peer;
}

// Sending

platform::Outlet FabricLink::claim(ProcessId to, Count /*bulk_bytes*/) {
  Remote& peer = addressed(to);
  const bool is_new = peer.sent == 0 && peer.received == 0 && !peer.is_lost;
  if (is_new && !signal(peer, Purpose::hello)) return {};
  claimed_ = take_frame(peer);
  if (claimed_ == nullptr) return {};
  return {&claimed_->packet, claimed_->bulk.data()};
}

void FabricLink::publish() {
  Remote& to = *claimed_->to;
  // It may have exited. If it starts again, it lacks some credit, which only slows it down.
  if (to.is_lost || (to.parted && claimed_->packet.kind == PacketKind::credit && to.received > 0)) {
    --to.frames;
    spare_frames_.push_back(claimed_);
    return;
  }
  to.parted = to.is_told_goodbye = false;
  ++packets_in_flight_;
  if (!judge_send(to, start_send(*claimed_, Purpose::packet))) {
    to.held = claimed_;
    attend_to(to);
  }
  if (to.id.job == self_.job) patrol_.on_send(to.id);
  to.receipt = Remote::Receipt::needed;
  to.unanswered_bytes += claimed_->size();
  if (to.held == nullptr && to.unanswered_bytes <= bytes_that_leave_alone) return;
  if (!std::exchange(to.is_loaded, true)) loaded_.push_back(&to);
}

// What a socket has no room for stays in the provider, which moves it only while it is read.
void FabricLink::flush() {
  if (loaded_.empty() || arrival_.packet != nullptr) return;
  Nanoseconds deadline = 0;
  while (true) {
    const std::size_t in_flight = packets_in_flight_;
    set_arrivals_aside();
    std::erase_if(loaded_, [](Remote* to) { return !(to->is_loaded = to->frames > 0); });
    if (std::ranges::all_of(loaded_, &Remote::is_stalled)) break;
    const Nanoseconds now = clock_.now();
    if (deadline == 0 || packets_in_flight_ < in_flight) {
      deadline = now + longest_stall;
    } else if (now < deadline) {
      sched_yield();  // The receiver may need this core.
    } else {
      for (Remote* to : loaded_) to->is_stalled = true;
      break;
    }
  }
}

FabricLink::Frame* FabricLink::take_frame(Remote& to) {
  if (to.held != nullptr || to.frames == frames_per_peer || spare_frames_.empty()) {
    on_refusal(to);
    return nullptr;
  }
  Frame* frame = spare_frames_.back();
  spare_frames_.pop_back();
  frame->kind = Operation::Kind::send_frame;
  frame->to = &to;
  ++to.frames;
  return frame;
}

int FabricLink::start_send(Frame& frame, Purpose purpose) {
  Remote& to = *frame.to;
  frame.header = {to.mark, self_.job, self_.rank, static_cast<std::uint32_t>(to.sent), purpose};
  mark_initialised(frame.wire(frame.size()).data(), frame.size());
  const int error = port_.send(to.address.value_or(FI_ADDR_NOTAVAIL), frame.wire(frame.size()),
                               frame_memory_, frame);
  if (error == 0) ++to.sent;
  return error;
}

/// Sends a frame with no packet. False if that is to be tried again.
bool FabricLink::signal(Remote& to, Purpose purpose) {
  Frame* frame = take_frame(to);
  if (frame == nullptr) return false;
  const int error = start_send(*frame, purpose);
  if (error != 0) {
    --to.frames;
    spare_frames_.push_back(frame);
  }
  if (purpose == Purpose::hello) return judge_send(to, error);
  return error != FI_EAGAIN;  // A peer that has gone needs none of the others.
}

bool FabricLink::judge_send(Remote& to, int error) {
  if (error == 0) {
    to.refused_since = 0;
    if (to.probe) to.probe.reset();
    if (to.port_probe) to.port_probe.reset();
  } else if (error == FI_EAGAIN) {
    on_refusal(to);
  } else if (!is_lost(to)) {
    directory_.give_up_on(to.id, port_.describe(error));
  }
  return error == 0;
}

void FabricLink::attend_to(Remote& to) {
  if (!std::exchange(to.is_needy, true)) needy_.push_back(&to);
}

void FabricLink::owe(Remote& to, Purpose purpose) {
  to.owed = purpose;
  attend_to(to);
}

void FabricLink::tend() {
  if (++tendings_ % tendings_per_check == 0) directory_.check_on_other_jobs();
  if (!unposted_frames_.empty()) {
    for (Frame* frame : std::exchange(unposted_frames_, {})) post_receive(*frame);
  }
  if (deliveries_.has_refused()) deliveries_.retry();
  std::erase_if(needy_, [this](Remote* to) { return !(to->is_needy = !serve(*to)); });
}

/// True if nothing is left to send.
bool FabricLink::serve(Remote& to) {
  if (to.is_lost || !directory_.knows(to.id)) {
    to.owed.reset();
    if (to.held == nullptr) return true;
    spare_frames_.push_back(std::exchange(to.held, nullptr));
    --to.frames;
    --packets_in_flight_;
    return true;
  }
  if (to.held != nullptr && judge_send(to, start_send(*to.held, Purpose::packet))) {
    to.held = nullptr;
  }
  if (to.owed && signal(addressed(to.id), *to.owed)) to.owed.reset();
  return to.held == nullptr && !to.owed;
}

// Receiving

void FabricLink::post_receive(Frame& frame) {
  frame.kind = Operation::Kind::receive_frame;
  const int error = port_.receive(frame.wire(frame_bytes_), frame_memory_, frame);
  if (error == FI_EAGAIN) {
    unposted_frames_.push_back(&frame);
  } else if (error != 0) {
    directory_.give_up_on(self_, port_.describe(error));
  }
}

platform::Arrival FabricLink::peek() {
  while (arrival_.packet == nullptr) {
    if (!ready_.empty()) {
      arrival_ = {&ready_.front().packet, ready_.front().bulk.data(), ready_.front().from};
    } else if (next_completion_ < completion_count_) {
      on_completion(completions_[next_completion_++], false);
    } else if (std::exchange(queue_was_emptied_, false)) {
      break;  // Another read may be a system call, between a message and the program.
    } else {
      read_completions();
      queue_was_emptied_ = completion_count_ < completions_.size();
    }
  }
  return arrival_;
}

void FabricLink::read_completions() {
  tend();
  next_completion_ = 0;
  completion_count_ = port_.read(completions_);
  if (completion_count_ > 0 && gapped_.empty()) return;
  watch_gaps();
  if (patrol_.on_read(std::exchange(had_news_, false))) ask_for_receipts();
}

/// Handles one batch of completions, and leaves its packets in `ready_`.
void FabricLink::set_arrivals_aside() {
  if (next_completion_ == completion_count_) read_completions();
  while (next_completion_ < completion_count_)
    on_completion(completions_[next_completion_++], true);
}

void FabricLink::consume() {
  arrival_ = {};
  if (opened_ != nullptr) {
    post_receive(*std::exchange(opened_, nullptr));
  } else {
    ready_.pop_front();
  }
}

// A stranger can cause failures that belong to no operation, and those of a receive.
void FabricLink::on_completion(const Completion& completion, bool sets_aside) {
  if (completion.operation == nullptr) return;
  if (completion.operation->kind == Operation::Kind::delivery) {
    had_news_ = true;
    if (const std::unique_ptr<Delivery> ended = deliveries_.on_completion(completion)) {
      const auto bytes = static_cast<Count>(ended->done);
      ready_.push_back(
          {.packet = ended->to ? Packet::of(platform::header::Sent{ended->request, bytes})
                               : Packet::of(platform::header::Written{ended->request, bytes}),
           .from = ended->peer});
    }
    return;
  }
  auto& frame = static_cast<Frame&>(*completion.operation);
  if (frame.kind == Operation::Kind::receive_frame) {
    on_frame(frame, completion.bytes, sets_aside);
    if (opened_ != &frame) post_receive(frame);
    return;
  }
  Remote& to = *frame.to;
  had_news_ |= frame.is_news();
  if (frame.header.purpose == Purpose::packet) --packets_in_flight_;
  if (completion.error != 0 && frame.header.purpose <= Purpose::hello && !to.parted &&
      !is_lost(to)) {
    directory_.give_up_on(to.id, port_.describe(completion.error));
  }
  to.is_stalled = false;
  --to.frames;
  spare_frames_.push_back(&frame);
}

void FabricLink::on_frame(Frame& frame, std::size_t bytes, bool sets_aside) {
  mark_initialised(frame.wire(bytes).data(), bytes);
  const Frame::Header& header = frame.header;
  if (bytes < sizeof header || header.mark != mark_ || bytes != frame.size()) return;
  Remote& from = remote({header.job, header.rank});
  had_news_ |= frame.is_news();
  from.unanswered_bytes = 0;
  if (header.sequence != static_cast<std::uint32_t>(from.received)) {
    from.early[header.sequence] = frame.parked();
    if (!std::exchange(from.is_gapped, true)) gapped_.push_back(&from);
    return;
  }
  from.gap_age = 0;
  on_signal(from, header.purpose);
  if (header.purpose == Purpose::packet && sets_aside) {
    ready_.push_back(frame.parked());
  } else if (header.purpose == Purpose::packet) {
    opened_ = &frame;
    arrival_ = {&frame.packet, frame.bulk.data(), from.id};
  }
  while (auto next = from.early.extract(static_cast<std::uint32_t>(++from.received))) {
    on_signal(from, next.mapped().purpose);
    if (next.mapped().purpose == Purpose::packet) ready_.push_back(std::move(next.mapped()));
  }
}

void FabricLink::on_signal(Remote& from, Purpose purpose) {
  from.is_lost = false;
  if (purpose == Purpose::query) {
    if (from.is_talking()) owe(from, Purpose::receipt);
    return;
  }
  if (purpose == Purpose::receipt) {
    if (from.receipt == Remote::Receipt::asked_for) from.receipt = Remote::Receipt::given;
    return;
  }
  from.parted = purpose == Purpose::goodbye || purpose == Purpose::farewell;
  // A peer that has this process's goodbye, or is about to, needs no other answer.
  if (from.parted && !std::exchange(from.is_told_goodbye, false) && purpose == Purpose::goodbye) {
    owe(from, Purpose::farewell);
  }
}

// Losses. A provider on TCP connects again after a reset, and tells nobody what the sockets held.

// Deliveries

std::uint64_t FabricLink::expose(ProcessId from, std::span<std::byte> buffer,
                                 platform::RequestId receive) {
  return deliveries_.await({.peer = from,
                            .request = receive,
                            .data = buffer,
                            .piece_bytes = addressed(from).piece_bytes});
}

bool FabricLink::write(ProcessId to, std::uint64_t key, std::span<const std::byte> data,
                       platform::RequestId send) {
  const Remote& peer = addressed(to);
  deliveries_.send({.peer = to,
                    .to = peer.address,
                    .request = send,
                    .data = {const_cast<std::byte*>(data.data()), data.size()},
                    .piece_bytes = peer.piece_bytes,
                    .tag = key});
  return true;
}

// Sleeping

bool FabricLink::may_sleep() {
  directory_.check_on_other_jobs();
  if (!ready_.empty() || next_completion_ < completion_count_ || !port_.may_sleep()) return false;
  const bool restless = std::exchange(was_refused_, false) || port_.descriptor() < 0 ||
                        !needy_.empty() || deliveries_.has_refused() || !unposted_frames_.empty() ||
                        leaving_until_ != 0;
  signal_.longest_sleep = restless ? short_sleep : long_sleep;
  return true;
}

}  // namespace tutti::host::network
