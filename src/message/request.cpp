#include "message/request.hpp"

#include "message/standstill.hpp"

namespace tutti::message {

std::string Status::failure() const {
  if (error == ErrorClass::proc_aborted)
    return "the other process has ended before the message was transferred";
  return fmt::format(
      "the message from rank {} with tag {} is truncated: it has {} bytes, and the buffer holds {}",
      source, tag, message_bytes, bytes);
}

int SpareRequests::size() const {
  int count = 0;
  for (const Request* spare = first_; spare != nullptr; spare = spare->next_spare_) ++count;
  return count;
}

void Standstill::add(const Request& request) {
  Standstill own;
  request.explain(own);
  if (own.wants.empty()) own.wants.emplace_back();
  for (Want& want : own.wants) {
    if (request.owner() != nullptr) want.owner = request.owner();
    wants.push_back(std::move(want));
  }
}

}  // namespace tutti::message
