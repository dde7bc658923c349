#include "host/jobs/user_socket.hpp"

#include <sys/socket.h>

#include <cerrno>
#include <cstring>

#include "base/error.hpp"

namespace tutti::host {
namespace {

std::size_t bytes_moved(int socket, ssize_t result) {
  if (result > 0) return static_cast<std::size_t>(result);
  if (result < 0 && (errno == EAGAIN || errno == EINTR)) return 0;
  const bool is_misused = result < 0 && (errno == EBADF || errno == ENOTSOCK || errno == ENOTCONN);
  fail(is_misused ? ErrorClass::arg : ErrorClass::other,
       "fd is {}, which must be a connected socket whose other end joins too: {}", socket,
       result == 0 ? "that end has closed it" : std::strerror(errno));
}

}  // namespace

std::size_t UserSockets::write_to_socket(int socket, std::span<const std::byte> bytes) {
  return bytes_moved(socket, send(socket, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL));
}

std::size_t UserSockets::read_from_socket(int socket, std::span<std::byte> bytes) {
  return bytes_moved(socket, recv(socket, bytes.data(), bytes.size(), MSG_DONTWAIT));
}

}  // namespace tutti::host
