#pragma once

#include <cstdint>
#include <map>

#include "io/members.hpp"

namespace tutti::io {

/// A file's nonblocking writes whose outcome the program has yet to learn. It may have freed their
/// requests, and then only the file can tell it of a failure.
class PendingWrites {
 public:
  using Id = std::uint64_t;
  static constexpr Id none = 0;

  /// `request` lives until `end`.
  Id begin(const message::Request& request);
  void end(Id write, const Failure& failure);
  /// The write's own request has reported its failure.
  void forget(Id write) { failures_.erase(write); }

  bool all_have_ended() const { return running_.empty(); }
  void explain(message::Standstill& standstill) const;
  /// Hands over the failures that are left, as one.
  Failure take_failures();

 private:
  Id last_ = none;
  std::map<Id, const message::Request*> running_;
  std::map<Id, Error> failures_;
};

}  // namespace tutti::io
