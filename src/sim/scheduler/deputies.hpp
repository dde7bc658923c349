#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/settings.hpp"
#include "sim/scheduler/post.hpp"

namespace tutti::sim {

/// The ranks' deputies (see collective/deputy.hpp). Each is the library's own messaging and
/// collectives, on a link to the Post, and acts at the moment that its mail arrives.
class Deputies {
 public:
  /// `settings` are the ranks'.
  Deputies(Stage stage, Post& post, Settings settings);
  Deputies(const Deputies&) = delete;
  Deputies& operator=(const Deputies&) = delete;
  ~Deputies();

  /// Handles all mail that has arrived for deputies.
  void work();

  /// The rank that this rank's deputy waits for, if it does.
  std::optional<int> awaited_by(int rank) const;

 private:
  struct Office;
  class Deputy;

  Deputy* find(int round, int rank);

  std::unique_ptr<Office> office_;
  std::map<int, std::vector<std::unique_ptr<Deputy>>> rounds_;
};

}  // namespace tutti::sim
