#include "io/pending_writes.hpp"

#include "message/standstill.hpp"

namespace tutti::io {

PendingWrites::Id PendingWrites::begin(const message::Request& request) {
  running_.emplace(++last_, &request);
  return last_;
}

void PendingWrites::end(Id write, const Failure& failure) {
  running_.erase(write);
  if (failure) failures_.emplace(write, failure.error());
}

void PendingWrites::explain(message::Standstill& standstill) const {
  for (const auto& [write, request] : running_) standstill.add(*request);
}

Failure PendingWrites::take_failures() {
  Failure all;
  if (failures_.empty()) return all;
  const Error& first = failures_.begin()->second;
  const std::string writes =
      failures_.size() == 1 ? "a nonblocking write"
                            : fmt::format("the first of {} nonblocking writes", failures_.size());
  all.note({first.error_class(),
            fmt::format("{} that no call waited for failed: {}", writes, first.what())});
  failures_.clear();
  return all;
}

}  // namespace tutti::io
