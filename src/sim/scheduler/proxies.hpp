#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/settings.hpp"
#include "sim/scheduler/router.hpp"

namespace tutti::sim {

/// The ranks' proxies (see sim/proxy.hpp). Each is the library's own messaging and
/// collectives, on a link to the Router, and acts at the moment that its mail arrives.
class Proxies {
 public:
  /// `settings` are the ranks'.
  Proxies(SharedSegment segment, Router& router, Settings settings);
  Proxies(const Proxies&) = delete;
  Proxies& operator=(const Proxies&) = delete;
  ~Proxies();

  /// Handles all mail that has arrived for proxies.
  void work();

  /// The rank that this rank's proxy waits for, if it does.
  std::optional<int> awaited_by(int rank) const;

 private:
  struct Common;
  class Proxy;

  Proxy* find(int round, int rank);

  std::unique_ptr<Common> common_;
  std::map<int, std::vector<std::unique_ptr<Proxy>>> rounds_;
};

}  // namespace tutti::sim
