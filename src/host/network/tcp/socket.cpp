#include "host/network/tcp/socket.hpp"

#include <linux/sockios.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <climits>

#include "base/memcheck.hpp"

namespace tutti::host::network::tcp {
namespace {

/// A caller that says nothing for so long is accepted all the same, as a stranger.
constexpr int seconds_for_hello = 30;

Descriptor open_socket(const SocketAddress& address) {
  return Descriptor(socket(address.family(), SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
}

// These options exist on every kernel that Tutti runs on, and the values are in range.
void configure(const Descriptor& socket, int level, int option, int value) {
  setsockopt(socket.get(), level, option, &value, sizeof value);
}

void limit_silence(const Descriptor& socket, platform::Nanoseconds patience) {
  configure(socket, SOL_SOCKET, SO_KEEPALIVE, patience > 0 ? 1 : 0);
  configure(socket, IPPROTO_TCP, TCP_KEEPIDLE, 1);
  configure(socket, IPPROTO_TCP, TCP_KEEPINTVL, 1);
  // It bounds the connecting too, and overrides the count of keep-alive probes.
  configure(socket, IPPROTO_TCP, TCP_USER_TIMEOUT,
            static_cast<int>(std::min<platform::Nanoseconds>(patience / 1'000'000, INT_MAX)));
}

Count queued_bytes(const Descriptor& socket, unsigned long queue) {
  int bytes = 0;
  return ioctl(socket.get(), queue, &bytes) == 0 ? bytes : 0;
}

}  // namespace

Descriptor listen_on(const SocketAddress& interface) {
  Descriptor listener = open_socket(interface);
  if (!listener || bind(listener.get(), interface.with_any_port().get(), interface.size()) != 0 ||
      listen(listener.get(), INT_MAX) != 0) {
    fail_to("listen on " + interface.to_string());
  }
  // So that a crowd of callers waits in the kernel, and is not taken for strangers.
  configure(listener, IPPROTO_TCP, TCP_DEFER_ACCEPT, seconds_for_hello);
  return listener;
}

SocketAddress address_of(const Descriptor& socket) {
  sockaddr_storage address{};
  socklen_t size = sizeof address;
  if (getsockname(socket.get(), reinterpret_cast<sockaddr*>(&address), &size) != 0) {
    fail_to("find the address of a socket");
  }
  return SocketAddress::from(&address);
}

Call::Call(const SocketAddress& listener, const Hello& hello, platform::Nanoseconds patience)
    : socket_(open_socket(listener)), hello_(hello) {
  if (socket_) limit_silence(socket_, patience);
  if (!socket_ ||
      (connect(socket_.get(), listener.get(), listener.size()) != 0 && errno != EINPROGRESS)) {
    error_ = errno;
    socket_.close();
  }
}

char Call::advance() {
  char answer = 0;
  ssize_t bytes = 0;
  if (is_connected_) {
    bytes = recv(socket_.get(), &answer, 1, 0);
  } else {
    mark_initialised(&hello_, sizeof hello_);
    // A new socket has room for all of it. If the connecting has failed, this tells why.
    bytes = send(socket_.get(), &hello_, sizeof hello_, MSG_NOSIGNAL);
    is_connected_ = bytes > 0;
  }
  if (bytes == 0 || (bytes < 0 && errno != EAGAIN)) {
    error_ = bytes == 0 ? ECONNRESET : errno;
    socket_.close();
  }
  return answer;
}

void Call::ask_again() const { send_byte(socket_, '?'); }

// The kernel's limit would also end a stream whose reader merely computes for that long.
Descriptor Call::release() {
  limit_silence(socket_, 0);
  return std::move(socket_);
}

void send_byte(const Descriptor& socket, char byte) { send(socket.get(), &byte, 1, MSG_NOSIGNAL); }

void set_up_stream(const Descriptor& socket) { configure(socket, IPPROTO_TCP, TCP_NODELAY, 1); }

void acknowledge_now(const Descriptor& socket) { configure(socket, IPPROTO_TCP, TCP_QUICKACK, 1); }

Count unread_bytes(const Descriptor& socket) { return queued_bytes(socket, SIOCINQ); }

Count unacknowledged_bytes(const Descriptor& socket) { return queued_bytes(socket, SIOCOUTQ); }

platform::Nanoseconds retransmission_delay(const Descriptor& socket) {
  tcp_info info{};
  socklen_t size = sizeof info;
  getsockopt(socket.get(), IPPROTO_TCP, TCP_INFO, &info, &size);
  return info.tcpi_unacked > 0 ? platform::Nanoseconds{info.tcpi_rto} * 1000 : 0;
}

}  // namespace tutti::host::network::tcp
