#pragma once

#include <optional>
#include <vector>

#include "message/request.hpp"

namespace tutti::message {

/// What keeps a wait from ending.
struct Standstill {
  std::vector<Route> receives;
  std::vector<Route> sends;
  std::optional<Route> unmatched;  ///< The oldest message that no receive has asked for.
};

/// Tells the user of a Standstill.
class Witness {
 public:
  virtual void testify(const Standstill& standstill) = 0;

 protected:
  ~Witness() = default;
};

}  // namespace tutti::message
