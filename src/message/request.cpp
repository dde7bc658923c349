#include "message/request.hpp"

namespace tutti::message {

std::string Status::failure() const {
  return fmt::format(
      "the message from rank {} with tag {} is truncated: it has {} bytes, and the buffer holds {}",
      source, tag, message_bytes, bytes);
}

void Request::start() {
  TUTTI_ASSERT(!active_);
  status_ = {};
  launch();
}

}  // namespace tutti::message
