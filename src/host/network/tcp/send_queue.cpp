#include "host/network/tcp/send_queue.hpp"

#include <sys/socket.h>
#include <sys/uio.h>

#include <algorithm>
#include <array>
#include <cerrno>

namespace tutti::host::network::tcp {
namespace {

constexpr std::size_t most_loans_per_write = 16;

}  // namespace

void SendQueue::copy(Bytes bytes) {
  copied_.insert(copied_.end(), bytes.begin(), bytes.end());
  size_ += std::ssize(bytes);
}

void SendQueue::lend(Bytes payload, platform::RequestId send) {
  loans_.push_back({copied_.size(), payload, {send, std::ssize(payload)}});
  size_ += std::ssize(payload);
}

int SendQueue::write_through(int socket, Bytes bytes) {
  const ssize_t taken = send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL);
  if (taken < 0 && errno != EAGAIN) return errno;
  written_ += std::max<ssize_t>(taken, 0);
  if (taken == std::ssize(bytes)) return 0;
  copy(bytes.subspan(std::max<ssize_t>(taken, 0)));
  return EAGAIN;
}

int SendQueue::write(int socket, std::vector<platform::header::Sent>& sent) {
  while (!empty()) {
    std::array<iovec, 2 * most_loans_per_write + 1> parts;
    msghdr message{.msg_iov = parts.data()};
    ssize_t offered = 0;
    const auto offer = [&](Bytes part) {
      if (part.empty()) return;
      parts[message.msg_iovlen++] = {const_cast<std::byte*>(part.data()), part.size()};
      offered += std::ssize(part);
    };
    std::size_t place = first_;
    for (const Loan& loan :
         std::span(loans_).first(std::min(loans_.size(), most_loans_per_write))) {
      offer(Bytes(copied_).subspan(place, loan.place - place));
      offer(loan.rest);
      place = loan.place;
    }
    if (loans_.size() <= most_loans_per_write) offer(Bytes(copied_).subspan(place));
    const ssize_t taken = message.msg_iovlen == 1
                              ? send(socket, parts[0].iov_base, parts[0].iov_len, MSG_NOSIGNAL)
                              : sendmsg(socket, &message, MSG_NOSIGNAL);
    if (taken < 0) return errno;
    advance(static_cast<std::size_t>(taken), sent);
    if (taken < offered) return EAGAIN;
  }
  return 0;
}

void SendQueue::advance(std::size_t bytes, std::vector<platform::header::Sent>& sent) {
  size_ -= static_cast<Count>(bytes);
  written_ += static_cast<Count>(bytes);
  const auto take = [&](std::size_t available) {
    const std::size_t taken = std::min(bytes, available);
    bytes -= taken;
    return taken;
  };
  auto loan = loans_.begin();
  for (; loan != loans_.end(); ++loan) {
    first_ += take(loan->place - first_);
    loan->rest = loan->rest.subspan(take(loan->rest.size()));
    if (!loan->rest.empty()) break;
    sent.push_back(loan->event);
  }
  loans_.erase(loans_.begin(), loan);
  first_ += bytes;
  // A queue that never runs empty must not grow for ever.
  if (2 * first_ < copied_.size()) return;
  copied_.erase(copied_.begin(), copied_.begin() + static_cast<std::ptrdiff_t>(first_));
  for (Loan& later : loans_) later.place -= first_;
  first_ = 0;
}

void SendQueue::drop() {
  copied_.clear();
  loans_.clear();
  first_ = 0;
  size_ = 0;
}

}  // namespace tutti::host::network::tcp
