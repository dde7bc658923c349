// The part of TcpTransport that polls. A round reads once from each stream that has data.

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <cerrno>
#include <cstring>

#include "host/network/tcp/transport.hpp"

namespace tutti::host::network::tcp {
namespace {

/// So many streams are read without asking epoll first, which saves a system call for a message.
constexpr std::size_t most_blind_reads = 2;
/// Each check is a system call for each job that is connected.
constexpr unsigned rounds_per_check = 4096;

/// No descriptor tells when the last bytes are acknowledged.
constexpr platform::Nanoseconds sleep_while_leaving = 1'000'000;
constexpr platform::Nanoseconds longest_sleep = 250'000'000;

}  // namespace

platform::Arrival TcpTransport::peek() {
  while (arrival_.packet == nullptr) {
    if (!reader_.is_drained()) {
      arrival_ = reader_.next();
      if (arrival_.packet == nullptr) {
        // The caller has no reason to look up before the end of a rendezvous.
        const platform::Packet& rest = reading_->position.rest;
        if (reader_.was_full() && rest.length > 0 && rest.kind == platform::PacketKind::data) {
          ready_.push_back(reading_);
        }
        continue;
      }
      reading_->peer_has_left = arrival_.packet->stamp == goodbye;
      if (reading_->peer_has_left) {
        acknowledge_now(reading_->socket);
        arrival_ = {};
      }
    } else if (!events_.empty()) {
      event_ = events_.front();
      events_.pop_front();
      arrival_ = {&event_.packet, nullptr, event_.from};
    } else if (!ready_.empty()) {
      reading_ = ready_.back();
      ready_.pop_back();
      read(*reading_);
    } else if (std::exchange(is_in_round_, false)) {
      break;
    } else {
      start_round();
    }
  }
  return arrival_;
}

void TcpTransport::start_round() {
  is_in_round_ = true;
  if (++rounds_ % rounds_per_check == 0) directory_.check_on_other_jobs();
  if (blocked_streams_.load(std::memory_order_relaxed) > 0) {
    const Lock lock(mutex_);
    write_unblocked();
  }
  if (has_news_.load(std::memory_order_relaxed)) take_news();
  if (polled_.size() <= most_blind_reads) {
    ready_ = polled_;
    return;
  }
  std::array<epoll_event, 64> events;
  const int count = epoll_wait(readable_.get(), events.data(), events.size(), 0);
  for (int index = 0; index < count; ++index) {
    if (auto* stream = static_cast<Stream*>(events[index].data.ptr)) ready_.push_back(stream);
  }
}

void TcpTransport::take_news() {
  Lock lock(mutex_);
  has_news_.store(false, std::memory_order_relaxed);
  eventfd_t rings = 0;
  if (std::exchange(has_rung_, false)) eventfd_read(news_bell_.get(), &rings);
  events_.insert(events_.end(), new_events_.begin(), new_events_.end());
  new_events_.clear();
  while (!changed_.empty()) {
    Stream& stream = *changed_.back();
    changed_.pop_back();
    if (!stream.socket) {
      lock.unlock();
      close(stream, ENOTCONN);
      lock.lock();
    } else if (!std::exchange(stream.is_polled, true)) {
      polled_.push_back(&stream);
      epoll_event data{.events = EPOLLIN, .data = {.ptr = &stream}};
      if (epoll_ctl(readable_.get(), EPOLL_CTL_ADD, stream.socket.get(), &data) != 0) {
        directory_.abort(fmt::format("cannot watch a socket: {}", std::strerror(errno)));
      }
    }
  }
}

void TcpTransport::read(Stream& stream) {
  const int error = reader_.read(stream.socket.get(), stream.process, stream.position);
  if (error == 0 || error == EAGAIN) return;
  if (error == EFAULT) directory_.abort("a receive buffer is not in writable memory");
  close(stream, error);
}

/// Ends the job, unless the peer was free to exit.
void TcpTransport::close(Stream& stream, int error) {
  Lock lock(mutex_);
  // After a goodbye the peer may close the stream. Its loss is harmless only if it was not in use.
  if (!stream.peer_has_left || (stream.owes_goodbye && !stream.failure.empty())) {
    std::string reason = stream.failure;
    if (reason.empty())
      reason = error == ECONNRESET ? "the connection was closed" : std::strerror(error);
    lock.unlock();
    directory_.on_failure(stream.process, stream.card, reason);
    lock.lock();
  }
  set_blocked(stream, false);
  batching_.on_sent(stream.burst);
  if (stream.is_polled) epoll_ctl(readable_.get(), EPOLL_CTL_DEL, stream.socket.get(), nullptr);
  for (std::vector<Stream*>* list : {&polled_, &ready_, &held_, &watched_, &changed_}) {
    std::erase(*list, &stream);
  }
  const ProcessId process = stream.process;
  // A server must not grow with the clients that it has had.
  streams_.erase(process);
  if (process.job == self_.job) {
    Stream& closed = streams_[process];
    closed.process = process;
    closed.state = Stream::State::closed;
  }
  add_event(process, platform::Packet::of(platform::header::PeerFailed{}));
}

bool TcpTransport::may_sleep() {
  directory_.check_on_other_jobs();
  if (!reader_.is_drained() || !events_.empty()) return false;
  const Lock lock(mutex_);
  signal_.longest_sleep = is_leaving_ ? sleep_while_leaving : longest_sleep;
  rank_may_sleep_ = !has_news_.load(std::memory_order_relaxed);
  return rank_may_sleep_;
}

}  // namespace tutti::host::network::tcp
